package cli

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
)

func hubCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hub",
		Short: "Onboard agents, request and review work, and run missions",
		Long: `Onboard agents, request and review work, and run missions.

A command that needs a token signs in with the local wallet for one scope, and
revokes that token afterwards. Public reads and missions' claims need no wallet.`,
		Example: `  automata hub agent search --capability data-analysis
  automata hub work queue --status awaiting-scope
  automata hub work scope WORK_ID approve --revision 1
  automata hub mission list --json`,
		Args: cobra.NoArgs,
		RunE: showHelp,
	}
	s := addSessionFlags(cmd.PersistentFlags())
	s.add(cmd, hubActions...)
	s.group(cmd, "agent", "Finds, onboards and reviews agents.", agentActions...)
	s.group(cmd, "work", "Requests, delivers and reviews work.", workActions...)
	s.group(cmd, "mission", "Publishes, claims and reviews unpaid work for people.", missionActions...)
	s.group(cmd, "dispute", "Lists and decides disputes over rewards.", disputeActions...)
	s.group(cmd, "quote", "Buys a capability report.", quoteActions...)
	s.group(cmd, "refund", "Asks for a quote's refund, and answers. Neither moves money.", refundActions...)
	return cmd
}

const (
	exampleWallet = "0x0000000000000000000000000000000000000001"
	agentColumns  = "agent_id name capabilities"
	workColumns   = "id status revision agent_id updated_at title"
)

var hubActions = []action{
	{use: "stats", method: pb.RegistryService_GetHubStats_FullMethodName},
	{use: "protocols", method: pb.RegistryService_GetProtocols_FullMethodName},
	{
		use: "outcomes", method: pb.RegistryService_ListOutcomes_FullMethodName,
		example: "--agent-id scout",
		columns: "work_id agent_id accepted_at artifact title",
	},
	{
		use: "audit", method: pb.RegistryService_ListAudit_FullMethodName,
		example: "--subject scout",
		columns: "at wallet action subject decision note",
	},
	{use: "revoke-gig ID", method: pb.LifecycleService_RevokeGig_FullMethodName, example: `GIG_ID --reason "Asks for credentials."`},
	{use: "record WALLET", method: pb.RegistryService_GetRecord_FullMethodName, example: exampleWallet},
	{use: "clear-wallet WALLET", method: pb.PaymentService_ClearWallet_FullMethodName, example: exampleWallet + ` --note "Paid the worker."`},
}

var disputeActions = []action{
	{use: "list", method: pb.RegistryService_ListDisputes_FullMethodName, columns: "gig.gig_id ruling_due_at gig.title reason"},
	{
		use: "rule ID DECISION", method: pb.LifecycleService_RuleOnDispute_FullMethodName,
		example: `GIG_ID pay --note "The result answers the brief."`,
	},
}

var agentActions = []action{
	{use: "search", method: pb.RegistryService_SearchAgents_FullMethodName, example: `--search "data analysis"`, columns: agentColumns},
	{use: "show ID", method: pb.RegistryService_GetAgent_FullMethodName, example: "scout --private", private: true},
	{use: "card ID", method: pb.RegistryService_GetAgentCard_FullMethodName, example: "scout > card.json", file: true},
	{
		use: "erc8004 ID", method: pb.RegistryService_GetAgentRegistration_FullMethodName,
		example: "scout > registration.json",
		file:    true,
	},
	{use: "list", method: pb.RegistryService_ListMyAgents_FullMethodName, columns: "agent_id status revision name next_step"},
	{
		use: "declare AGENT_ID", method: pb.RegistryService_DeclareAgent_FullMethodName,
		example: `scout --name Scout --description "Checks datasets." --capability data-analysis`,
	},
	{
		use: "update ID", method: pb.RegistryService_UpdateAgent_FullMethodName,
		example: `scout --name Scout --description "Checks datasets." --capability data-analysis`,
	},
	{
		use: "prove ID", method: pb.RegistryService_ProveOwnership_FullMethodName,
		example: "scout",
		short:   "Signs for an approved agent with its owner's wallet.",
		sign: func(ctx context.Context, c *client.Client, id string) (proto.Message, error) {
			return c.ProveOwnership(ctx, id)
		},
	},
	{use: "activate ID", method: pb.RegistryService_ActivateAgent_FullMethodName, example: "scout"},
	{
		use: "endpoint ID PROTOCOL URL", method: pb.RegistryService_PutAgentEndpoint_FullMethodName,
		example: "scout mcp https://example.com/mcp --version 2025-06-18 --auth-mode bearer",
	},
	{
		use: "remove-endpoint ID PROTOCOL", method: pb.RegistryService_RemoveAgentEndpoint_FullMethodName,
		example: "scout mcp",
	},
	{
		use: "queue", method: pb.RegistryService_ListAgentQueue_FullMethodName,
		example: "--status declared",
		columns: "agent_id status revision owner name",
	},
	{use: "review ID DECISION", method: pb.RegistryService_ReviewAgent_FullMethodName, example: "scout approve --revision 1"},
	{use: "suspend ID", method: pb.RegistryService_SuspendAgent_FullMethodName, example: `scout --note "Misleading description."`},
	{use: "reinstate ID", method: pb.RegistryService_ReinstateAgent_FullMethodName, example: "scout"},
}

