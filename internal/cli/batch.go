package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

// maxConcurrency stays well under the calls that a board lets one client have under way.
const maxConcurrency = 64

// batchFlags is the --batch and --concurrency of post and buy.
type batchFlags struct {
	path        string
	concurrency int
}

func addBatchFlags(cmd *cobra.Command) *batchFlags {
	f, flags := new(batchFlags), cmd.Flags()
	flags.StringVar(&f.path, "batch", "", "do each line of this `file`: a JSON value if it is named .jsonl, else a text")
	flags.IntVar(&f.concurrency, "concurrency", 4, "with --batch, how many items to have under way at once")
	neverFromVariables(flags, "batch")
	cmd.MarkFlagsMutuallyExclusive("batch", "file")
	cmd.MarkFlagsMutuallyExclusive("batch", "resume")
	return f
}

func (f *batchFlags) inspect(texts []string) error {
	switch {
	case f.path == "":
		return errors.New("--batch names no file")
	case len(texts) > 0:
		return errors.New("--batch takes every text from its file, and none as an argument")
	case f.concurrency < 1 || f.concurrency > maxConcurrency:
		return fmt.Errorf("--concurrency must be from 1 to %d, not %d", maxConcurrency, f.concurrency)
	}
	return nil
}

// batch is one run of post or buy over the lines of a file.
type batch struct {
	*awaiting
	batchFlags
	book   localstate.Book
	board  string
	config client.Config
	lines  []batchLine

	// terms tells this batch from another of the same file.
	terms string
	// Each item costs the fee, and the price with any commission if it is accepted. It may take that
	// many cheques or escrows, of which one is paid.
	fee, price money.Amount
	cheques    int32
	// atFirst, unless 0, bounds the concurrency until an item has been accepted.
	atFirst int
	// offering is what is bought, on its present terms. It is nil for post.
	offering *pb.Offering
	// refusal, if set, is why no new item may be placed. Those that were begun still go on.
	refusal error
	// place puts a line on the board, or finds the gig that its message id has made.
	place func(ctx context.Context, line batchLine, item *localstate.Item) (*client.Delivery, localstate.Entry, error)

	client *client.Client
	state  *localstate.Batch
	files  []string
	// folder is the absolute path of --out, or empty.
	folder string
}

func (b *batch) run(ctx context.Context) error {
	path, err := batchSource(b.path)
	if err == nil && b.out.path != "" {
		b.folder, err = filepath.Abs(b.out.path)
	}
	if err != nil {
		return err
	}
	if b.state, err = b.book.Batch(localstate.BoardKey(b.board), b.config.Wallet.Address(), path, b.terms, b.attached.digest); err != nil {
		return err
	}
	defer b.state.Close()
	unplaced, err := b.plan()
	if err != nil {
		return err
	}
	report := newBatchReport(b.cmd, b.say, len(b.lines))
	b.say, b.config.OnRetry = report.say, report.retrying
	if b.client, err = client.New(b.board, b.config); err != nil {
		return err
	}
	if unplaced {
		if b.files, err = b.attached.upload(ctx, b.client, b.state.Files(), b.state.SaveFiles); err != nil {
			return err
		}
	}
	stopped := b.runLines(ctx, report)
	if ctx.Err() != nil {
		stopped = errors.New("interrupted")
	}
	return report.end(stopped)
}

// plan decides whether new items may be placed, and fails if there is then nothing to print or
// collect. It reports whether any item will be sent to the board.
func (b *batch) plan() (sends bool, err error) {
	var (
		fresh      []batchLine
		unanswered bool
	)
	for _, line := range b.lines {
		if item := b.state.Item(line.key); item.MessageID == "" {
			fresh = append(fresh, line)
		} else if item.GigID == "" && item.Outcome == nil {
			unanswered = true
		}
	}
	b.refusal = cmp.Or(b.refusal, flawsOf(b.path, fresh))
	b.refusal = cmp.Or(b.refusal, b.setBudget())
	if b.refusal != nil && len(fresh) == len(b.lines) {
		return false, fmt.Errorf("nothing was paid, as %w", b.refusal)
	}
	if b.offering != nil {
		err = b.state.SaveOffering(b.offering.GetVersion(), string(wire.Marshal(b.offering)))
	}
	return unanswered || b.refusal == nil && len(fresh) > 0, err
}

// setBudget says the most that the rest can cost, and lets the wallet sign for no more than that takes.
func (b *batch) setBudget() error {
	var (
		left, done    int
		most, signing money.Amount
	)
	for _, line := range b.lines {
		item := b.state.Item(line.key)
		if item.Outcome != nil && !item.Outcome.Open {
			done++
			continue
		} else if item.MessageID == "" && b.refusal != nil {
			continue
		}
		fee, price := money.Amount(0), money.Amount(item.Price)
		if left++; item.GigID == "" {
			// One that was sent on earlier terms may turn out to need the present ones.
			if fee = b.fee; b.refusal == nil {
				price = max(price, b.price)
			}
		}
		most, signing = most+fee+price, signing+fee+price*money.Amount(b.cheques)
	}
	if done > 0 {
		b.say("an earlier run finished %d of the %d items, which are printed and not paid for again", done, len(b.lines))
	}
	if left > 0 || b.refusal == nil {
		b.say("%d of %d items to do, for at most %s USDC", left, len(b.lines), most)
	}
	if !b.cmd.Flags().Changed("max-spend") {
		b.config.Budget.Total = uint64(signing)
	} else if allowed := money.Amount(b.config.Budget.Total); most > allowed {
		return fmt.Errorf("%s USDC is over the --max-spend of %s", most, allowed)
	}
	return nil
}

// isFinished reports whether an item needs nothing more from the board.
func (b *batch) isFinished(item localstate.Item) bool {
	o := item.Outcome
	return o != nil && !o.Open && (len(o.Files) == 0 || o.Status != itemAccepted || b.folder == "" || b.folder == o.Folder)
}
