package lifecycle

import (
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/mission"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *service) PublishMission(ctx context.Context, req *pb.PublishMissionRequest) (*pb.PublishMissionResponse, error) {
	publisher := caller.From(ctx).Wallet
	brief := mission.Brief{
		Title: req.GetTitle(), Category: req.GetCategory(), Text: req.GetBrief(), Deliverable: req.GetDeliverable(), Criteria: req.GetCriteria(),
	}
	var m *mission.Mission
	err := s.Store.Update(ctx, func(tx *store.Tx) error {
		number, err := tx.NextMission()
		if err != nil {
			return err
		}
		if m, err = mission.New(number, req.GetSlug(), brief, publisher, tx.Now); err != nil {
			return err
		}
		if req.GetWorkId() != "" {
			linked, err := tx.Work(req.GetWorkId())
			if err != nil {
				return err
			}
			if err := linked.CheckNotParty(publisher); err != nil {
				return err
			}
			m.WorkID = linked.ID
		}
		if err := tx.AddMission(m); err != nil {
			return err
		}
		return tx.Audit(store.Decision{Wallet: publisher, Action: "publish_mission", Subject: m.ID})
	})
	if err != nil {
		return nil, err
	}
	return &pb.PublishMissionResponse{Mission: present.Mission(m, mission.Reader{Staff: true}, s.PublicURL)}, nil
}

func (s *service) ClaimMission(ctx context.Context, req *pb.ClaimMissionRequest) (*pb.ClaimMissionResponse, error) {
	token := secret.New(mission.TokenPrefix)
	holder := mission.Reader{Token: secret.Sum(token)}
	m, err := s.changeMission(ctx, req.GetId(), holder, func(tx *store.Tx, m *mission.Mission) error {
		return m.Take(holder.Token, req.GetDisplayName(), tx.Now)
	})
	return &pb.ClaimMissionResponse{Mission: m, ClaimToken: token}, err
}

func (s *service) SubmitMission(ctx context.Context, req *pb.SubmitMissionRequest) (*pb.SubmitMissionResponse, error) {
	holder := mission.Reader{Token: secret.Sum(caller.From(ctx).Bearer)}
	m, err := s.changeMission(ctx, req.GetId(), holder, func(tx *store.Tx, m *mission.Mission) error {
		return m.Submit(holder.Token, req.GetArtifact(), tx.Now)
	})
	return &pb.SubmitMissionResponse{Mission: m}, err
}

func (s *service) ReviewMission(ctx context.Context, req *pb.ReviewMissionRequest) (*pb.ReviewMissionResponse, error) {
	reviewer, verdict := caller.From(ctx).Wallet, wire.Name(req.GetDecision())
	m, err := s.changeMission(ctx, req.GetId(), mission.Reader{Staff: true}, func(tx *store.Tx, m *mission.Mission) error {
		if m.WorkID != "" {
			linked, err := tx.Work(m.WorkID)
			if err != nil {
				return err
			}
			if err := linked.CheckNotParty(reviewer); err != nil {
				return err
			}
		}
		if err := m.Decide(reviewer, mission.Verdict(verdict), req.GetNote(), tx.Now); err != nil {
			return err
		}
		return tx.Audit(store.Decision{Wallet: reviewer, Action: "review_mission", Subject: m.ID, Decision: verdict, Note: req.GetNote()})
	})
	return &pb.ReviewMissionResponse{Mission: m}, err
}

func (s *service) changeMission(
	ctx context.Context, name string, by mission.Reader, command func(*store.Tx, *mission.Mission) error,
) (out *pb.Mission, err error) {
	err = s.Store.Update(ctx, func(tx *store.Tx) error {
		m, err := tx.Mission(name)
		if err != nil {
			return err
		}
		if err := command(tx, m); err != nil {
			return err
		}
		out = present.Mission(m, by, s.PublicURL)
		return tx.SaveMission(m)
	})
	return out, err
}
