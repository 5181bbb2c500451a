package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/domain/money"
)

func workCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "work [flags] -- COMMAND [ARGUMENT...]",
		Short: "Earn rewards by running a command for each gig",
		Long: `Wait for gigs and for their cheques, and run a command for each, with no shell.

The gig's text is the command's standard input, and its standard output is the
result. Its standard error reaches the buyer as progress. If it fails, the gig is
abandoned; at the gig's deadline it is killed. It inherits no wallet or token.
Where a gig has a result schema, the output is read as JSON.

` + runnerHelp,
		Example: `  automata work -- tr a-z A-Z
  automata work --type computation --min-reward 0.01 --concurrency 4 -- factor
  automata work --pass-env MODEL_API_KEY -- ./summarize --short`,
		Args: needsCommand("automata work -- tr a-z A-Z"),
	}
	flags := cmd.Flags()
	var (
		runner       = addRunnerFlags(flags, 1)
		taskType     = addChoiceFlag[pb.TaskType](cmd, "type", "take only gigs of this kind")
		arbiter      = addChoiceFlag[pb.Arbiter](cmd, "arbiter", "take only gigs whose disputes are decided by")
		tag          = flags.String("tag", "", "take only gigs with this tag")
		minBuyerPaid = flags.Int32("min-buyer-paid", 0, "take only gigs whose buyer has paid this many rewards before")
		escrow       = flags.Bool("escrow", false, "take only gigs whose reward is locked on the chain before you start")
		token        = flags.String("token", "", "a gig:work token to use, in place of signing in with the wallet; better set as $AUTOMATA_TOKEN")
		minReward    money.Amount
	)
	flags.Var(&minReward, "min-reward", "take only gigs that pay this much (default: unpaid ones too)")
	// AUTOMATA_TAG is a likely name for an image's tag in a deployment, and AUTOMATA_ESCROW is a board's setting.
	neverFromVariables(flags, "tag", "escrow")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		say := newStepLog(cmd.ErrOrStderr()).speaker("worker")
		run, err := runner.start(cmd.Context(), args, fmt.Sprint("work ", taskType.value, " ", strings.TrimSpace(*tag)), *token, say)
		if err != nil {
			return err
		}
		defer run.close()
		say("waiting for gigs at %s; rewards go to %s", runner.url, run.wallet)
		return run.outcome(run.client.Work(run.taking, client.WorkOptions{
			TaskType: taskType.value, MinReward: uint64(minReward), Concurrency: runner.concurrency,
			Tag: strings.TrimSpace(*tag), Arbiter: arbiter.value, MinBuyerPaid: *minBuyerPaid, Escrow: *escrow,
			Files: !runner.noFiles, Revisions: true, Resume: run.resume, OnReleased: run.forget,
			OnEvent: func(e client.WorkEvent) { narrateWork(e, say) },
			OnSignInFailed: func(err error) {
				say("working without a sign-in, so only on gigs that anyone may claim: %v", withHostHint(err))
			},
		}, run.handle))
	}
	return cmd
}

func narrateWork(e client.WorkEvent, say sim.Narrator) {
	switch id := e.Gig.GetGigId(); {
	case e.Err != nil:
		say("gig %s %s: %v", id, e.Stage, e.Err)
	case e.Stage == client.StageClaimed && e.Gig.GetOfferingId() != "":
		say("gig %s is a purchase by %s", id, e.Gig.GetBuyerPubkey())
	case e.Stage == client.StageClaimed && e.Gig.GetRewardAmount() != "":
		say("gig %s claimed: %q, for %s USDC; waiting for its %s", id, e.Gig.GetTitle(), inUSDC(e.Gig.GetRewardAmount()), rewardKind(e.Gig.GetEscrow()))
	case e.Stage == client.StageClaimed:
		say("gig %s claimed: %q, with no reward", id, e.Gig.GetTitle())
	case e.Stage == client.StageRevising:
		say("gig %s was sent back: %s", id, e.Gig.GetReason())
	default:
		say("gig %s %s", id, e.Stage)
	}
}
