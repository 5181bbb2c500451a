package faults

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	// One scenario in purchaseEvery buys an offering instead of posting a gig.
	purchaseEvery = 4
	price         = "30000"
	sellers       = 3
	customers     = 4
	// declinedInput starts the inputs that the seller declines.
	declinedInput = `"decline`
)

// shop is the run's one offering, and the wallets that buy it.
type shop struct {
	seller    party.Seller
	customers []*ecdsa.PrivateKey
}

func (r *run) client(ctx context.Context) *party.Client {
	return party.NewClient(ctx, r.t, r.board, time.Now)
}

func (r *run) openShop() {
	r.shop.seller = r.client(r.t.Context()).Sell(func(o *pb.PublishOfferingRequest) { o.PriceAmount, o.MaxOpen = price, new(int32(1000)) })
	r.history.seller = r.shop.seller.Address
	for range customers {
		r.shop.customers = append(r.shop.customers, servertest.NewKey())
	}
}

func (h *history) changePurchase(gig string, edit func(*purchase)) {
	p := h.purchases[gig]
	edit(&p)
	h.purchases[gig] = p
}

// serve waits for one purchase, and delivers or declines it.
func (r *run) serve(ctx context.Context) {
	c, seller := r.client(ctx), r.shop.seller
	next := &pb.ClaimNextGigRequest{MessageId: uuid.NewString(), Sender: seller.Address, OfferingIds: []string{seller.Offering.GetOfferingId()}, WaitSeconds: 10}
	var claim *pb.ClaimNextGigResponse
	r.tolerate(ctx, "selling", persist(ctx, "claiming", func() (err error) {
		claim, err = c.ClaimNextGig(c.WithToken(seller.Party), next)
		return err
	}))
	if claim.GetGig() == nil {
		return
	}
	worker := seller.In(claim.GetGigId(), claim.GetTunnelGrant())
	input := strings.TrimSuffix(strings.TrimPrefix(claim.GetGig().GetPayloadJson(), `{"input":`), "}")
	req := worker.Action(pb.MessageType_MESSAGE_TYPE_TASK_DECLINE)
	if !strings.HasPrefix(input, declinedInput) {
		worker.Result = new(resultFor(input))
		req = worker.Action(pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
		file, err := r.upload(ctx, worker)
		if r.tolerate(ctx, "selling", err); err != nil {
			return
		}
		req.Payload.Files = []string{file}
		r.note(func(h *history) {
			h.changePurchase(worker.Gig, func(p *purchase) { p.delivered, p.sent, p.file = time.Now(), *worker.Result, file })
		})
	}
	r.tolerate(ctx, "selling", persist(ctx, "answering", func() error {
		_, err := c.ActOnGig(c.WithGrant(worker), req)
		return err
	}))
}

// shopping is a buyer's wish for one result.
type shopping struct {
	*scenario
	order *pb.BuyOfferingRequest
	// holds counts the answers that said the price is held.
	holds int
}

// purchase retries until it has the result, hears that the purchase failed, or has waited on a hold for a while.
func (r *run) purchase(ctx context.Context, number uint64) error {
	s := &shopping{scenario: &scenario{run: r, luck: rand.New(rand.NewPCG(*seed, number))}}
	s.key = r.shop.customers[s.luck.IntN(customers)]
	input := strconv.FormatUint(number, 10)
	if s.luck.IntN(6) == 0 {
		input = declinedInput + input + `"`
	}
	s.order = r.shop.seller.Purchase(input)
	kind := "without"
	if s.luck.IntN(2) == 0 {
		kind, s.order.MessageId = "with", fmt.Sprintf("%016x%016x", s.luck.Uint64(), s.luck.Uint64())
	}
	s.tally.add("purchases: wanted " + kind + " a message_id")
	s.note(func(h *history) { h.wishes[input] = wish{identified: kind == "with"} })
	for ctx.Err() == nil {
		if done, err := s.try(ctx); done || err != nil {
			return err
		}
		time.Sleep(time.Duration(s.luck.Int64N(int64(boardPatience / 2))))
	}
	return fmt.Errorf("scenario %d never got its result: %w", number, context.Cause(ctx))
}

// signAfresh starts unpaid and answers the challenge, as a stock client does with every retry.
func (s *shopping) signAfresh(ctx context.Context) error {
	s.order.Payment = nil
	err := persist(ctx, "asking the price", func() error {
		_, err := s.client(ctx).BuyOffering(ctx, s.order)
		return err
	})
	asked, ok := errors.AsType[*fault.Error](err)
	if !ok || asked.Challenge == nil {
		return fmt.Errorf("want a challenge, got %w", err)
	}
	s.tally.add("purchases: signatures")
	s.order.Payment, err = s.pay(asked.Challenge, func(h *history, nonce string) { h.signedToBuy[nonce] = s.order.GetInput() })
	return err
}

func (s *shopping) try(ctx context.Context) (done bool, err error) {
	if s.order.GetPayment() != nil && s.luck.IntN(4) == 0 {
		s.tally.add("purchases: same header again")
	} else if err := s.signAfresh(ctx); err != nil {
		return false, err
	}
	if s.order.WaitSeconds = new(int32(0)); s.holds == 0 && s.luck.IntN(4) == 0 {
		s.order.WaitSeconds = new(int32(1))
	}
	call, hangUp := ctx, func() {}
	if s.luck.IntN(6) == 0 {
		call, hangUp = context.WithTimeout(ctx, time.Duration(s.luck.Int64N(int64(40*time.Millisecond))))
	}
	defer hangUp()
	reply, err := s.client(ctx).BuyOffering(call, s.order)
	if reply.GetResult() != "" {
		s.sawResult(reply.GetGig().GetGigId())
	}
	switch {
	case errors.Is(err, errDown):
	case err == nil && s.luck.IntN(6) == 0:
		s.missReply("dropped")
	case err == nil:
		return s.hear(ctx, reply), nil
	case fault.Is(err, pb.ErrorReason_ERROR_REASON_PURCHASE_FAILED) && strings.HasPrefix(s.order.GetInput(), declinedInput):
		s.tally.add("purchase answer: declined")
		return true, nil
	case fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_SPENT) && s.order.GetMessageId() == "",
		fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED), fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID):
		s.tally.add("purchase answer: signature refused")
	case call.Err() != nil:
		s.missReply("buyer hung up")
	default:
		s.missReply("board killed")
		s.tolerate(ctx, "buying", err)
	}
	return false, nil
}

