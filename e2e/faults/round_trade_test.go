package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/fault"
)

// tradeKind is what a trade's reward is paid by. It also names the kinds of payment.
type tradeKind string

const (
	feeOnly          tradeKind = "fee"
	chequeGig        tradeKind = "cheque for a gig"
	chequePurchase   tradeKind = "cheque for a purchase"
	escrowedGig      tradeKind = "escrow for a gig"
	escrowedPurchase tradeKind = "escrow for a purchase"
)

func (k tradeKind) escrowed() bool { return k == escrowedGig || k == escrowedPurchase }

// maxWorkers is how many may claim one gig.
const maxWorkers = 2

// account is what the parties to one trade know of it. It owes nothing to the journal.
type account struct {
	kind       tradeKind
	gig, payer string
	// fee is what the buyer owes for posting.
	fee int64
	// workers are in the order of their claims.
	workers []string
	// accepted is set once the board has acknowledged that the last one's work is accepted.
	accepted   bool
	signatures []signature
}

// signature is one authorization that a buyer signed.
type signature struct {
	kind tradeKind
	id   common.Hash
	// claim counts the gig's claims so far.
	claim int
	// escrow is the hash of the escrow that it funds, if any.
	nonce, escrow string
}

// trade is one buyer, with a wallet of its own, from its first request to its last.
type trade struct {
	*round
	account
	luck  *rand.Rand
	buyer party.Party
	// seller is set for a purchase.
	seller party.Seller
}

func (r *round) newTrade(kind tradeKind) *trade {
	buyer := party.New()
	d := &trade{round: r, account: account{kind: kind, payer: buyer.Address}, luck: rand.New(rand.NewPCG(r.luck.Uint64(), 0)), buyer: buyer}
	if kind == chequePurchase || kind == escrowedPurchase {
		d.seller = r.client(r.t.Context()).Publish(party.New(), func(o *pb.PublishOfferingRequest) { o.PriceAmount = fmt.Sprint(tradeAmount) })
	}
	return d
}

func (d *trade) run(ctx context.Context) error {
	d.wait(ctx, d.luck.IntN(4))
	if d.seller.Offering != nil {
		return d.purchase(ctx)
	}
	if err := d.post(ctx); err != nil || d.kind == feeOnly {
		return err
	}
	for range maxWorkers {
		if ended, err := d.hire(ctx); ended || err != nil {
			return err
		}
	}
	return nil
}

func (d *trade) post(ctx context.Context) error {
	req := party.GigRequest(d.payer, func(g *pb.TaskDelegation) {
		if g.TtlMinutes = 120; d.kind != feeOnly {
			g.RewardAmount, g.Escrow, g.MaxAttempts = new(fmt.Sprint(tradeAmount)), new(d.kind.escrowed()), new(int32(maxWorkers))
		}
		if d.revisions {
			g.MaxRevisions = new(int32(1))
		}
	})
	posted, err := pay(ctx, d, feeOnly, false, func(payment *pb.PaymentPayload) (*pb.CreateGigResponse, error) {
		paid := proto.CloneOf(req)
		paid.Payment = payment
		return d.client(ctx).CreateGig(ctx, paid)
	})
	d.gig, d.account.fee = posted.GetGig().GetGigId(), d.round.fee
	d.buyer = d.buyer.In(d.gig, posted.GetTunnelGrant())
	return err
}

