package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/transport/brief"
)

// batchPass is one pass over a batch's lines. Trouble that the other items would meet too stops
// it in one of two ways. After a refusal to place an item, only those that were begun go on,
// since they may be paid for. After any other, no item is started.
type batchPass struct {
	*batch
	report *batchReport
	// starting ends with the second kind of trouble, and placing with the first.
	starting, placing context.Context
	stop, refuse      context.CancelCauseFunc
	// widen lifts the bound of atFirst.
	widen func()
}

// runLines gives the trouble that left items undone, if any.
func (b *batch) runLines(ctx context.Context, report *batchReport) error {
	p := &batchPass{batch: b, report: report}
	p.starting, p.stop = context.WithCancelCause(ctx)
	defer p.stop(nil)
	p.placing, p.refuse = context.WithCancelCause(ctx)
	defer p.refuse(nil)
	if b.refusal != nil {
		p.refuse(b.refusal)
	}
	slots := semaphore.NewWeighted(int64(b.concurrency))
	heldBack := int64(max(b.concurrency-cmp.Or(b.atFirst, b.concurrency), 0))
	slots.TryAcquire(heldBack)
	p.widen = sync.OnceFunc(func() { slots.Release(heldBack) })

	var running sync.WaitGroup
	for _, i := range b.order() {
		// The items that are finished are printed even after a stop.
		if item := b.state.Item(b.lines[i].key); b.isFinished(item) {
			p.print(i, item)
		} else if slots.Acquire(p.starting, 1) == nil {
			running.Go(func() {
				defer slots.Release(1)
				p.runLine(ctx, i, item)
			})
		}
	}
	running.Wait()
	if p.starting.Err() == nil && report.counts[itemPending] > 0 {
		return context.Cause(p.placing)
	}
	return context.Cause(p.starting)
}

// order gives the indexes of the lines, with those that were begun first: a new item may wait for room that they take up.
func (b *batch) order() []int {
	var begun, fresh []int
	for i, line := range b.lines {
		if b.state.Item(line.key).MessageID != "" {
			begun = append(begun, i)
		} else {
			fresh = append(fresh, i)
		}
	}
	return slices.Concat(begun, fresh)
}

func (p *batchPass) runLine(ctx context.Context, i int, item localstate.Item) {
	line := p.lines[i]
	if item.MessageID == "" && p.placing.Err() != nil {
		if ctx.Err() == nil {
			p.printPending(i, cmp.Or(line.flaw, context.Cause(p.placing)))
		}
		return
	}
	err := p.do(ctx, line, &item)
	switch {
	case err == nil:
		p.print(i, item)
	case ctx.Err() != nil:
	case item.GigID == "" && !localstate.IsUnanswered(err):
		p.refuse(fmt.Errorf("line %d: %w", line.number, err))
		p.printPending(i, err)
	default:
		// Each broken check has its own deadline to tell.
		if err = fmt.Errorf("line %d: %w", line.number, err); p.starting.Err() != nil && errors.Is(err, errUnchecked) {
			p.say("%v", err)
		}
		p.stop(err)
	}
}

func (p *batchPass) print(i int, item localstate.Item) {
	if item.Outcome.Status == itemAccepted {
		p.widen()
	}
	if err := p.report.add(i, p.lines[i], item); err != nil {
		p.stop(err)
	}
}

func (p *batchPass) printPending(i int, cause error) {
	reason, _, _ := strings.Cut(cause.Error(), ":\n") // what follows is a list of other lines
	p.print(i, localstate.Item{Outcome: &localstate.Outcome{Status: itemPending, Reason: brief.Prefix(reason, 500)}})
}