func (s *shopping) missReply(why string) {
	s.tally.add("purchase answer: none, " + why)
	s.note(func(h *history) {
		w := h.wishes[s.order.GetInput()]
		w.unheard++
		h.wishes[s.order.GetInput()] = w
	})
}

// hear reports whether a reply ends the wish. After a 202, the buyer may try the result's URL.
func (s *shopping) hear(ctx context.Context, reply *pb.BuyOfferingResponse) (done bool) {
	if reply.Result != nil {
		s.tally.add("purchase answer: result")
		return true
	}
	s.tally.add("purchase answer: under way")
	if s.luck.IntN(2) == 0 {
		_, err := s.client(ctx).Result(party.Holder(reply.GetGig().GetGigId(), reply.GetTunnelGrant()))
		if err == nil {
			s.sawResult(reply.GetGig().GetGigId())
			return true
		}
		if fault.Is(err, pb.ErrorReason_ERROR_REASON_UNAVAILABLE) {
			s.missReply("board killed")
		}
	}
	if reply.GetGig().GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_HELD {
		s.holds++
	}
	return s.holds > 2
}

func (r *run) sawResult(gig string) {
	now := time.Now()
	r.note(func(h *history) {
		h.changePurchase(gig, func(p *purchase) {
			if p.shown.IsZero() {
				p.shown = now
			}
		})
	})
}

// collect has each customer list its gigs and ask for every result, as one would that had lost its grants.
func (r *run) collect(ctx context.Context) {
	c := r.client(ctx)
	for _, key := range r.shop.customers {
		token := c.SignIn(key, pb.Scope_SCOPE_GIG_MANAGE)
		for req := new(pb.ListAccountGigsRequest); ; {
			page, err := c.ListAccountGigs(party.Bearer(ctx, token), req)
			must(r.t, err)
			for _, g := range page.GetGigs() {
				r.tally.add("purchases ended: " + wire.Name(g.GetRewardStatus()))
				sold := r.history.purchases[g.GetGigId()]
				read, err := r.readDelivery(party.Bearer(ctx, token), g.GetGigId(), sold.sent)
				if err != nil && sold.file != "" {
					r.tally.add("files: asked for without their result")
					_, err = c.Download(party.Bearer(ctx, token), sold.file)
				}
				if err == nil {
					r.sawResult(g.GetGigId())
				}
				r.history.changePurchase(g.GetGigId(), func(p *purchase) { p.created, p.result = g.GetCreatedAt().AsTime(), read.GetResult() })
			}
			if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
				break
			}
		}
	}
}
