package agentmcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/wire"
)

const (
	// chequeWait is how long a worker waits for its cheque, and so how long one is worth sending.
	chequeWait = 2 * time.Minute
	// breather follows a wait that brought nothing, since a board that is down or
	// stopping answers at once.
	breather = time.Second
)

func (a *agent) hire(ctx context.Context, c *call) (*reply, error) {
	began := time.Now()
	brief := new(pb.SendMessageRequest)
	task, err := c.readTerms()
	if err = cmp.Or(err, c.read(brief)); err != nil {
		return nil, err
	}
	plain := client.TextTask(brief.GetText())
	if strings.TrimSpace(plain.GetDescription()) == "" {
		return nil, fault.InvalidField("text", "must not be blank")
	}
	if unfit, _ := errors.AsType[wire.Violations](wire.Validate(plain)); len(unfit) > 0 {
		return nil, fault.InvalidField("text", "makes a gig whose "+unfit[0].GetField()+" "+unfit[0].GetMessage())
	}
	task.Title, task.TaskType = cmp.Or(task.GetTitle(), plain.GetTitle()), cmp.Or(task.GetTaskType(), plain.GetTaskType())
	task.Description, task.TaskParams = plain.GetDescription(), plain.GetTaskParams()
	p, _, err := a.post(ctx, task, true)
	if err != nil {
		return nil, err
	}
	return a.await(ctx, c, p, began)
}

func (a *agent) resumeHire(ctx context.Context, c *call, p party) (*reply, error) {
	if !p.Hired {
		p.Hired = true
		if err := a.Book.Save(p.Entry); err != nil {
			return nil, err
		}
	}
	return a.await(ctx, c, p, time.Now())
}

// await only watches. The tender signs, so a wait that ends cuts no cheque short.
func (a *agent) await(ctx context.Context, c *call, p party, began time.Time) (*reply, error) {
	waiting, stop := context.WithDeadline(ctx, began.Add(time.Duration(c.wait)*time.Second))
	defer stop()
	tender := a.tend(p)
	defer context.AfterFunc(tender, func() {
		if !errors.Is(context.Cause(tender), context.Canceled) {
			stop()
		}
	})()
	s, err := p.status(ctx, nil, 0)
	for err == nil && !hasResult(s) && !hasFailed(s) && waiting.Err() == nil {
		c.progress.tell(fmt.Sprintf("%s (gig_id %s)", describe(s), p.GigID))
		s = p.next(waiting, s)
	}
	switch {
	case err != nil:
	case hasResult(s):
		var result *pb.GetGigResultResponse
		if result, err = p.result(ctx); err == nil {
			return show(p.advise(s), s, result).distrusting("result"), nil
		}
	case hasFailed(s):
		return nil, fault.New(pb.ErrorReason_ERROR_REASON_GIG_ENDED, "%s: gig %s has ended without a result", describe(s), p.GigID)
	case !errors.Is(context.Cause(tender), context.Canceled):
		err = context.Cause(tender)
	}
	if err != nil {
		return nil, mendable{err, fmt.Sprintf("The gig is posted, so don't call hire again: go on with resume_hire and gig_id %q. %s",
			p.GigID, remedy(err))}
	}
	return show(p.advise(s), s), nil
}

func hasResult(s standing) bool {
	return s.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_DELIVERED || s.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_CLOSED
}

// next waits for a later status, through any outage. It gives s itself once the context ends.
func (p party) next(ctx context.Context, s *pb.GetGigStatusResponse) *pb.GetGigStatusResponse {
	for {
		if later, err := p.status(ctx, new(s.GetLifecycleVersion()), usualWait); err == nil && later.GetLifecycleVersion() > s.GetLifecycleVersion() {
			return later
		}
		select {
		case <-time.After(breather):
		case <-ctx.Done():
			return s
		}
	}
}

// tend has each of a gig's workers get its cheque, for as long as the server runs.
// The context that it gives ends when that stops, with any failure as its cause.
func (a *agent) tend(p party) context.Context {
	if p.Reward == 0 {
		return a.life
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if tender, running := a.tenders[p.GigID]; running {
		return tender
	}
	tender, finish := context.WithCancelCause(a.life)
	a.tenders[p.GigID] = tender
	a.running.Go(func() {
		err := a.signCheques(tender, p)
		if err != nil {
			a.Logf("gig %s: %v", p.GigID, err)
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.tenders, p.GigID)
		finish(err)
	})
	return tender
}

// signCheques tries once for each version of the gig, since each try may count against the cap.
func (a *agent) signCheques(ctx context.Context, p party) error {
	ctx, cancel := context.WithDeadline(ctx, p.Expires.Add(chequeWait))
	defer cancel()
	for s := p.next(ctx, nil); ctx.Err() == nil; s = p.next(ctx, s) {
		if hasFailed(s) || s.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_CLOSED {
			break
		}
		if !awaitsCheque(s) {
			continue
		}
		current, err := a.partIn(p.GigID)
		if err == nil {
			err = a.authorize(ctx, current, chequeWait)
		}
		if err == nil || isUnanswered(err) {
			continue
		}
		// A cheque is also refused when its worker has just gone.
		if now, _ := p.status(ctx, nil, 0); now == nil || awaitsCheque(now) && now.GetLifecycleVersion() == s.GetLifecycleVersion() {
			return fmt.Errorf("the worker got no cheque: %w", err)
		}
	}
	return nil
}

func (a *agent) tendEarlierHires() {
	entries, err := a.Book.All()
	if err != nil {
		a.Logf("warning: %v", err)
	}
	for _, e := range entries {
		if e.Hired && a.isMine(e, buyer) && time.Now().Before(e.Expires) {
			a.tend(party{e, buyer, a.board})
		}
	}
}
