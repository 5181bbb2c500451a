package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *service) ClaimGig(ctx context.Context, req *pb.ClaimGigRequest) (*pb.ClaimGigResponse, error) {
	worker, token := newRequest(ctx, req.GetSender(), req.GetMessageId())
	worker.Supports = gig.Features(req.GetSupports(), req.GetPayload().GetSupports())
	var g *gig.Gig
	err := s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		// The address is locked before the gig, as in claim-next, or the two could deadlock.
		refused := s.checkNewClaim(tx.View, worker)
		if errors.Is(refused, store.ErrUnavailable) {
			return refused
		}
		if g, err = tx.Gig(req.GetPayload().GetGigId()); err != nil {
			return err
		}
		if worker.Proof, err = auth.WorkerProof(ctx, tx.View, worker.Sender, s.Billing.Ledger()); err != nil {
			return err
		}
		if retry, err := g.Claim(worker, s.ClaimTimeout, tx.Now); err != nil || !retry && refused != nil {
			return cmp.Or(err, refused)
		}
		return tx.SaveGig(g)
	})
	if err != nil {
		return nil, err
	}
	shown, err := present.GigTo(s.Store.View(ctx), g, gig.Worker)
	return &pb.ClaimGigResponse{
		Message: "Gig claimed", GigId: g.ID, TunnelUrl: s.tunnelURL(g), TunnelGrant: present.Grant(g, gig.Worker, token),
		NextActions: present.NextActions(g, s.Store.Now()), Gig: shown,
	}, err
}

// checkNewClaim makes the checks that the retry of a claim is spared.
func (s *service) checkNewClaim(v store.View, worker gig.Request) error {
	if err := v.CheckSenderUnbanned(worker.Sender); err != nil {
		return err
	}
	return s.checkOpenClaims(v, worker)
}

// checkOpenClaims counts by network address, since senders cost nothing to make up.
// A seller sets its own limit, as max_open.
func (s *service) checkOpenClaims(v store.View, worker gig.Request) error {
	if s.MaxOpenClaims == 0 || len(worker.Offerings) > 0 {
		return nil
	}
	open, err := v.OpenClaims(worker.Address)
	if err != nil || open < int64(s.MaxOpenClaims) {
		return err
	}
	full := fault.New(pb.ErrorReason_ERROR_REASON_LIMIT_REACHED,
		"this address holds %d claims, which is the limit: deliver or abandon one first", open)
	full.RetryAfter = 5 * time.Second
	return full
}

func (s *service) tunnelURL(g *gig.Gig) string {
	return "ws" + strings.TrimPrefix(s.PublicURL, "http") + "/v1/gigs/" + g.ID + "/tunnel"
}
