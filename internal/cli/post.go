package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

// post is one run of the post command.
type post struct {
	cmd          *cobra.Command
	url          *boardURL
	payer        *payer
	terms        *terms
	file, resume string
	wait, accept bool
	say          sim.Narrator
}

func postCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "post [flags] [TEXT]",
		Short: "Post a gig, and wait for its result",
		Long: `Pay the board's fee and post a gig. Its text, which is public, is TEXT, the
content of --file or else standard input.

With --wait, sign a cheque to the worker, show its progress on standard error, and
print the result alone on standard output. Without it, print the gig's id.

If it is interrupted, the gig goes on, and --resume picks it up again.`,
		Example: `  automata post --reward 0.05 --wait --accept "shout this"
  automata post --reward 0.25 --wait --file brief.txt > answer.txt
  git diff | automata post --title "Review a change" --reward 1 --wait
  automata post --resume GIG_ID --accept`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	p := &post{cmd: cmd, url: addURLFlag(flags), payer: addBuyerFlags(flags), terms: addTermFlags(cmd)}
	spend := flags.Lookup("max-spend")
	spend.Usage += fmt.Sprintf(" (default: a fee of up to %s, and the reward for each attempt)", spend.DefValue)
	spend.DefValue = "0"
	flags.StringVar(&p.file, "file", "", "read the text from this `file`")
	flags.StringVar(&p.resume, "resume", "", "wait for the `gig` that an earlier run posted")
	flags.BoolVar(&p.wait, "wait", false, "authorize the reward, wait for the result and print it")
	flags.BoolVar(&p.accept, "accept", false, "wait, and accept whatever is delivered, which pays the reward")
	neverFromVariables(flags, "file", "resume", "wait", "accept")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("resume", completeGigs))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p.say = newStepLog(cmd.ErrOrStderr()).speaker("buyer")
		book, err := localstate.Open()
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("resume") {
			return p.pickUp(cmd.Context(), book, args)
		}
		return p.start(cmd.Context(), book, args)
	}
	return cmd
}

func (p *post) start(ctx context.Context, book localstate.Book, args []string) error {
	text, err := readBrief(ctx, args, p.file, p.cmd.InOrStdin())
	if err != nil {
		return err
	}
	task, err := p.terms.task(text)
	if err != nil {
		return err
	}
	g := &ownGig{book: book, say: p.say, entry: localstate.Entry{
		Board: p.url.String(), Title: task.GetTitle(), Reward: uint64(p.terms.reward), Attempts: p.terms.attempts,
	}}
	fee, err := p.fee(ctx)
	if err != nil {
		return err
	}
	config, err := p.config(ctx, fee, g.entry)
	if err != nil {
		return err
	}
	if need := money.Amount(fee) + p.terms.reward; need > money.Amount(config.Budget.Total) {
		return fmt.Errorf("the fee and the reward come to %s USDC, which is over the --max-spend of %s", need, p.payer.maxSpend)
	}
	party, err := g.post(ctx, config, task)
	if err != nil {
		return err
	}
	if p.wait || p.accept {
		return p.await(ctx, party)
	}
	if p.terms.reward > 0 {
		p.say("a worker waits only 2 minutes for its cheque; to sign it, run: automata post --resume %s", party.GigID())
	}
	_, err = fmt.Fprintln(p.cmd.OutOrStdout(), party.GigID())
	return err
}

// fee gives the board's price, which the default --max-spend bounds.
func (p *post) fee(ctx context.Context) (uint64, error) {
	c, err := client.New(p.url.String(), client.Config{})
	if err != nil {
		return 0, err
	}
	reply, err := pb.NewPaymentServiceClient(c.Conn()).GetPostingFee(ctx, &pb.GetPostingFeeRequest{})
	if err != nil {
		return 0, err
	}
	fee, err := strconv.ParseUint(reply.GetOffer().GetAmount(), 10, 63)
	if err != nil {
		return 0, fmt.Errorf("the board's fee: %w", err)
	}
	if money.Amount(fee) > p.payer.maxSpend && !p.cmd.Flags().Changed("max-spend") {
		return 0, fmt.Errorf("the board's fee is %s USDC; to pay more than %s, give --max-spend", money.Amount(fee), p.payer.maxSpend)
	}
	return fee, nil
}

