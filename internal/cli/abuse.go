package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

var createReportAction = action{
	use: "report KIND SUBJECT", method: pb.ModerationService_CreateReport_FullMethodName,
	short: "Report a gig, offering, agent or mission to a board's staff",
}

var reportActions = []action{
	{
		use: "list", method: pb.ModerationService_ListReports_FullMethodName, example: "--status upheld",
		columns: "id created_at kind subject subject_owner reason",
	},
	{use: "resolve ID DECISION", method: pb.ModerationService_ResolveReport_FullMethodName, example: `REPORT_ID uphold --reason "Taken down."`},
}

var banActions = []action{
	{
		use: "ban ADDRESS", method: pb.ModerationService_BanWallet_FullMethodName, example: exampleWallet + ` --reason "Posts other people's addresses."`,
		short: "Stop a wallet from signing in, paying, taking new work and selling",
	},
	{
		use: "unban ADDRESS", method: pb.ModerationService_UnbanWallet_FullMethodName, example: exampleWallet + ` --reason "The wrong wallet was banned."`,
		short: "Lift a wallet's ban",
	},
	{use: "bans", method: pb.ModerationService_ListBans_FullMethodName, short: "List the banned wallets", columns: "address banned_at reason"},
}

func reportCommand() *cobra.Command {
	// An action reads its session's flags, so those must exist before its command does.
	flags := pflag.NewFlagSet("report", pflag.ContinueOnError)
	cmd := addSessionFlags(flags).command(createReportAction)
	cmd.Flags().AddFlagSet(flags)
	cmd.Long += "\n\nIt needs no wallet, and is anonymous unless you give a token."
	cmd.Example = `  automata report gig GIG_ID --reason "It lists my home address."`
	return cmd
}
