package registry

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/jsoncheck"
	"github.com/automata-board/automata/services/internal/present"
)

// offerings answers for the services that are for sale. Buying one makes a gig, which is the lifecycle's job.
type offerings struct{ *Config }

func (s *offerings) PublishOffering(ctx context.Context, req *pb.PublishOfferingRequest) (*pb.PublishOfferingResponse, error) {
	t := offering.Terms{
		Title: req.GetTitle(), Description: req.GetDescription(), Tags: gig.SetOf(req.GetTags(), strings.ToLower),
		PriceAmount: money.AmountOf(req.GetPriceAmount()), WorkMinutes: req.GetWorkMinutes(), ReviewMinutes: req.GetReviewMinutes(),
		MaxOpen: req.GetMaxOpen(), AutoAccept: req.AutoAccept == nil || req.GetAutoAccept(), AgentID: strings.ToLower(req.GetAgentId()),
		MaxRevisions: req.GetMaxRevisions(), Escrow: req.GetEscrow(), InputSchema: req.GetInputSchema(), ResultSchema: req.GetResultSchema(),
		ExampleInput: req.GetExample().GetInput(), ExampleResult: req.GetExample().GetResult(),
	}
	seller, name := caller.From(ctx).Wallet, strings.ToLower(req.GetName())
	warnings, err := fault.Warnings(req.GetStrict(), req)
	if err := cmp.Or(err, s.checkTerms(s.Store.View(ctx), seller, t)); err != nil {
		return nil, err
	}
	var o *offering.Offering
	err = s.Store.Update(ctx, func(tx *store.Tx) error {
		old, listed, err := tx.OfferingByName(seller, name)
		if err != nil {
			return err
		}
		o = cmp.Or(old, &offering.Offering{ID: uuid.NewString(), Seller: seller, Name: name})
		if err := o.CheckVersion(req.GetReplacesVersion()); err != nil {
			return err
		}
		if err := o.Publish(t, int(listed), tx.Now); err != nil {
			return err
		}
		return tx.SaveOffering(o)
	})
	shown, err := s.whole(ctx, o, err)
	return &pb.PublishOfferingResponse{Offering: shown, Warnings: warnings}, err
}

func (s *offerings) checkTerms(v store.View, seller string, t offering.Terms) error {
	err := cmp.Or(s.CheckPrice("price_amount", t.PriceAmount), s.Escrow.Check("escrow", t.PriceAmount, t.Escrow),
		jsoncheck.Schema("input_schema", t.InputSchema), jsoncheck.Schema("result_schema", t.ResultSchema))
	if err == nil && t.ExampleInput != "" {
		err = cmp.Or(jsoncheck.Value("example.input", t.InputSchema, t.ExampleInput), jsoncheck.Value("example.result", t.ResultSchema, t.ExampleResult))
	}
	if err != nil || t.AgentID == "" {
		return err
	}
	a, err := v.Agent(t.AgentID)
	if errors.Is(err, agent.ErrNotFound) || err == nil && (a.Owner != seller || a.Status != agent.Active) {
		return refusal.Invalid("agent_id", "must be an active agent of this wallet")
	}
	return err
}

// whole presents an offering with its schemas and example, unless getting it gave an error.
func (s *offerings) whole(ctx context.Context, o *offering.Offering, err error) (*pb.Offering, error) {
	if err != nil {
		return nil, err
	}
	return s.wholeOffering(s.Store.View(ctx), o)
}

func (c *Config) wholeOffering(v store.View, o *offering.Offering) (*pb.Offering, error) {
	listed, err := present.Offerings(v, c.PublicURL, c.Ledger, c.Escrow, o)
	shown, t := listed[0], o.Terms
	if shown.InputSchema, shown.ResultSchema = present.Optional(t.InputSchema), present.Optional(t.ResultSchema); t.ExampleInput != "" {
		shown.Example = &pb.OfferingExample{Input: t.ExampleInput, Result: t.ExampleResult}
	}
	return shown, err
}

