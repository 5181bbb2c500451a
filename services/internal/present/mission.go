package present

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/mission"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/wire"
)

var missionActions = map[string]mission.Action{
	pb.LifecycleService_ReviewMission_FullMethodName:   mission.Decide,
	pb.LifecycleService_UpdateMission_FullMethodName:   mission.Edit,
	pb.LifecycleService_WithdrawMission_FullMethodName: mission.Withdraw,
}

// Mission shows as much of a mission as the caller may see, with the token of its claim if it has one.
func Mission(whole *mission.Mission, to caller.Caller, claim secret.Digest, publicURL string) *pb.Mission {
	m := whole.SeenBy(mission.Reader{Staff: isStaff(to), Token: claim})
	out := &pb.Mission{
		Id: m.ID, Slug: m.Slug, Title: m.Brief.Title, Category: m.Brief.Category, Brief: m.Brief.Text,
		Deliverable: m.Brief.Deliverable, Criteria: m.Brief.Criteria, BriefDigest: m.Digest(),
		Status: wire.Known[pb.MissionStatus](m.Status), Url: publicURL + "/workspace/meatsuit/" + m.Slug,
		Compensation: &pb.MissionCompensation{Kind: "none", Terms: "Missions are unpaid."},
		WorkId:       Optional(m.WorkID), CreatedAt: Time(m.CreatedAt), UpdatedAt: Time(m.UpdatedAt), Revision: new(int32(m.Revision)),
		NextActions: nextOperations(missionActions, to, func(a mission.Action) bool { return m.Check(a, to.Wallet) == nil }),
	}
	if c := m.Claim; c != nil {
		out.Submission = &pb.MissionSubmission{
			DisplayName: c.DisplayName, ClaimedAt: Time(c.ClaimedAt), LapsesAt: Time(m.LapsesAt),
			SubmittedAt: Time(c.SubmittedAt), Artifact: Optional(c.Artifact),
		}
	}
	if r := m.Review; r != nil {
		out.Review = &pb.MissionReview{Decision: wire.Known[pb.MissionVerdict](r.Verdict), ReviewedAt: Time(r.At), Note: Optional(r.Note)}
	}
	return out
}
