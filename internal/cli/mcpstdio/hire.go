package mcpstdio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	// chequeWait is how long a worker waits for its cheque, and so how long one is worth sending.
	chequeWait = 2 * time.Minute
	// outagePause comes between two tries to reach a board that is down.
	outagePause = time.Second
)

func (a *agent) hire(ctx context.Context, c *call) (*reply, error) {
	began := time.Now()
	task, brief := c.request.(*pb.CreateGigRequest).GetPayload(), new(pb.SendMessageRequest)
	if err := c.readArgument("text", brief); err != nil {
		return nil, err
	}
	plain := client.TextTask(brief.GetText())
	plain.Private = task.Private // which allows a longer text
	if strings.TrimSpace(plain.GetDescription()) == "" {
		return nil, fault.InvalidField("text", "must not be blank")
	}
	if unfit, _ := errors.AsType[wire.Violations](wire.Validate(plain)); len(unfit) > 0 {
		return nil, fault.InvalidField("text", "makes a gig whose "+unfit[0].GetField()+" "+unfit[0].GetMessage())
	}
	task.Title, task.TaskType = cmp.Or(task.GetTitle(), plain.GetTitle()), cmp.Or(task.GetTaskType(), plain.GetTaskType())
	task.Description, task.TaskParams = plain.GetDescription(), plain.GetTaskParams()
	var err error
	if c.party, _, err = a.post(ctx, task, true); err != nil {
		return nil, err
	}
	return a.await(ctx, c, began)
}

func (a *agent) resumeHire(ctx context.Context, c *call) (*reply, error) {
	if !c.party.Hired && c.party.Offering == "" {
		c.party.Hired = true
		if err := a.Book.Save(c.party.Entry); err != nil {
			return nil, err
		}
	}
	return a.await(ctx, c, time.Now())
}

// await waits for a result or a question. Cheques are signed in the background, so the end of the wait never interrupts one.
func (a *agent) await(ctx context.Context, c *call, began time.Time) (*reply, error) {
	p := c.party
	waiting, stop := context.WithDeadline(ctx, began.Add(c.wait))
	defer stop()
	signer := a.startSigner(p)
	defer context.AfterFunc(signer, func() {
		if !errors.Is(context.Cause(signer), context.Canceled) {
			stop()
		}
	})()
	heard := &listener{party: p}
	s, err := p.status(ctx)
	if err == nil && !hasResult(s) && !hasFailed(s) {
		s, err = a.watch(waiting, c, heard, s)
	}
	switch {
	case err != nil:
	case hasFailed(s):
		return nil, p.failure(s)
	case hasResult(s) || waiting.Err() == nil && len(heard.said) == 0: // the SDK also finds a result while the reward is being settled
		var result *reply
		if result, err = a.getResult(ctx, c); err == nil {
			return result, nil
		}
	case !errors.Is(context.Cause(signer), context.Canceled):
		err = context.Cause(signer)
	}
	if err != nil {
		return nil, advisedError{err, fmt.Sprintf("The gig is posted, so don't call hire or buy_offering again: go on with resume_hire and gig_id %q. %s",
			p.GigID, remedy(err))}
	}
	return cmp.Or(heard.question(ctx, s, &c.window), show(p.advise(s), s)), nil
}

// watch follows a gig until it has a result or has failed, its worker says something, or the context ends.
// It gives the last status that it saw.
func (a *agent) watch(ctx context.Context, c *call, heard *listener, s *pb.GetGigStatusResponse) (*pb.GetGigStatusResponse, error) {
	var listening sync.WaitGroup
	defer listening.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	open := make(chan struct{}, 1)
	listening.Go(func() {
		heard.listen(ctx, open)
		stop()
	})
	err := a.follow(ctx, c.party, func(context.Context) error { return nil }, func(now *pb.GetGigStatusResponse) {
		s = now
		c.progress.Tell(fmt.Sprintf("%s (gig_id %s)", describe(s), c.party.GigID))
		if canTalk(s) && len(open) == 0 {
			open <- struct{}{}
		}
	})
	return s, err
}

func hasResult(s *pb.GetGigStatusResponse) bool {
	return s.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_DELIVERED || s.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_CLOSED
}

// follow runs the SDK's Await through any outage, until the gig has a result or has failed,
// or the context ends. It leaves the result unread, since the first read checks the cheque.
func (a *agent) follow(ctx context.Context, p party, authorize func(context.Context) error, onStatus func(*pb.GetGigStatusResponse)) error {
	c, err := client.New(a.Board, client.Config{RetryFor: -1})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	options := client.HireOptions{Authorize: authorize, OnStatus: func(s *pb.GetGigStatusResponse) {
		if onStatus(s); hasResult(s) || hasFailed(s) {
			stop()
		}
	}}
	for {
		if _, err := p.Buying(c).Await(ctx, options); ctx.Err() == nil && !localstate.IsUnanswered(err) {
			return err
		}
		select {
		case <-time.After(outagePause):
		case <-ctx.Done():
			return nil
		}
	}
}

// startSigner signs a cheque for each of a gig's workers, for as long as the server runs.
// The context that it gives ends when that stops, with any failure as its cause.
func (a *agent) startSigner(p party) context.Context {
	if p.Reward == 0 {
		return a.life
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if signer, running := a.signers[p.GigID]; running {
		return signer
	}
	signer, finish := context.WithCancelCause(a.life)
	a.signers[p.GigID] = signer
	a.running.Go(func() {
		err := a.signCheques(signer, p)
		if err != nil {
			a.Logf("gig %s: %v", p.GigID, err)
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.signers, p.GigID)
		finish(err)
	})
	return signer
}

// signCheques tries once for each version of the gig, since each try may count against the cap.
func (a *agent) signCheques(ctx context.Context, p party) error {
	ctx, cancel := context.WithDeadline(ctx, p.Expires.Add(chequeWait))
	defer cancel()
	var version, tried int32
	return a.follow(ctx, p, func(ctx context.Context) error {
		if tried == version {
			return nil
		}
		tried = version
		current, err := a.partIn(p.GigID)
		if err == nil {
			err = a.authorize(ctx, current, chequeWait)
		}
		if err == nil || localstate.IsUnanswered(err) {
			return nil
		}
		return fmt.Errorf("the worker got no cheque: %w", err)
	}, func(s *pb.GetGigStatusResponse) { version = s.GetLifecycleVersion() })
}

func (a *agent) resumeSigners() {
	entries, err := a.Book.All()
	if err != nil {
		a.Logf("warning: %v", err)
	}
	for _, e := range entries {
		if e.Hired && a.isMine(e, buyer) && time.Now().Before(e.Expires) {
			a.startSigner(party{e, buyer, a.board})
		}
	}
}
