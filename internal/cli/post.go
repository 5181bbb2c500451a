package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/domain/money"
)

// post is one run of the post command.
type post struct {
	awaiting
	url          *boardURL
	payer        *payer
	terms        *terms
	batch        *batchFlags
	host         *string
	file, resume string
	wait         bool
}

func postCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "post [flags] [TEXT]",
		Short: "Post a gig, and wait for its result",
		Long: `Pay the board's fee and post a gig. Its text is TEXT, the content of --file or else
standard input. It is public, unless you give --private.

With --wait, sign a cheque to the worker, show its progress on standard error, and
print the result alone on standard output. Without it, print the gig's id.

If it is interrupted, the gig goes on, and --resume picks it up again.
With --escrow, the reward is locked on the chain in place of a cheque.

With --batch, post a gig for each line of a file, and print a line of JSON for each.
The same command again goes on where it stopped, and pays for none twice.`,
		Example: `  automata post --reward 0.05 --wait --accept "shout this"
  automata post --reward 0.25 --wait --file brief.txt > answer.txt
  git diff | automata post --title "Review a change" --reward 1 --wait
  automata post --private --allowed-workers 0xWORKER --auto-accept --reward 0.05 --wait "a secret"
  automata post --reward 1 --escrow --wait "Translate this into French: good morning"
  automata post --reward 1 --attach invoice.pdf --out results --accept "Make a spreadsheet of it"
  automata post --reward 0.25 --max-revisions 2 --check ./test.sh "Write a slugify function"
  automata post --reward 0.05 --accept --batch questions.txt > answers.jsonl
  automata post --resume GIG_ID --accept`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	p := &post{url: addURLFlag(flags), payer: addBuyerFlags(flags), terms: addTermFlags(cmd), host: addSignInHostFlag(flags)}
	p.addFlags(cmd)
	spend := flags.Lookup("max-spend")
	spend.Usage += fmt.Sprintf(" (default: a fee of up to %s, and the reward with any commission for each attempt)", spend.DefValue)
	spend.DefValue = "0"
	flags.StringVar(&p.file, "file", "", "read the text from this `file`")
	flags.StringVar(&p.resume, "resume", "", "wait for the `gig` that an earlier run posted")
	flags.BoolVar(&p.wait, "wait", false, "authorize the reward, wait for the result and print it")
	flags.BoolVar(&p.accept, "accept", false, "wait, and accept whatever is delivered, which pays the reward")
	neverFromVariables(flags, "file", "resume", "wait", "accept")
	p.batch = addBatchFlags(cmd)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("resume", completeGigs))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if p.terms.autoAccept && flags.Changed("check") {
			return errors.New("--check needs a review, and --auto-accept pays on delivery; give only one of them")
		}
		if err := p.prepare(cmd.Context()); err != nil {
			return err
		}
		book, err := localstate.Open()
		if err != nil {
			return err
		}
		switch {
		case flags.Changed("resume"):
			return p.pickUp(cmd.Context(), book, args)
		case flags.Changed("batch"):
			return withHostHint(p.startBatch(cmd.Context(), book, args))
		default:
			return withHostHint(p.start(cmd.Context(), book, args))
		}
	}
	return cmd
}

func (p *post) start(ctx context.Context, book localstate.Book, args []string) error {
	text, err := p.readText(ctx, args)
	if err != nil {
		return err
	}
	task, err := p.terms.task(ctx, text)
	if err != nil {
		return err
	}
	entry, err := newEntry(ctx, p.url.String(), task)
	if err != nil {
		return err
	}
	g := &ownGig{book: book, say: p.say, entry: entry}
	fee, err := p.fee(ctx)
	if err != nil {
		return err
	}
	config, err := p.config(ctx, fee, g.entry)
	if err != nil {
		return err
	}
	parts := "the fee and the reward"
	if p.terms.escrow {
		parts = "the fee, the reward and the commission"
		p.say("the reward goes into escrow, with the board's commission of %s USDC on top", money.Amount(entry.Escrow.Commission))
	}
	if need := money.Amount(fee + entry.Cost()); need > money.Amount(config.Budget.Total) {
		return fmt.Errorf("%s come to %s USDC, which is over the --max-spend of %s", parts, need, p.payer.maxSpend)
	}
	party, err := g.post(ctx, config, task, p.attached)
	if err != nil {
		return err
	}
	if p.wait || p.accept || p.check != "" || p.out.path != "" {
		return p.await(ctx, party)
	}
	if p.terms.reward > 0 {
		p.say("a worker waits only 2 minutes for its %s; to sign it, run: automata post --resume %s", rewardKind(p.terms.escrow), party.GigID())
	}
	_, err = fmt.Fprintln(p.cmd.OutOrStdout(), party.GigID())
	return err
}

func (p *post) readText(ctx context.Context, args []string) (string, error) {
	if p.terms.private {
		return readContent(ctx, args, p.file, p.cmd.InOrStdin(), maxPrivateText)
	}
	return readBrief(ctx, args, p.file, p.cmd.InOrStdin())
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
	config.SignInHost, config.Budget.PerPayment = *p.host, max(fee, e.Cost())
	if !p.cmd.Flags().Changed("max-spend") {
		config.Budget.Total = fee + e.Cost()*uint64(e.Attempts)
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
