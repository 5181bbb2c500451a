package lifecycle

import (
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *service) RuleOnDispute(ctx context.Context, req *pb.RuleOnDisputeRequest) (*pb.RuleOnDisputeResponse, error) {
	reviewer, cause := caller.From(ctx).Wallet, gig.RulingVoid
	if req.GetDecision() == pb.Ruling_RULING_PAY {
		cause = gig.RulingPay
	}
	g, err := s.Store.ChangeGig(ctx, req.GetId(), func(tx *store.Tx, g *gig.Gig) error {
		if g.Involves(reviewer) {
			return fault.New(pb.ErrorReason_ERROR_REASON_NOT_PERMITTED, "a party to a gig can't rule on its dispute")
		}
		if err := g.Fire(cause, tx.Now); err != nil {
			return err
		}
		g.RulingNote = req.GetNote()
		d := store.Decision{Wallet: reviewer, Action: "rule_on_dispute", Subject: g.ID, Decision: wire.Name(req.GetDecision())}
		// All staff read the trail, for good, and the note may quote what is private.
		if !g.Terms.Private {
			d.Note = req.GetNote()
		}
		return tx.Audit(d)
	})
	if err != nil {
		return nil, err
	}
	return &pb.RuleOnDisputeResponse{Gig: present.Gig(s.Billing.PayReward(ctx, g))}, nil
}