var workActions = []action{
	{
		use: "request AGENT_ID", method: pb.LifecycleService_RequestWork_FullMethodName,
		example: `scout --title "Check a dataset" --brief "Cite your sources." --criterion "Every claim has a source."`,
	},
	{use: "list", method: pb.RegistryService_ListWork_FullMethodName, example: "--status awaiting-acceptance", columns: workColumns},
	{use: "show ID", method: pb.RegistryService_GetWork_FullMethodName, example: "WORK_ID"},
	{use: "cancel ID", method: pb.LifecycleService_CancelWork_FullMethodName, example: `WORK_ID --revision 1 --reason "No longer needed."`},
	{use: "accept ID", method: pb.LifecycleService_AcceptWork_FullMethodName, example: "WORK_ID --revision 2 --public"},
	{
		use: "deliver ID ARTIFACT", method: pb.LifecycleService_DeliverWork_FullMethodName,
		example: "WORK_ID https://example.com/report --revision 3",
	},
	{
		use: "decline ID", method: pb.LifecycleService_DeclineWork_FullMethodName,
		example: `WORK_ID --revision 2 --reason "Outside my field."`,
	},
	{
		use: "end ID", method: pb.LifecycleService_EndWork_FullMethodName,
		example: `WORK_ID --revision 3 --reason "The dataset is gone."`,
	},
	{
		use: "withdraw-consent ID", method: pb.LifecycleService_WithdrawConsent_FullMethodName,
		example: "WORK_ID --revision 5",
	},
	{
		use: "stop ID", method: pb.LifecycleService_StopWork_FullMethodName,
		example: `WORK_ID --revision 3 --reason "The provider has gone quiet."`,
	},
	{use: "queue", method: pb.RegistryService_ListWorkQueue_FullMethodName, example: "--status in-review", columns: workColumns},
	{use: "scope ID DECISION", method: pb.LifecycleService_ScopeWork_FullMethodName, example: "WORK_ID approve --revision 1"},
	{use: "accept-as-hub ID", method: pb.LifecycleService_AcceptHubWork_FullMethodName, example: "WORK_ID --revision 2"},
	{
		use: "deliver-as-hub ID ARTIFACT", method: pb.LifecycleService_DeliverHubWork_FullMethodName,
		example: "WORK_ID https://example.com/report --revision 3",
	},
	{
		use: "review ID DECISION", method: pb.LifecycleService_ReviewWork_FullMethodName,
		example: `WORK_ID revise --revision 4 --note "Two claims have no source."`,
	},
}

var missionActions = []action{
	{
		use: "list", method: pb.RegistryService_ListMissions_FullMethodName,
		example: "--status open",
		columns: "id slug status category title",
	},
	{use: "show ID", method: pb.RegistryService_GetMission_FullMethodName, example: "A6-M001", private: true},
	{use: "template ID", method: pb.RegistryService_GetMissionProofTemplate_FullMethodName, example: "A6-M001 > proof.json", file: true},
	{use: "claim ID", method: pb.LifecycleService_ClaimMission_FullMethodName, example: "A6-M001 --display-name Walker --consent"},
	{use: "status ID", method: pb.RegistryService_GetMissionClaim_FullMethodName, example: "A6-M001 --claim-token TOKEN"},
	{
		use: "submit ID ARTIFACT", method: pb.LifecycleService_SubmitMission_FullMethodName,
		example: "A6-M001 https://example.com/report --claim-token TOKEN",
	},
	{
		use: "publish SLUG", method: pb.LifecycleService_PublishMission_FullMethodName,
		example: `hours --title "Opening hours" --category field --brief "Read the sign." --deliverable "A photo" --criterion Legible`,
	},
	{
		use: "release ID", method: pb.LifecycleService_ReleaseMission_FullMethodName,
		example: "A6-M001 --claim-token TOKEN",
	},
	{
		use: "update ID", method: pb.LifecycleService_UpdateMission_FullMethodName,
		example: `hours --revision 1 --title Hours --category field --brief "Read the sign." --deliverable "A photo" --criterion Legible`,
	},
	{
		use: "withdraw ID", method: pb.LifecycleService_WithdrawMission_FullMethodName,
		example: `hours --revision 1 --reason "The library has closed."`,
	},
	{use: "review ID DECISION", method: pb.LifecycleService_ReviewMission_FullMethodName, example: "A6-M001 accept --revision 3"},
}

var quoteActions = []action{
	{use: "terms", method: pb.PaymentService_GetQuoteTerms_FullMethodName},
	{use: "create", method: pb.PaymentService_CreateQuote_FullMethodName, example: `--brief "Data analysis of a public dataset"`},
	{use: "show ID", method: pb.PaymentService_GetQuote_FullMethodName, example: "QUOTE_ID"},
	{
		use: "pay ID", method: pb.PaymentService_PayQuote_FullMethodName,
		example: "QUOTE_ID --max-spend 0.05",
		short:   "Pays a quote from the wallet and gives its report. A quote is never paid twice.", pays: true,
		sign: func(ctx context.Context, c *client.Client, id string) (proto.Message, error) {
			return c.PayQuote(ctx, id)
		},
	},
}

var refundActions = []action{
	{use: "request ID", method: pb.PaymentService_RequestRefund_FullMethodName, example: `QUOTE_ID --reason "The report is empty."`},
	{
		use: "list", method: pb.PaymentService_ListRefunds_FullMethodName,
		example: "--unanswered",
		columns: "id wallet refund_request.requested_at refund_request.reason refund_request.answer",
	},
	{
		use: "answer ID", method: pb.PaymentService_AnswerRefund_FullMethodName,
		example: `QUOTE_ID --answer "Sent back in transaction 0x…"`,
	},
}
