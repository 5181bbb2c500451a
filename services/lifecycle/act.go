package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/jsoncheck"
	"github.com/automata-board/automata/services/internal/present"
)

var causes = map[pb.MessageType]gig.Cause{
	pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY:     gig.Delivery,
	pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE:   gig.Acceptance,
	pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION: gig.Cancellation,
	pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT:  gig.Abandonment,
	pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE:      gig.Dispute,
	pb.MessageType_MESSAGE_TYPE_TASK_DECLINE:      gig.Decline,
	pb.MessageType_MESSAGE_TYPE_TASK_REVISION:     gig.Revision,
}

func (s *service) ActOnGig(ctx context.Context, req *pb.ActOnGigRequest) (*pb.ActOnGigResponse, error) {
	id := strings.ToLower(req.GetId())
	if strings.ToLower(req.GetPayload().GetGigId()) != id {
		return nil, fault.InvalidField("payload.gig_id", "must be the gig that the path names")
	}
	action := gig.Action{
		Credential: auth.Credential(ctx, req.GetSender()),
		Cause:      causes[req.GetType()], MessageID: req.GetMessageId(), Reason: req.GetPayload().GetReason(), Delivery: req.GetPayload().GetDelivery(),
	}
	result := store.Result{Body: req.GetPayload().GetResult()}
	if files := req.GetPayload().GetFiles(); len(files) > 0 {
		if action.Cause != gig.Delivery {
			return nil, fault.InvalidField("payload.files", "go only with a TaskDelivery")
		}
		action.FileIDs, result.Body = files, cmp.Or(result.Body, "null")
	}
	if result.Body != "" && action.Cause == gig.Delivery {
		if err := s.checkResult(ctx, id, &action, &result); err != nil {
			return nil, err
		}
	}
	// A worker sends its result through the tunnel and then posts the delivery,
	// so a quick buyer's acceptance can come first. It waits a little.
	changed, stop := s.Bus.Gigs.Watch(id)
	defer stop()
	patience := time.NewTimer(s.DeliveryWait)
	defer patience.Stop()
	for {
		var duplicate bool
		g, err := s.Store.ChangeGig(ctx, id, func(tx *store.Tx, g *gig.Gig) (err error) {
			if duplicate, err = g.Act(action, tx.Now); err != nil || duplicate {
				return err
			}
			return keepAction(tx, g, action, result)
		})
		if err == nil {
			if !duplicate {
				g = s.Billing.PayReward(ctx, g)
			}
			return &pb.ActOnGigResponse{
				Message: "The gig is " + string(g.State), GigId: g.ID, LifecycleState: present.State(g), LifecycleVersion: g.Version,
				Duplicate: duplicate, Accepted: true, RewardStatus: present.Reward(g), NextActions: present.NextActions(g, s.Store.Now()),
				Delivery: present.Optional(g.Deliveries), EscrowState: present.EscrowState(g),
			}, nil
		}
		if !errors.Is(err, refusal.WrongState) || action.Cause != gig.Acceptance || g.State != gig.InProgress || g.Revising {
			return nil, err
		}
		select {
		case <-changed:
		case <-patience.C:
			return nil, err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// keepAction stores what an action brings beside its transition.
func keepAction(tx *store.Tx, g *gig.Gig, action gig.Action, result store.Result) (err error) {
	switch {
	case action.Cause == gig.Revision:
		return tx.NoteRevision(g, action.Reason)
	case action.ResultDigest == "":
		return nil
	}
	owners := []file.Owner{g.FileOwner(gig.Worker), file.Owner(g.Worker.Wallet)}
	if result.Files, err = tx.Attachable(file.Request{Field: "payload.files", IDs: action.FileIDs, Owners: owners}); err != nil {
		return err
	}
	g.AttachResult(result.Files, result.Salt)
	return tx.AddResult(g, result)
}

// checkResult holds a delivery against the gig's schema, and digests it. That is
// too slow for a transaction, and the terms that it rests on never change.
func (s *service) checkResult(ctx context.Context, id string, action *gig.Action, result *store.Result) error {
	g, err := s.Store.View(ctx).Gig(id)
	if err != nil {
		return err
	}
	if action.ResultDigest = gig.Digest("", result.Body); g.Terms.Private {
		result.Salt = secret.New("")
		action.SaltedResult = gig.Digest(result.Salt, result.Body)
	}
	// A stranger mustn't have the server check a schema.
	if _, err := g.Holder(action.Credential); err != nil {
		return err
	}
	if g.Bought() && !g.State.Final() && g.Worker.Grant.Is(action.Grant) {
		if err := s.Store.SeeSeller(ctx, g.Payee(), g.Purchase.Offering); err != nil {
			return err
		}
	}
	return jsoncheck.Value("payload.result", g.Brief.ResultSchema, result.Body)
}

func (s *service) RevokeGig(ctx context.Context, req *pb.RevokeGigRequest) (*pb.RevokeGigResponse, error) {
	g, err := s.Store.ChangeGig(ctx, req.GetId(), func(tx *store.Tx, g *gig.Gig) error {
		if g.HasParty(caller.From(ctx).Wallet) {
			return refusal.NotPermitted.Because("a party to a gig can't revoke it; another operator must")
		}
		if err := g.Fire(gig.Revocation, tx.Now); err != nil {
			return err
		}
		return tx.Audit(store.Decision{Wallet: caller.From(ctx).Wallet, Action: "revoke_gig", Subject: g.ID, Note: req.GetReason()})
	})
	if err != nil {
		return nil, err
	}
	return &pb.RevokeGigResponse{Gig: present.Gig(g)}, nil
}
