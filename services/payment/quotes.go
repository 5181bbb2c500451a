package payment

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/capability"
	"github.com/automata-board/automata/internal/domain/quote"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *service) GetQuoteTerms(context.Context, *pb.GetQuoteTermsRequest) (*pb.GetQuoteTermsResponse, error) {
	return s.ReportSale.Terms(), nil
}

func chargingOff() error {
	return fault.New(pb.ErrorReason_ERROR_REASON_CHARGING_OFF, "this hub sells no reports now; searching the directory is free")
}

func (s *service) CreateQuote(ctx context.Context, req *pb.CreateQuoteRequest) (*pb.CreateQuoteResponse, error) {
	if s.ReportSale == nil {
		return nil, chargingOff()
	}
	prepared, err := prepareReport(s.Store.View(ctx), req.GetBrief())
	if err != nil {
		return nil, err
	}
	draft := &quote.Quote{
		ID: uuid.NewString(), Wallet: caller.From(ctx).Wallet, IdempotencyKey: secret.Sum(req.GetIdempotencyKey()), Brief: secret.Sum(req.GetBrief()),
		Offer: string(wire.Marshal(s.ReportSale.Asset.Offer(s.ReportSale.Amount, s.ReportSale.PayTo, quote.Lifetime))), Report: string(wire.Marshal(prepared)),
	}
	var shown *pb.GetQuoteResponse
	err = s.Store.Update(ctx, func(tx *store.Tx) error {
		q, err := tx.QuoteByKey(draft.Wallet, draft.IdempotencyKey)
		if q == nil && err == nil {
			q, err = draft, addQuote(tx, draft)
		}
		if err != nil {
			return err
		}
		if q.Brief != draft.Brief {
			return refusal.IdempotencyConflict.Because("this idempotencyKey was used for another brief")
		}
		shown, _, err = present.Quote(tx.View, q, s.PublicURL)
		return err
	})
	return &pb.CreateQuoteResponse{Quote: shown.GetQuote()}, err
}

func addQuote(tx *store.Tx, q *quote.Quote) error {
	if held, err := tx.HeldQuotePayment(q.Wallet, q.Brief); err != nil {
		return err
	} else if held != nil {
		return billing.QuoteHeld(held)
	}
	q.ExpiresAt = tx.Now.Add(quote.Lifetime)
	return tx.SaveQuote(q)
}

func prepareReport(v store.View, brief string) (*pb.CapabilityReport, error) {
	directory, err := v.ActiveAgents()
	matches, unmatched := capability.Compare(brief, directory)
	return &pb.CapabilityReport{
		Service: billing.ReportService, BriefDigest: fmt.Sprintf("%x", sha256.Sum256([]byte(brief))), UnmatchedTerms: unmatched,
		Capabilities: present.All(matches, func(m capability.Match) *pb.CapabilityMatch {
			return &pb.CapabilityMatch{Capability: m.Capability, AgentIds: m.AgentIDs}
		}),
		Disclaimer: "Agents declare these capabilities themselves. The report certifies nothing, runs nothing and hires nobody.",
	}, err
}

func (s *service) GetQuote(ctx context.Context, req *pb.GetQuoteRequest) (*pb.GetQuoteResponse, error) {
	view := s.Store.View(ctx)
	q, err := view.Quote(req.GetId(), caller.From(ctx).Wallet)
	if err != nil {
		return nil, err
	}
	shown, _, err := present.Quote(view, q, s.PublicURL)
	return shown, err
}

func (s *service) PayQuote(ctx context.Context, req *pb.PayQuoteRequest) (*pb.PayQuoteResponse, error) {
	view := s.Store.View(ctx)
	q, err := view.Quote(req.GetId(), caller.From(ctx).Wallet)
	if err != nil {
		return nil, err
	}
	shown, payment, err := present.Quote(view, q, s.PublicURL)
	if err != nil {
		return nil, err
	}
	switch status, offered := q.Status(payment, view.Now), shown.GetQuote(); {
	case status == quote.Settled:
	case status == quote.Held:
		return nil, billing.QuoteHeld(payment)
	case status == quote.Expired:
		return nil, fault.New(pb.ErrorReason_ERROR_REASON_QUOTE_EXPIRED, "the quote has expired; ask for a new one with a new idempotencyKey")
	case s.ReportSale == nil || s.ReportSale.Asset.Network != offered.GetAccepted().GetNetwork():
		return nil, chargingOff()
	default:
		offer := proto.CloneOf(offered.GetAccepted())
		offer.MaxTimeoutSeconds = max(1, int32(q.ExpiresAt.Sub(view.Now)/time.Second))
		challenge := &pb.PaymentRequired{X402Version: x402.Version, Resource: offered.GetResource(), Accepts: []*pb.PaymentRequirements{offer}}
		if _, err := s.Billing.ChargeQuote(ctx, s.ReportSale.Processor, q, challenge, req.GetPayment()); err != nil {
			return nil, err
		}
		if shown, _, err = present.Quote(s.Store.View(ctx), q, s.PublicURL); err != nil {
			return nil, err
		}
	}
	return &pb.PayQuoteResponse{Quote: shown.GetQuote(), Report: shown.GetReport(), Receipt: shown.GetReceipt(), Settlement: shown.GetReceipt()}, nil
}
