package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/semaphore"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/domain/money"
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
	// place puts a line on the board, or finds the gig that its message id has made.
	place func(ctx context.Context, line batchLine, messageID string) (*client.Delivery, localstate.Entry, error)

	client *client.Client
	state  *localstate.Batch
	files  []string
	// folder is the absolute path of --out, or empty.
	folder string
}

func (b *batch) run(ctx context.Context) error {
	path, err := filepath.Abs(b.path)
	if err == nil && b.out.path != "" {
		b.folder, err = filepath.Abs(b.out.path)
	}
	if err != nil {
		return err
	}
	if b.state, err = b.book.Batch(b.board, b.config.Wallet.Address(), path, b.terms, b.attached.digest); err != nil {
		return err
	}
	defer b.state.Close()
	unplaced, err := b.setBudget()
	if err != nil {
		return err
	}
	report := newBatchReport(b.cmd, b.say, len(b.lines))
	b.say, b.config.OnRetry = report.say, report.retrying
	if b.client, err = client.New(b.board, b.config); err != nil {
		return err
	}
	if unplaced > 0 {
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

// setBudget says the most that the rest can cost, and lets the wallet sign for no more than that
// takes. It gives the number of items that may not be on the board yet.
func (b *batch) setBudget() (unplaced int, err error) {
	var (
		left          int
		most, signing money.Amount
	)
	for _, line := range b.lines {
		item := b.state.Item(line.key)
		if item.Outcome != nil && !item.Outcome.Open {
			continue
		}
		fee, price := money.Amount(0), money.Amount(item.Price)
		if left++; item.GigID == "" {
			fee, price = b.fee, b.price
			unplaced++
		}
		most, signing = most+fee+price, signing+fee+price*money.Amount(b.cheques)
	}
	if done := len(b.lines) - left; done > 0 {
		b.say("an earlier run finished %d of the %d items, which are printed and not paid for again", done, len(b.lines))
	}
	b.say("%d of %d items to do, for at most %s USDC", left, len(b.lines), most)
	if !b.cmd.Flags().Changed("max-spend") {
		b.config.Budget.Total = uint64(signing)
	} else if allowed := money.Amount(b.config.Budget.Total); most > allowed {
		return 0, fmt.Errorf("nothing was paid, as %s USDC is over the --max-spend of %s", most, allowed)
	}
	return unplaced, nil
}

// runLines starts no item after one has met trouble that the rest would meet too, and gives that error.
func (b *batch) runLines(ctx context.Context, report *batchReport) error {
	starting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	slots := semaphore.NewWeighted(int64(b.concurrency))
	heldBack := int64(max(b.concurrency-cmp.Or(b.atFirst, b.concurrency), 0))
	slots.TryAcquire(heldBack)
	widen := sync.OnceFunc(func() { slots.Release(heldBack) })

	var running sync.WaitGroup
	for i, line := range b.lines {
		item := b.state.Item(line.key)
		if b.isFinished(item) {
			if item.Outcome.Status == itemAccepted {
				widen()
			}
			if err := report.add(i, line, item); err != nil {
				stop(err)
			}
			continue
		}
		if slots.Acquire(starting, 1) != nil {
			continue // the items that are finished are still printed
		}
		running.Go(func() {
			defer slots.Release(1)
			err := b.do(ctx, line, &item)
			if err == nil {
				if err = report.add(i, line, item); item.Outcome.Status == itemAccepted {
					widen()
				}
			}
			if err != nil && ctx.Err() == nil {
				// Each broken check has its own deadline to tell.
				if err = fmt.Errorf("line %d: %w", line.number, err); starting.Err() != nil && errors.Is(err, errUnchecked) {
					b.say("%v", err)
				}
				stop(err)
			}
		})
	}
	running.Wait()
	return context.Cause(starting)
}

// isFinished reports whether an item needs nothing more from the board.
func (b *batch) isFinished(item localstate.Item) bool {
	o := item.Outcome
	return o != nil && !o.Open && (len(o.Files) == 0 || o.Status != itemAccepted || b.folder == "" || b.folder == o.Folder)
}
