package registry

import (
	"cmp"
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/mission"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *hub) ListMissions(ctx context.Context, req *pb.ListMissionsRequest) (*pb.ListMissionsResponse, error) {
	const defaultLimit = 20
	view, page, limit := s.Store.View(ctx), cmp.Or(req.GetPage(), 1), cmp.Or(req.GetLimit(), defaultLimit)
	filter := store.MissionFilter{Status: mission.Status(wire.Name(req.GetStatus())), Category: req.GetCategory(), Words: req.GetQ()}
	found, err := view.Missions(filter, int(page), int(limit))
	if err != nil {
		return nil, err
	}
	total, err := view.CountMissions(filter)
	return &pb.ListMissionsResponse{
		Missions: present.All(found, func(m *mission.Mission) *pb.Mission { return s.presentMission(ctx, m) }),
		Page:     page, Limit: limit, Total: int32(total),
	}, err
}

func (s *hub) GetMission(ctx context.Context, req *pb.GetMissionRequest) (*pb.GetMissionResponse, error) {
	m, err := s.Store.View(ctx).Mission(req.GetId())
	if err != nil {
		return nil, err
	}
	return &pb.GetMissionResponse{Mission: s.presentMission(ctx, m)}, nil
}

func (s *hub) GetMissionProofTemplate(ctx context.Context, req *pb.GetMissionProofTemplateRequest) (*pb.GetMissionProofTemplateResponse, error) {
	m, err := s.Store.View(ctx).Mission(req.GetId())
	if err != nil {
		return nil, err
	}
	return &pb.GetMissionProofTemplateResponse{Template: &pb.ProofTemplate{
		MissionId: m.ID, BriefDigest: m.Digest(), Deliverable: m.Brief.Deliverable,
		Criteria: present.All(m.Brief.Criteria, func(c string) *pb.ProofItem { return &pb.ProofItem{Criterion: c} }),
	}}, nil
}

func (s *hub) GetMissionClaim(ctx context.Context, req *pb.GetMissionClaimRequest) (*pb.GetMissionClaimResponse, error) {
	m, err := s.Store.View(ctx).Mission(req.GetId())
	if err != nil {
		return nil, err
	}
	token := secret.Sum(caller.From(ctx).Bearer)
	current, err := m.Holds(token)
	if err != nil {
		return nil, err
	}
	reply := &pb.GetMissionClaimResponse{Mission: present.Mission(m, caller.Caller{}, token, s.PublicURL), Current: current}
	if e := m.EndOf(token); e != nil {
		reply.Ending = &pb.ClaimEnding{Cause: wire.Known[pb.ClaimEndCause](e.Cause), At: present.Time(e.At), Note: e.Note}
	}
	return reply, nil
}

func (s *hub) presentMission(ctx context.Context, m *mission.Mission) *pb.Mission {
	return present.Mission(m, caller.From(ctx), "", s.PublicURL)
}
