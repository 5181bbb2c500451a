package lifecycle

import (
	"cmp"
	"context"
	"time"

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
	var m *mission.Mission
	err := s.Store.Update(ctx, func(tx *store.Tx) error {
		number, err := tx.NextMission()
		if err != nil {
			return err
		}
		if m, err = mission.New(number, req.GetSlug(), briefOf(req), publisher, tx.Now); err != nil {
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
	return &pb.PublishMissionResponse{Mission: present.Mission(m, caller.From(ctx), "", s.PublicURL)}, nil
}

// briefRequest is what publishing and editing have in common.
type briefRequest interface {
	GetTitle() string
	GetCategory() string
	GetBrief() string
	GetDeliverable() string
	GetCriteria() []string
}

func briefOf(req briefRequest) mission.Brief {
	return mission.Brief{
		Title: req.GetTitle(), Category: req.GetCategory(), Text: req.GetBrief(), Deliverable: req.GetDeliverable(), Criteria: req.GetCriteria(),
	}
}

func (s *service) UpdateMission(ctx context.Context, req *pb.UpdateMissionRequest) (*pb.UpdateMissionResponse, error) {
	m, err := s.decideMission(ctx, req, store.Decision{Action: "update_mission"}, func(m *mission.Mission, wallet string, now time.Time) error {
		return m.Edit(wallet, briefOf(req), now)
	})
	if err != nil {
		return nil, err
	}
	return &pb.UpdateMissionResponse{Mission: present.Mission(m, caller.From(ctx), "", s.PublicURL)}, nil
}

func (s *service) WithdrawMission(ctx context.Context, req *pb.WithdrawMissionRequest) (*pb.WithdrawMissionResponse, error) {
	d := store.Decision{Action: "withdraw_mission", Note: req.GetReason()}
	m, err := s.decideMission(ctx, req, d, func(m *mission.Mission, _ string, now time.Time) error { return m.Withdraw(d.Note, now) })
	if err != nil {
		return nil, err
	}
	return &pb.WithdrawMissionResponse{MissionId: m.ID}, nil
}

func (s *service) ReviewMission(ctx context.Context, req *pb.ReviewMissionRequest) (*pb.ReviewMissionResponse, error) {
	d := store.Decision{Action: "review_mission", Decision: wire.Name(req.GetDecision()), Note: req.GetNote()}
	m, err := s.decideMission(ctx, req, d, func(m *mission.Mission, wallet string, now time.Time) error {
		return m.Decide(wallet, mission.Verdict(d.Decision), d.Note, now)
	})
	if err != nil {
		return nil, err
	}
	return &pb.ReviewMissionResponse{Mission: present.Mission(m, caller.From(ctx), "", s.PublicURL)}, nil
}

// decideMission carries out a decision of staff on the revision that they read, and audits it.
func (s *service) decideMission(
	ctx context.Context, req revisionRequest, d store.Decision, decide func(m *mission.Mission, wallet string, now time.Time) error,
) (*mission.Mission, error) {
	d.Wallet = caller.From(ctx).Wallet
	return s.changeMission(ctx, req.GetId(), func(tx *store.Tx, m *mission.Mission) error {
		if m.WorkID != "" {
			linked, err := tx.Work(m.WorkID)
			if err != nil {
				return err
			}
			if err := linked.CheckNotParty(d.Wallet); err != nil {
				return err
			}
		}
		if err := m.CheckRevision(req.GetRevision()); err != nil {
			return err
		}
		if err := decide(m, d.Wallet, tx.Now); err != nil {
			return err
		}
		d.Subject = m.ID
		return tx.Audit(d)
	})
}

func (s *service) ClaimMission(ctx context.Context, req *pb.ClaimMissionRequest) (*pb.ClaimMissionResponse, error) {
	token := secret.New(mission.TokenPrefix)
	m, err := s.changeClaim(ctx, req.GetId(), token, func(m *mission.Mission, claim secret.Digest, now time.Time) error {
		// That someone else was quicker says more than that the revision is stale.
		if err := cmp.Or(m.Check(mission.Take, ""), m.CheckRevision(req.GetRevision())); err != nil {
			return err
		}
		return m.Take(claim, req.GetDisplayName(), now)
	})
	return &pb.ClaimMissionResponse{Mission: m, ClaimToken: token}, err
}

func (s *service) SubmitMission(ctx context.Context, req *pb.SubmitMissionRequest) (*pb.SubmitMissionResponse, error) {
	m, err := s.changeClaim(ctx, req.GetId(), caller.From(ctx).Bearer, func(m *mission.Mission, claim secret.Digest, now time.Time) error {
		return m.Submit(claim, req.GetArtifact(), now)
	})
	return &pb.SubmitMissionResponse{Mission: m}, err
}

func (s *service) ReleaseMission(ctx context.Context, req *pb.ReleaseMissionRequest) (*pb.ReleaseMissionResponse, error) {
	m, err := s.changeClaim(ctx, req.GetId(), caller.From(ctx).Bearer, (*mission.Mission).Release)
	return &pb.ReleaseMissionResponse{Mission: m}, err
}

// changeClaim carries out a command of a token's holder, and shows the mission as the holder sees it.
func (s *service) changeClaim(
	ctx context.Context, name, token string, command func(*mission.Mission, secret.Digest, time.Time) error,
) (*pb.Mission, error) {
	claim := secret.Sum(token)
	m, err := s.changeMission(ctx, name, func(tx *store.Tx, m *mission.Mission) error { return command(m, claim, tx.Now) })
	if err != nil {
		return nil, err
	}
	return present.Mission(m, caller.Caller{}, claim, s.PublicURL), nil
}

// changeMission saves only a real change, so that a retry doesn't make a reviewer's revision stale.
func (s *service) changeMission(ctx context.Context, name string, command func(*store.Tx, *mission.Mission) error) (m *mission.Mission, err error) {
	err = s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		if m, err = tx.Mission(name); err != nil {
			return err
		}
		status, digest := m.Status, m.Digest()
		if err := command(tx, m); err != nil || m.Status == status && m.Digest() == digest {
			return err
		}
		return tx.SaveMission(m)
	})
	return m, err
}