// change applies a seller's command to its offering.
func (s *offerings) change(ctx context.Context, id string, command func(*store.Tx, *offering.Offering) error) (*pb.Offering, error) {
	var o *offering.Offering
	err := s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		if o, err = tx.Offering(id); err != nil {
			return err
		}
		if err := o.CheckSeller(caller.From(ctx).Wallet); err != nil {
			return err
		}
		if err := command(tx, o); err != nil {
			return err
		}
		return tx.SaveOffering(o)
	})
	return s.whole(ctx, o, err)
}

func setStatus(to offering.Status) func(*store.Tx, *offering.Offering) error {
	return func(tx *store.Tx, o *offering.Offering) error { return o.SetStatus(to, tx.Now) }
}

func (s *offerings) PauseOffering(ctx context.Context, req *pb.PauseOfferingRequest) (*pb.PauseOfferingResponse, error) {
	shown, err := s.change(ctx, req.GetId(), setStatus(offering.Paused))
	return &pb.PauseOfferingResponse{Offering: shown}, err
}

func (s *offerings) ResumeOffering(ctx context.Context, req *pb.ResumeOfferingRequest) (*pb.ResumeOfferingResponse, error) {
	shown, err := s.change(ctx, req.GetId(), setStatus(offering.Active))
	return &pb.ResumeOfferingResponse{Offering: shown}, err
}

func (s *offerings) RemoveOffering(ctx context.Context, req *pb.RemoveOfferingRequest) (*pb.RemoveOfferingResponse, error) {
	shown, err := s.change(ctx, req.GetId(), setStatus(offering.Removed))
	return &pb.RemoveOfferingResponse{Offering: shown}, err
}

func (s *offerings) LeaveOffering(ctx context.Context, req *pb.LeaveOfferingRequest) (*pb.LeaveOfferingResponse, error) {
	shown, err := s.change(ctx, req.GetId(), func(tx *store.Tx, o *offering.Offering) error {
		if !o.Online(tx.Now) {
			return nil
		}
		o.OnlineUntil = tx.Now
		return tx.SetOnline(tx.Now, o.ID)
	})
	return &pb.LeaveOfferingResponse{Offering: shown}, err
}

func (s *offerings) GetOffering(ctx context.Context, req *pb.GetOfferingRequest) (*pb.GetOfferingResponse, error) {
	o, err := s.Store.View(ctx).Offering(req.GetId())
	shown, err := s.whole(ctx, o, err)
	return &pb.GetOfferingResponse{Offering: shown}, err
}

func (s *offerings) SearchOfferings(ctx context.Context, req *pb.SearchOfferingsRequest) (*pb.SearchOfferingsResponse, error) {
	view := s.Store.View(ctx)
	filter := store.OfferingFilter{Words: req.GetQ(), Tag: strings.ToLower(req.GetTag()), Name: strings.ToLower(req.GetName()), Online: req.Online}
	if req.GetMaxPriceAmount() != "" {
		filter.MaxPrice = new(money.AmountOf(req.GetMaxPriceAmount()))
	}
	if seller := strings.TrimSpace(req.GetSeller()); gig.IsAddress(seller) {
		filter.Seller = common.HexToAddress(seller).Hex()
	} else if seller != "" {
		a, err := view.Agent(seller)
		if errors.Is(err, agent.ErrNotFound) || err == nil && (a.Status != agent.Active || a.HubOperated()) {
			return new(pb.SearchOfferingsResponse), nil
		} else if err != nil {
			return nil, err
		}
		filter.Seller, filter.AgentID = a.Owner, a.ID
	}
	found, next, err := view.SearchOfferings(filter, store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	if err != nil {
		return nil, err
	}
	shown, err := present.Offerings(view, s.PublicURL, s.Ledger, s.Escrow, found...)
	return &pb.SearchOfferingsResponse{Offerings: shown, NextPageToken: next}, err
}
