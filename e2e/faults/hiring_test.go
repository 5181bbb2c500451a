package faults

import (
	"cmp"
	"context"
	"fmt"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

const (
	// One scenario in rewardEvery offers a reward, and sees its gig through.
	rewardEvery  = 4
	rewardAmount = "250000"
	maxAttempts  = 3
)

// hiring is what follows the posting of a gig with a reward.
type hiring struct {
	*scenario
	gig           string
	buyer, worker party.Party
	// cheque is the last one signed.
	cheque *pb.PaymentPayload
	// sent counts the deliveries of all the workers, and number is the board's for the one that the buyer read last.
	sent   int
	number *int32
}

// hire takes on workers until one delivers and stays, or the attempts are used up.
func (e *scenario) hire(ctx context.Context) error {
	h := &hiring{scenario: e, gig: e.posted.GetGig().GetGigId(), buyer: party.BuyerOf(e.posted)}
	h.record(func(*deal) {})
	for range maxAttempts {
		steps, stays := []func(context.Context) error{h.claim, h.authorize}, false
		switch roll := h.luck.IntN(10); {
		case roll < 2:
			h.tally.add("workers: abandoned with a cheque")
			steps = append(steps, h.abandon)
		case roll < 4:
			h.tally.add("workers: abandoned after delivery")
			steps = append(steps, h.deliver, h.read, h.abandon)
		default:
			h.tally.add("workers: stayed")
			steps, stays = append(steps, h.deliver, h.read, h.mayRevise, h.decide), true
		}
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return fmt.Errorf("gig %s: %w", h.gig, err)
			}
		}
		if stays {
			break
		}
	}
	return nil
}

func (h *hiring) record(edit func(*deal)) {
	h.note(func(all *history) {
		d := all.deals[h.gig]
		edit(&d)
		all.deals[h.gig] = d
	})
}

