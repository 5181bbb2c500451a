package cluster

import (
	"context"
	"crypto/ecdsa"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

const retryPause = 100 * time.Millisecond

// actor is one goroutine of the load, with random draws of its own.
type actor struct {
	*run
	luck *rand.Rand
}

func (a actor) fork() actor {
	return actor{a.run, rand.New(rand.NewPCG(a.luck.Uint64(), a.luck.Uint64()))}
}

func (a actor) oneIn(n int) bool { return a.luck.IntN(n) == 0 }

func (a actor) dawdle(most time.Duration) { time.Sleep(time.Duration(a.luck.Int64N(int64(most)))) }

// newName makes a worker's name, which is long enough to serve as a message id too.
func (a actor) newName() string { return fmt.Sprintf("%016x%016x", a.luck.Uint64(), a.luck.Uint64()) }

// outcome is an answer, with what the model has no use for.
type outcome struct {
	answer
	gig, grant string
}

// order sends a command until it is answered. One in eight is first sent twice at
// once, which the balancer gives to two nodes. gig is empty for a claim-next.
func (a actor) order(ctx context.Context, gig string, c command, send func() (outcome, error)) outcome {
	if a.oneIn(8) {
		twice(func() { a.insist(ctx, gig, c, send) })
	}
	return a.insist(ctx, gig, c, send)
}

func twice(f func()) {
	var both sync.WaitGroup
	both.Go(f)
	both.Go(f)
	both.Wait()
}

// insist records the send that was answered. Those before it are repeats of one
// another with one effect at most, so the first stands for them all.
func (r *run) insist(ctx context.Context, gig string, c command, send func() (outcome, error)) outcome {
	for first := true; ctx.Err() == nil; first = false {
		from := r.now()
		o, err := send()
		to := r.now()
		if fault.Is(err, pb.ErrorReason_ERROR_REASON_UNAVAILABLE) || ctx.Err() != nil {
			if first && c.verb != read && c.verb != status {
				r.record(gig, c, from, never, answer{unknown: true})
				r.add("unknown outcomes", 1)
			}
			time.Sleep(retryPause)
			continue
		}
		if err != nil {
			o = outcome{answer: answer{refusal: fault.From(err).Reason}}
		}
		if gig != "" {
			o.gig = gig
		}
		switch {
		case o.gig == "":
			// The repeat of a claim-next conflicts if its gig was cancelled meanwhile.
			if err != nil && o.refusal != pb.ErrorReason_ERROR_REASON_IDEMPOTENCY_CONFLICT {
				r.t.Errorf("claim-next: %v", err)
			}
			return o
		case err != nil:
			r.add("refused: "+wire.Name(o.refusal), 1)
		case o.duplicate:
			r.add("duplicates", 1)
		default:
			r.add("done: "+string(c.verb), 1)
		}
		r.record(o.gig, c, from, to, o.answer)
		return o
	}
	return outcome{answer: answer{unknown: true}}
}

// post pays for a gig from a wallet that pays for no other. It gives nil if the
// payment stays held, as one does for long whose node was killed.
func (a actor) post(ctx context.Context, key *ecdsa.PrivateKey, edit func(*pb.TaskDelegation)) (*pb.CreateGigResponse, error) {
	req := party.GigRequest(party.Address(key), edit)
	signed, err := a.sign(req, key)
	if err != nil {
		return nil, err
	}
	if a.oneIn(4) {
		a.add("posts: sent twice at once", 1)
		twins := make(chan *pb.CreateGigRequest, 2)
		twins <- signed
		if signed, err = a.mayResign(signed, key); err != nil {
			return nil, err
		}
		twins <- signed
		twice(func() { _, _ = a.create(ctx, <-twins) }) // whatever became of them, the send below tells
	}
	for holds := 0; holds < 5; time.Sleep(retryPause) {
		reply, err := a.create(ctx, signed)
		switch {
		case err == nil:
			a.add("posts: acknowledged", 1)
			return reply, nil
		case fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD):
			holds++
		case !fault.Is(err, pb.ErrorReason_ERROR_REASON_UNAVAILABLE) || ctx.Err() != nil:
			return nil, fmt.Errorf("posting: %w", err)
		}
		a.add("posts: retried", 1)
		if signed, err = a.mayResign(signed, key); err != nil {
			return nil, err
		}
	}
	a.add("posts: left held", 1)
	return nil, nil
}

func (r *run) create(ctx context.Context, req *pb.CreateGigRequest) (*pb.CreateGigResponse, error) {
	reply, err := r.lifecycle.CreateGig(ctx, req)
	if err == nil {
		r.acknowledge(reply.GetGig().GetGigId(), viewOf(reply.GetGig()))
	}
	return reply, err
}

func (r *run) acknowledge(gig string, v view) {
	r.note(func(h *history) { h.acknowledged[gig] = append(h.acknowledged[gig], v) })
}

func (a actor) mayResign(req *pb.CreateGigRequest, key *ecdsa.PrivateKey) (*pb.CreateGigRequest, error) {
	if a.oneIn(2) {
		return req, nil
	}
	return a.sign(req, key)
}

// sign gives a copy of the request with a fresh authorization.
func (r *run) sign(req *pb.CreateGigRequest, key *ecdsa.PrivateKey) (_ *pb.CreateGigRequest, err error) {
	req = proto.CloneOf(req)
	req.Payment, err = party.Payment(key, r.challenge, time.Now())
	return req, err
}