// hire sees one claim through, and reports whether the gig needs no other.
func (d *trade) hire(ctx context.Context) (ended bool, err error) {
	worker, err := d.claim(ctx)
	if err != nil {
		return true, err
	}
	_, err = pay(ctx, d, d.kind, d.luck.IntN(6) == 0, func(payment *pb.PaymentPayload) (*pb.AuthorizeRewardResponse, error) {
		return d.client(ctx).TryAuthorize(d.buyer, payment)
	})
	switch {
	case errors.Is(err, errGaveUp):
		// A conflict means that the funding came first, and the claim goes on.
		if err := d.act(ctx, d.buyer, pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION); !isConflict(err) {
			d.tally.add("claims: cancelled while being funded")
			return true, err
		}
	case isConflict(err) && d.kind.escrowed() && d.timers:
		d.tally.add("claims: never funded")
		return false, nil
	case err != nil:
		return true, err
	}

	roll := d.luck.IntN(10)
	switch {
	case roll < 2:
		d.tally.add("claims: abandoned")
		return false, d.leave(ctx, worker, pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT)
	case roll == 2 && d.timers:
		d.tally.add("claims: left to expire")
		return true, nil
	}
	if err := d.act(ctx, worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY); err != nil {
		return true, err
	}
	if d.revisions && roll >= 7 {
		if err := d.revise(ctx, worker); err != nil {
			return true, err
		}
	}
	if roll == 3 && d.timers {
		d.tally.add("claims: disputed")
		d.buyer.Complaint = new("The sum is wrong.")
		return true, d.act(ctx, d.buyer, pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE)
	}
	d.tally.add("claims: accepted")
	d.accepted = true
	return true, d.act(ctx, d.buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
}

// revise sends the delivery back, and leaves time for a restart before the next one.
func (d *trade) revise(ctx context.Context, worker party.Party) error {
	d.tally.add("claims: revised")
	c, back := d.client(ctx), d.buyer.Action(pb.MessageType_MESSAGE_TYPE_TASK_REVISION)
	back.Payload.Reason = new("Once more.")
	err := persist(ctx, "asking for a revision", func() error {
		_, err := c.ActOnGig(c.WithGrant(d.buyer), back)
		return err
	})
	if err != nil {
		return err
	}
	d.wait(ctx, 1)
	return d.act(ctx, worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
}

func isConflict(err error) bool {
	return err != nil && fault.From(err).HTTPStatus() == http.StatusConflict
}

func (d *trade) purchase(ctx context.Context) error {
	req := d.seller.Purchase("1")
	req.MessageId, req.Escrow, req.Queue = uuid.NewString(), new(d.kind.escrowed()), true
	bought, err := pay(ctx, d, d.kind, d.timers && d.luck.IntN(8) == 0, func(payment *pb.PaymentPayload) (*pb.BuyOfferingResponse, error) {
		paid := proto.CloneOf(req)
		paid.Payment = payment
		return d.client(ctx).BuyOffering(ctx, paid)
	})
	if errors.Is(err, errGaveUp) {
		d.tally.add("purchases: left while being funded")
		return nil
	} else if err != nil {
		return err
	}
	d.gig = bought.GetGig().GetGigId()
	worker, err := d.take(ctx)
	if err != nil {
		return err
	}
	if d.luck.IntN(5) == 0 {
		d.tally.add("purchases: declined")
		return d.leave(ctx, worker, pb.MessageType_MESSAGE_TYPE_TASK_DECLINE)
	}
	d.tally.add("purchases: delivered")
	d.accepted = true
	return d.act(ctx, worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
}

func (d *trade) claim(ctx context.Context) (party.Party, error) {
	worker := party.New()
	d.workers = append(d.workers, worker.Address)
	c, req := d.client(ctx), party.ClaimRequest(d.gig, worker.Address)
	req.Payload.Supports = []string{"revisions"}
	var claimed *pb.ClaimGigResponse
	err := persist(ctx, "claiming", func() (err error) {
		claimed, err = c.ClaimGig(ctx, req)
		return err
	})
	worker.Result = new("5")
	return worker.In(d.gig, claimed.GetTunnelGrant()), err
}

// take is claim for the seller of a purchase.
func (d *trade) take(ctx context.Context) (party.Party, error) {
	worker := d.seller.Party
	d.workers = append(d.workers, worker.Address)
	c := d.client(ctx)
	req := &pb.ClaimNextGigRequest{MessageId: uuid.NewString(), Sender: worker.Address, OfferingIds: []string{d.seller.Offering.GetOfferingId()}}
	var claimed *pb.ClaimNextGigResponse
	err := persist(ctx, "taking the purchase", func() (err error) {
		claimed, err = c.ClaimNextGig(c.WithToken(worker), req)
		return err
	})
	if err == nil && claimed.GetGigId() != d.gig {
		err = fmt.Errorf("the seller was given %q", claimed.GetGigId())
	}
	worker.Result = new("5")
	return worker.In(d.gig, claimed.GetTunnelGrant()), err
}

func (d *trade) act(ctx context.Context, by party.Party, action pb.MessageType) error {
	c, req := d.client(ctx), by.Action(action)
	return persist(ctx, action.String(), func() error {
		_, err := c.ActOnGig(c.WithGrant(by), req)
		return err
	})
}

// leave is act for an action that ends the worker's grant, which its repeat then lacks.
func (d *trade) leave(ctx context.Context, worker party.Party, action pb.MessageType) error {
	if err := d.act(ctx, worker, action); !fault.Is(err, pb.ErrorReason_ERROR_REASON_GRANT_INVALID) {
		return err
	}
	return nil
}
