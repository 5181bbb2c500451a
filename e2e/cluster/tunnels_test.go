package cluster

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// talkType keeps the SDK's gigs, which the model doesn't cover, from claim-next.
const talkType = pb.TaskType_TASK_TYPE_CUSTOM

const (
	reward    = 50_000
	lastFrame = "end"
)

// talkThroughout keeps one tunnel busy through every fault of the run.
func (a actor) talkThroughout(ctx context.Context) error {
	return a.deal(ctx, "long", func(int) bool { return !a.over.Load() })
}

// hire has a short talk, so that faults also strike joins, cheques and acceptances.
func (a actor) hire(ctx context.Context) error {
	return a.deal(ctx, "short", func(sent int) bool { return sent < 10 })
}

// deal takes a gig with a reward from its post to its acceptance, through the SDK.
func (a actor) deal(ctx context.Context, kind string, more func(sent int) bool) error {
	buyer, worker, err := a.match(ctx)
	if buyer == nil {
		return err
	}
	if err := a.converse(ctx, kind, [2]*client.Party{buyer, worker}, more); err != nil {
		return fmt.Errorf("the tunnel of gig %s: %w", buyer.GigID(), err)
	}
	if _, err := worker.DeliverResult(ctx, []byte("5")); err != nil {
		return fmt.Errorf("delivering gig %s: %w", buyer.GigID(), err)
	}
	// Two nodes are asked to cash the one cheque.
	var both errgroup.Group
	for range 2 {
		both.Go(func() error { _, err := buyer.Accept(ctx); return err })
	}
	if err := both.Wait(); err != nil {
		return fmt.Errorf("accepting gig %s: %w", buyer.GigID(), err)
	}
	after, err := buyer.Status(ctx)
	if err != nil {
		return err
	}
	if state := after.GetLifecycleState(); state != closed && state != pb.LifecycleState_LIFECYCLE_STATE_COMPLETED {
		return fmt.Errorf("gig %s was accepted, and then %s", buyer.GigID(), state)
	}
	a.acknowledge(buyer.GigID(), briefOf(after))
	return nil
}

// match gives no parties if the fee stays held.
func (a actor) match(ctx context.Context) (buyer, worker *client.Party, _ error) {
	key := servertest.NewKey()
	posted, err := a.post(ctx, key, func(task *pb.TaskDelegation) { task.TaskType, task.RewardAmount = talkType, new(strconv.Itoa(reward)) })
	if posted == nil {
		return nil, nil, err
	}
	// A grant opens one socket, so the buyer gets a new one each time that it resumes.
	resumed := func(string, *pb.TunnelGrant) { a.add("tunnels: resumed", 1) }
	buying, err := client.New(a.balancer.URL, client.Config{
		Wallet: client.NewWallet(key), Budget: client.Budget{PerPayment: reward, Total: 2 * reward}, HTTPClient: a.http, OnGrant: resumed,
	})
	if err != nil {
		return nil, nil, err
	}
	working, err := client.New(a.balancer.URL, client.Config{Sender: newAddress(), HTTPClient: a.http})
	if err != nil {
		return nil, nil, err
	}
	buyer = buying.Resume(posted.GetGig().GetGigId(), posted.GetTunnelGrant())
	if worker, err = working.Claim(ctx, buyer.GigID()); err == nil {
		_, err = buyer.Authorize(ctx)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("hiring for gig %s: %w", buyer.GigID(), err)
	}
	return buyer, worker, nil
}

// converse has both parties send numbered frames at once, and records what each received.
func (r *run) converse(ctx context.Context, kind string, parties [2]*client.Party, more func(sent int) bool) error {
	var (
		ends  [2]*client.Tunnel
		talks [2]talk
	)
	for i, p := range parties {
		var err error
		if ends[i], err = p.Join(ctx); err != nil {
			return err
		}
		defer ends[i].Close()
	}
	r.add("tunnels: "+kind, 1)
	talking, ctx := errgroup.WithContext(ctx)
	for i := range ends {
		talking.Go(func() (err error) { talks[i].sent, err = speak(ctx, ends[i], more); return err })
		talking.Go(func() (err error) { talks[i].received, err = listen(ctx, ends[1-i]); return err })
	}
	err := talking.Wait()
	for _, t := range talks {
		t.gig = parties[0].GigID()
		r.note(func(h *history) { h.talks = append(h.talks, t) })
		r.add("frames", len(t.received))
	}
	return err
}

func speak(ctx context.Context, t *client.Tunnel, more func(sent int) bool) (sent int, _ error) {
	for ; more(sent); sent++ {
		if err := t.SendText(ctx, strconv.Itoa(sent+1)); err != nil {
			return sent, err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return sent, t.SendText(ctx, lastFrame)
}

func listen(ctx context.Context, t *client.Tunnel) (received []int, _ error) {
	for {
		frame, err := t.Receive(ctx)
		if err != nil || frame.GetText() == lastFrame {
			return received, err
		}
		n, err := strconv.Atoi(frame.GetText())
		if err != nil {
			return received, err
		}
		received = append(received, n)
	}
}
