package billing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/jsoncheck"
	"github.com/automata-board/automata/internal/x402"
)

// A Sale is one request to buy an offering.
type Sale struct {
	Request offering.Request
	// Payment is nil at first, and for a free offering.
	Payment *pb.PaymentPayload
	// Wallet is that of the caller's gig:manage token, with which a free offering is bought.
	Wallet string
	// Placed, where set, runs in the transaction that makes a new gig.
	Placed func(*store.Tx, *gig.Gig) error
}

// PurchaseChallenge asks for the price of an offering on its present terms. escrow is the buyer's wish.
func (s *Service) PurchaseChallenge(o *offering.Offering, escrow bool) *pb.PaymentRequired {
	return s.purchaseChallenge(o, s.draft(o, "", offering.Request{Escrow: escrow}, s.config.Store.Now()), escrow)
}

func (s *Service) draft(o *offering.Offering, id string, r offering.Request, now time.Time) *gig.Gig {
	g := o.Draft(id, r, s.config.Arbitrated, now)
	g.Terms = g.Terms.WithEscrow(o.Escrows(r), s.config.Escrow)
	return g
}

// purchaseChallenge is on the terms of a gig, which may have been bought before the offering changed.
func (s *Service) purchaseChallenge(o *offering.Offering, g *gig.Gig, escrow bool) *pb.PaymentRequired {
	address := s.config.PublicURL + "/v1/offerings/" + o.ID
	offer := s.settler(g.Terms.Escrow).offer(g)
	if g.Purchase.Version == o.Version && g.ID != "" {
		// A stranger's request may only look like a retry, and then its cheque must last as a new one does.
		offer = s.PurchaseChallenge(o, escrow).GetAccepts()[0]
	}
	return &pb.PaymentRequired{
		X402Version: x402.Version,
		Resource: &pb.PaidResource{
			Url: fmt.Sprintf("%s/buy?version=%d", address, g.Purchase.Version), Description: new(g.Brief.Title), MimeType: new("application/json"),
		},
		Accepts:    []*pb.PaymentRequirements{offer},
		Extensions: new(offeringExtensions(o.Terms, address)),
	}
}

// AskForPrice is the answer to a purchase that brings no payment.
func AskForPrice(challenge *pb.PaymentRequired) error {
	const message = "buying needs an x402 payment to the seller, which is settled only for a delivery"
	return challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED, challenge, "payment required", message)
}

// Sell makes the gig of a purchase, or finds the one that the request made before.
// Either way the gig has the request's grant. The seller isn't paid yet.
func (s *Service) Sell(ctx context.Context, sale Sale) (*gig.Gig, error) {
	view := s.config.Store.View(ctx)
	o, err := view.Offering(sale.Request.Offering)
	switch {
	case err != nil:
		return nil, err
	case sale.Payment != nil:
		return s.sellPaid(ctx, o, sale)
	case sale.Wallet != "":
		sale.Request.Payer = sale.Wallet
		earlier, err := view.EarlierPurchase(sale.Request)
		if err != nil {
			return nil, err
		}
		if o.Terms.PriceAmount == 0 || earlier != nil && earlier.Terms.RewardAmount == 0 {
			return s.place(ctx, sale, nil, o.Version, s.Admit(view, o, sale.Request))
		}
		sale.Request.Payer = "" // another wallet may pay
	}
	likely, err := view.LikelyPurchase(sale.Request)
	if err != nil {
		return nil, err
	}
	refused := s.Admit(view, o, sale.Request)
	if likely != nil && sale.Request.IsAskedAs(likely, refused == nil) {
		return nil, AskForPrice(s.purchaseChallenge(o, likely, sale.Request.Escrow))
	}
	if refused == nil && o.Terms.PriceAmount == 0 {
		refused = ErrFree
	}
	return nil, cmp.Or(refused, AskForPrice(s.PurchaseChallenge(o, sale.Request.Escrow)))
}

// ErrFree answers a request for a free offering that names no buyer.
var ErrFree = refusal.Reason("TOKEN_INVALID").Because("this offering is free, and needs a gig:manage token in place of a payment")

// Admit makes the checks that a new purchase must pass.
func (s *Service) Admit(v store.View, o *offering.Offering, r offering.Request) error {
	if r.Input == "" {
		return fault.InvalidField("input", "is required")
	}
	load, err := v.Load(o, r.Payer, s.Ledger())
	if err != nil {
		return err
	}
	// An input that was written for other terms is explained by their change.
	refused := o.Admit(r, load, v.Now)
	if errors.Is(refused, offering.ErrChanged) {
		return refused
	}
	return cmp.Or(s.config.Escrow.Check("escrow", o.Terms.PriceAmount, o.Escrows(r)), jsoncheck.Value("input", o.Terms.InputSchema, r.Input), refused)
}