// persist repeats a call until the board answers it.
func persist(ctx context.Context, doing string, call func() error) error {
	var err error
	repeat(ctx, 10*time.Millisecond, func() bool {
		err = call()
		return fault.Is(err, pb.ErrorReason_ERROR_REASON_UNAVAILABLE)
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return nil
}

// as makes a call with a party's grant. A posting that the buyer hung up on can
// overtake its own retry and replace the grant, so the buyer then asks for another.
func (h *hiring) as(ctx context.Context, by *party.Party, doing string, call func(context.Context) error) error {
	for ctx.Err() == nil {
		err := persist(ctx, doing, func() error { return call(servertest.Bearer(ctx, by.Grant)) })
		if by != &h.buyer || !fault.Is(err, pb.ErrorReason_ERROR_REASON_GRANT_INVALID) {
			return err
		}
		h.tally.add("buyers: asked again for a replaced grant")
		if err := h.sign(); err != nil {
			return err
		}
		if h.send(ctx) == nil {
			by.Grant = h.posted.GetTunnelGrant().GetToken()
		}
	}
	return fmt.Errorf("%s: %w", doing, ctx.Err())
}

func (h *hiring) claim(ctx context.Context) error {
	req := party.ClaimRequest(h.gig, party.New().Address)
	req.Payload.Supports = []string{"revisions"}
	h.record(func(d *deal) { d.workers = append(d.workers, req.GetSender()) })
	return persist(ctx, "claiming", func() error {
		reply, err := pb.NewLifecycleServiceClient(h.board).ClaimGig(ctx, req)
		h.worker = party.Holder(h.gig, reply.GetTunnelGrant())
		return err
	})
}

// authorize begins with the earlier worker's cheque, if there is one, as a buyer
// would that missed the change of workers. It signs anew at each challenge.
func (h *hiring) authorize(ctx context.Context) error {
	if h.cheque != nil {
		h.tally.add("cheques: offered again for the next worker")
	}
	for {
		var challenge *pb.PaymentRequired
		err := h.as(ctx, &h.buyer, "authorizing", func(ctx context.Context) error {
			_, err := pb.NewPaymentServiceClient(h.board).AuthorizeReward(ctx, &pb.AuthorizeRewardRequest{Id: h.gig, Payment: h.cheque})
			if err != nil {
				challenge = fault.From(err).Challenge
			}
			return err
		})
		if challenge == nil {
			return err
		}
		h.tally.add("cheques: signed")
		if h.cheque, err = h.pay(challenge, func(all *history, nonce string) { all.cheques[nonce] = h.gig }); err != nil {
			return err
		}
	}
}

// act may hang up on its first try, and then asks again with the same message_id.
func (h *hiring) act(ctx context.Context, by *party.Party, action pb.MessageType, details ...func(*pb.TaskAction)) error {
	req := by.Action(action)
	for _, add := range details {
		add(req.GetPayload())
	}
	gigs := pb.NewLifecycleServiceClient(h.board)
	if h.luck.IntN(4) == 0 {
		h.tally.add("actions sent twice")
		brief, hangUp := context.WithTimeout(ctx, time.Duration(h.luck.Int64N(int64(40*time.Millisecond))))
		_, _ = gigs.ActOnGig(servertest.Bearer(brief, by.Grant), req)
		hangUp()
	}
	return h.as(ctx, by, action.String(), func(ctx context.Context) error {
		_, err := gigs.ActOnGig(ctx, req)
		return err
	})
}

// deliver sends a result that no other delivery has, with a file that follows from it.
func (h *hiring) deliver(ctx context.Context) error {
	h.sent++
	h.worker.Result = new(fmt.Sprintf(`"%s %d"`, h.gig, h.sent))
	file, err := h.upload(ctx, h.worker)
	if err != nil {
		return err
	}
	return h.act(ctx, &h.worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY, func(a *pb.TaskAction) { a.Files = []string{file} })
}

// mayRevise sends one delivery in three back, and reads the next.
func (h *hiring) mayRevise(ctx context.Context) error {
	if h.luck.IntN(3) > 0 {
		return nil
	}
	h.tally.add("deliveries: sent back")
	err := h.act(ctx, &h.buyer, pb.MessageType_MESSAGE_TYPE_TASK_REVISION, func(a *pb.TaskAction) { a.Delivery, a.Reason = h.number, new("Once more.") })
	if err == nil {
		err = h.deliver(ctx)
	}
	if err != nil {
		return err
	}
	return h.read(ctx)
}

func (h *hiring) abandon(ctx context.Context) error {
	err := h.act(ctx, &h.worker, pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT)
	// A gig that is back on the board no longer knows the worker that repeats itself.
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_GRANT_INVALID) {
		return nil
	}
	return err
}

func (h *hiring) read(ctx context.Context) error {
	return h.as(ctx, &h.buyer, "reading the result", func(ctx context.Context) error {
		got, err := h.readDelivery(ctx, h.gig, *h.worker.Result)
		h.number = new(got.GetDelivery())
		return err
	})
}

func (h *hiring) decide(ctx context.Context) error {
	switch h.luck.IntN(10) {
	case 0:
		return nil // the review time outlasts the run
	case 1:
		h.buyer.Complaint = new("The sum is wrong.")
		return h.act(ctx, &h.buyer, pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE)
	}
	h.record(func(d *deal) { d.accepted = time.Now() })
	err := h.act(ctx, &h.buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE, func(a *pb.TaskAction) { a.Delivery = h.number })
	h.record(func(d *deal) { d.result, d.workerGrant = *h.worker.Result, h.worker.Grant })
	return err
}

// readDeals gives the gigs that were hired for, most of which have left the
// listing. It reports whether the board has yet to cash a cheque that it owes.
func (r *run) readDeals(ctx context.Context) (gigs []*pb.Gig, owing bool) {
	for id, d := range r.history.deals {
		reply, err := pb.NewRegistryServiceClient(r.board).GetGig(ctx, &pb.GetGigRequest{Id: id})
		must(r.t, err)
		gigs = append(gigs, reply.GetGig())
		owing = owing || !d.accepted.IsZero() && reply.GetGig().GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_AUTHORIZED
	}
	return gigs, owing
}