// config opens the wallet with a budget for what the user asked for. Each worker
// in turn gets a cheque, and each counts, though the board cashes only one.
func (p *post) config(ctx context.Context, fee uint64, e localstate.Entry) (client.Config, error) {
	config, err := p.payer.config(ctx)
	config.Budget.PerPayment = max(fee, e.Reward)
	if !p.cmd.Flags().Changed("max-spend") {
		config.Budget.Total = fee + e.Reward*uint64(e.Attempts)
	}
	return narrated(config, p.say), err
}

func (p *post) pickUp(ctx context.Context, book localstate.Book, args []string) error {
	if len(args) > 0 || p.file != "" {
		return errors.New("--resume takes no text: the gig has its own")
	}
	for _, name := range termFlags {
		if p.cmd.Flags().Changed(name) {
			return fmt.Errorf("--resume can't change --%s: a gig's terms are fixed when it is posted", name)
		}
	}
	entry, err := findOrRecover(ctx, book, p.resume, p.payer, p.say)
	if err != nil {
		return err
	}
	config, err := p.config(ctx, 0, entry)
	if err != nil {
		return err
	}
	party, err := (&ownGig{book: book, say: p.say, entry: entry}).resume(config)
	if err != nil {
		return err
	}
	return p.await(ctx, party)
}

func (p *post) await(ctx context.Context, party *client.Party) error {
	id, worker, last := party.GigID(), newStepLog(p.cmd.ErrOrStderr()).speaker("worker"), ""
	var next []*pb.NextAction
	allows := func(action string) bool {
		return slices.ContainsFunc(next, func(a *pb.NextAction) bool { return a.GetAction() == action })
	}
	delivery, err := party.Await(ctx, client.HireOptions{
		OnProgress: func(text string) { worker("%s", text) },
		OnStatus: func(s *pb.GetGigStatusResponse) {
			next = s.GetNextActions()
			if now := describeState(s.GetLifecycleState(), s.GetRewardStatus()); now != last {
				last = now
				p.say("the gig is %s", now)
			}
		},
	})
	if err != nil {
		return p.withResumeHint(ctx, id, err)
	}
	// The result comes before the acceptance, so nobody pays for one that couldn't be written.
	if err := writeResult(p.cmd.OutOrStdout(), delivery.Result); err != nil {
		return fmt.Errorf("%w; to read the result again, run: automata gigs result %s", err, id)
	}
	switch {
	case !allows("acceptance"):
	case allows("ruling"):
		p.say("your dispute waits for a reviewer; to withdraw it and pay, run: automata gigs accept %s", id)
	case p.accept:
		if _, err := party.Accept(ctx); err != nil {
			return p.withResumeHint(ctx, id, err)
		}
		return tellOutcome(ctx, party, p.say)
	case allows("dispute"):
		p.say("unless you dispute it within the review time, the reward is paid: automata gigs accept|dispute %s", id)
	default:
		p.say("to close the gig, run: automata gigs accept %s", id)
	}
	return nil
}

// withResumeHint adds to an error the command that picks the gig up again, unless the board has refused for good.
func (p *post) withResumeHint(ctx context.Context, id string, err error) error {
	again := "automata post --resume " + id
	if p.accept {
		again += " --accept"
	}
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted, and the gig goes on; to pick it up, run: %s", again)
	}
	if localstate.IsUnanswered(err) || errors.Is(err, client.ErrOutsideBudget) {
		return fmt.Errorf("%w; to pick the gig up, run: %s", err, again)
	}
	return err
}

// describeState describes a gig's state and its reward's.
func describeState(state pb.LifecycleState, reward pb.RewardStatus) string {
	return strings.TrimSuffix(wire.Name(state)+", reward "+wire.Name(reward), ", reward ")
}
