package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/domain/money"
)

// batchRow is the line of standard output for one item.
type batchRow struct {
	Line   int               `json:"line"`
	Status string            `json:"status"`
	Result json.RawMessage   `json:"result"`
	Cost   string            `json:"cost"`
	GigID  string            `json:"gig_id,omitempty"`
	Files  []localstate.File `json:"files,omitempty"`
	Reason string            `json:"reason,omitempty"`
}

// batchReport prints a batch's rows in the order of its lines, and shows its progress. It is safe for concurrent use.
type batchReport struct {
	mu      sync.Mutex
	out     printer
	narrate sim.Narrator
	// bar is nil unless standard error is a terminal.
	bar *progressbar.ProgressBar
	// rows has a place for each item. Those before printed have been written.
	rows          []*batchRow
	printed, done int
	counts        map[string]int
	cost          money.Amount
	unsaved       bool
	lastRetry     string
}

func newBatchReport(cmd *cobra.Command, say sim.Narrator, items int) *batchReport {
	r := &batchReport{out: printer{out: cmd.OutOrStdout()}, narrate: say, rows: make([]*batchRow, items), counts: map[string]int{}}
	if isTerminal(cmd.ErrOrStderr()) {
		r.bar = newBar(cmd.ErrOrStderr(), int64(items), "items", false)
	}
	return r
}

func (r *batchReport) say(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clearBar()
	r.narrate(format, args...)
}

// retrying tells of a cause once, as every item under way meets it.
func (r *batchReport) retrying(err error, _ time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cause := err.Error(); cause != r.lastRetry {
		r.lastRetry = cause
		r.clearBar()
		r.narrate("waiting: %s", cause)
	}
}

func (r *batchReport) clearBar() {
	if r.bar != nil {
		_ = r.bar.Clear() // a batch goes on without its bar
	}
}

// add takes the outcome of the item at an index.
func (r *batchReport) add(index int, line batchLine, item localstate.Item) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	o := item.Outcome
	r.rows[index] = &batchRow{line.number, o.Status, o.Result, money.Amount(o.Cost).String(), item.GigID, o.Files, o.Reason}
	if o.Status != itemPending {
		r.done++
		defer r.showProgress()
	}
	r.counts[o.Status]++
	r.cost += money.Amount(o.Cost)
	r.unsaved = r.unsaved || len(o.Files) > 0 && o.Folder == ""
	for ; r.printed < len(r.rows) && r.rows[r.printed] != nil; r.printed++ {
		if err := r.print(r.rows[r.printed]); err != nil {
			return err
		}
	}
	return nil
}

// showProgress writes a line at each tenth where there is no bar.
func (r *batchReport) showProgress() {
	if total := len(r.rows); r.bar != nil {
		_ = r.bar.Set(r.done) // as in clearBar
	} else if r.done*10/total > (r.done-1)*10/total {
		r.narrate("%d of %d done", r.done, total)
	}
}

func (r *batchReport) print(row *batchRow) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(row); err != nil {
		return err
	}
	if isTerminal(r.out.out) {
		r.clearBar()
	}
	return r.out.line(bytes.TrimSpace(text.Bytes()))
}

// end prints the rows that waited behind an unfinished item, and sums up. stopped is why the batch ended early, if it did.
func (r *batchReport) end(stopped error) error {
	for _, row := range r.rows[r.printed:] {
		if row != nil {
			stopped = cmp.Or(stopped, r.print(row))
		}
	}
	var summary []string
	for _, status := range []string{itemAccepted, itemDelivered, itemDisputed, itemFailed, itemPending} {
		if n := r.counts[status]; n > 0 {
			summary = append(summary, fmt.Sprint(n, " ", status))
		}
	}
	if len(summary) > 0 {
		r.say("%s, for %s USDC in all", strings.Join(summary, ", "), r.cost)
	}
	if r.counts[itemDelivered] > 0 {
		r.say("silence accepts what is delivered; to answer it sooner, run the same command with --accept or --check")
	}
	if r.unsaved {
		r.say("the results have files; to save them before the board erases them, run the same command with --out FOLDER")
	}
	if stopped != nil {
		return fmt.Errorf("%w; %d of %d items are done: the same command goes on from here, and pays for none twice", stopped, r.done, len(r.rows))
	}
	if bad := r.counts[itemDisputed] + r.counts[itemFailed]; bad > 0 {
		return fmt.Errorf("%d of %d items failed or were disputed", bad, len(r.rows))
	}
	return nil
}