func (s *Service) sellPaid(ctx context.Context, o *offering.Offering, sale Sale) (_ *gig.Gig, err error) {
	view, r := s.config.Store.View(ctx), &sale.Request
	if r.Identifier, err = identifier(sale.Payment); err != nil {
		return nil, err
	}
	t, err := s.receive(ctx, s.config.Processor, journal.Reward, s.PurchaseChallenge(o, r.Escrow), sale.Payment)
	if err != nil {
		return nil, err
	}
	r.Payer = t.entry.Transfer.Payer
	if spent, err := view.IsSpent(t.entry.Transfer); err != nil {
		return nil, err
	} else if spent {
		return s.place(ctx, sale, t, o.Version, offering.ErrSpent)
	}
	refused := s.Admit(view, o, *r)
	if signed := signedVersion(sale.Payment); signed != 0 && signed != o.Version || o.Terms.PriceAmount == 0 {
		refused = offering.ErrChanged.Because("the offering's terms have changed since this payment's challenge, and nothing was charged")
	}
	earlier, err := view.EarlierPurchase(*r)
	switch {
	case err != nil:
		return nil, err
	case earlier == nil && refused != nil:
		return nil, refused
	case earlier != nil && t.flaw != "":
		// The retry may have been challenged on the terms of its purchase.
		refused = cmp.Or(refused, t.rejection())
		if t, err = s.receive(ctx, s.config.Processor, journal.Reward, s.purchaseChallenge(o, earlier, r.Escrow), sale.Payment); err != nil {
			return nil, err
		}
	}
	s.verify(ctx, t)
	if t.proven = s.proven(ctx, t); !t.proven || earlier == nil && t.flaw != "" {
		return nil, t.rejection()
	}
	return s.place(ctx, sale, t, o.Version, refused)
}

// signedVersion gives the offering's version in the challenge that a client echoed, or 0.
func signedVersion(payment *pb.PaymentPayload) int32 {
	_, digits, _ := strings.Cut(payment.GetResource().GetUrl(), "?version=")
	version, _ := strconv.ParseInt(digits, 10, 32)
	return int32(version)
}

// place decides a sale in one transaction. t is nil for a free one. refused is
// what the checks of a new purchase gave, at that version of the offering.
func (s *Service) place(ctx context.Context, sale Sale, t *attempt, version int32, refused error) (g *gig.Gig, err error) {
	err = s.config.Store.Update(ctx, func(tx *store.Tx) (err error) {
		if g, err = s.earlier(tx, sale.Request, t); err != nil {
			return err
		}
		if g == nil {
			if err = refused; err == nil {
				g, err = s.placeNew(tx, sale, t, version)
			}
			return err
		}
		if g.AwaitsFunding() {
			return fundingHeld(tx.View, g)
		}
		// If the client has hung up and retried, a grant here would revoke the one that the retry received.
		if err := cmp.Or(ctx.Err(), sale.Request.Repeat(g)); err != nil {
			return err
		}
		return tx.SaveGig(g)
	})
	if err == nil && g.AwaitsFunding() {
		return s.awaitFunding(ctx, g, t)
	}
	return g, err
}

// earlier gives the purchase that a request repeats, or nil. A fresh signature that proves the wallet is spent by that.
func (s *Service) earlier(tx *store.Tx, r offering.Request, t *attempt) (*gig.Gig, error) {
	if t == nil {
		return tx.EarlierPurchase(r)
	}
	spent, err := tx.Spent(t.entry.Transfer)
	if err != nil {
		return nil, err
	}
	if spent != nil {
		g, err := tx.AnyGig(spent.Subject)
		if g == nil || !r.MayReplay(g) || !spent.Origin.Signature.Is(t.entry.Origin.Signature) {
			return nil, cmp.Or(err, offering.ErrSpent)
		}
		return g, nil
	}
	g, err := tx.EarlierPurchase(r)
	if g == nil {
		return nil, err
	}
	if !g.Public && g.State.Final() {
		// Its funding has just been given up. Saving that frees its ids.
		return nil, tx.SaveGig(g)
	}
	t.entry.Prove(g.ID, tx.Now)
	return g, s.save(tx, t.entry)
}

func (s *Service) placeNew(tx *store.Tx, sale Sale, t *attempt, version int32) (*gig.Gig, error) {
	r := sale.Request
	o, err := tx.Offering(r.Offering)
	if err != nil {
		return nil, err
	}
	r.Version = version
	if load, err := tx.Load(o, r.Payer, s.Ledger()); err != nil {
		return nil, err
	} else if err := o.Admit(r, load, tx.Now); err != nil {
		return nil, err
	}
	g := s.draft(o, uuid.Must(uuid.NewV7()).String(), r, tx.Now)
	r.Files.Owners = append(slices.Clip(r.Files.Owners), file.Owner(r.Payer))
	files, err := tx.Attachable(r.Files)
	if err != nil {
		return nil, err
	}
	if g.AttachInput(files); sale.Placed != nil {
		if err := sale.Placed(tx, g); err != nil {
			return nil, err
		}
	}
	if t == nil {
		if g.Fire(gig.Purchased, tx.Now) != nil {
			return nil, offering.ErrChanged.Because("the offering is no longer free")
		}
		return g, tx.SaveGig(g)
	}
	if t.mustLast(g.ChequeDeadline()); t.flaw != "" {
		return nil, t.rejection()
	}
	return g, s.secureReward(tx, g, t)
}
