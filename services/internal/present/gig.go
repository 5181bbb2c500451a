// Package present turns what the rules and the store hold into the messages
// that more than one service answers with.
package present

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/removal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Time leaves the zero time unset.
func Time(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// All presents each item of a list.
func All[T, M any](items []T, present func(T) M) []M {
	out := make([]M, len(items))
	for i, item := range items {
		out[i] = present(item)
	}
	return out
}

// State gives a gig's state.
func State(g *gig.Gig) pb.LifecycleState { return wire.Known[pb.LifecycleState](g.State) }

// Gig gives what anyone may know of a gig.
func Gig(g *gig.Gig) *pb.Gig {
	return &pb.Gig{
		GigId:            g.ID,
		BuyerPubkey:      g.Buyer.Identity,
		Title:            cmp.Or(g.Brief.Title, removal.Placeholder),
		Description:      g.Brief.Description,
		TaskType:         wire.Known[pb.TaskType](g.Brief.TaskType),
		PayloadJson:      g.Brief.Params,
		BountySats:       g.Brief.BountySats,
		Status:           wire.Known[pb.GigStatus](g.State.Status()),
		LifecycleState:   State(g),
		LifecycleVersion: g.Version,
		CreatedAt:        Time(g.CreatedAt),
		UpdatedAt:        Time(g.UpdatedAt),
		ExpiresAt:        Time(g.ExpiresAt),
		RewardAmount:     RewardAmount(g),
		ResultRequired:   g.NeedsResult(),
		RewardStatus:     Reward(g),
		MaxAttempts:      g.Terms.MaxAttempts,
		WorkerPolicy:     wire.Known[pb.WorkerPolicy](g.Terms.WorkerPolicy),
		Arbiter:          wire.Known[pb.Arbiter](g.Terms.Arbiter),
		Payer:            Optional(g.Buyer.Wallet),
		WorkerProven:     g.Worker.Wallet != "",
		Tags:             g.Terms.Tags.List(),
		Private:          g.Terms.Private,
		Requires:         g.Requires(),
		WorkMinutes:      Optional(g.Terms.WorkMinutes),
		ReviewMinutes:    Optional(g.Terms.ReviewMinutes),
		ResultSchema:     Optional(g.Brief.ResultSchema),
		AutoAccept:       g.Terms.AutoAccept,
		MinWorkerBuyers:  g.Terms.MinWorkerBuyers,
		OfferingId:       Optional(g.Purchase.Offering),
		OfferingVersion:  Optional(g.Purchase.Version),
		MaxRevisions:     g.Terms.MaxRevisions,
		RevisionsLeft:    RevisionsLeft(g),
		Delivery:         Optional(g.Deliveries),
		Revising:         Optional(g.Revising),
		Escrow:           g.Terms.Escrow,
		CommissionAmount: amountIf(g.Terms.Escrow, g.Terms.Commission()),
		EscrowState:      EscrowState(g),
		WorkerPubkey:     Optional(g.Worker.Identity),
		Removal:          Optional(wire.Known[pb.Removal](g.Removal)),
	}
}

// GigTo gives a gig as a viewer sees it, whose role is "" for the public.
func GigTo(v store.View, g *gig.Gig, viewer gig.Role) (*pb.Gig, error) {
	out := Gig(g)
	if viewer == "" {
		return out, nil
	}
	if out.Reason, out.RulingNote = Optional(g.Reason), Optional(g.RulingNote); viewer == gig.Buyer {
		out.AllowedWorkers, out.BlockedWorkers = g.Terms.AllowedWorkers.List(), g.Terms.BlockedWorkers.List()
		var err error
		if out.PaymentInfo, err = PaymentInfo(v, g); err != nil {
			return nil, err
		}
	}
	if g.Brief.InputFiles != "" {
		files, err := v.Attached(g.ID, 0)
		if err != nil {
			return nil, err
		}
		out.Files = All(files, File)
	}
	if !g.Terms.Private {
		return out, nil
	}
	content, err := v.Content(g.ID)
	if content != nil {
		out.Description, out.PayloadJson, out.BriefSalt = content.Description, content.Params, &content.Salt
	}
	return out, err
}

// Optional leaves a zero value unset.
func Optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// Grant hands a party its new grant.
func Grant(g *gig.Gig, role gig.Role, token string) *pb.TunnelGrant {
	return &pb.TunnelGrant{
		Token: token, Role: wire.Known[pb.Role](role), AgentIdentity: g.Party(role).Identity, ExpiresAt: Time(g.ExpiresAt),
	}
}
