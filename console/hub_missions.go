package console

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
)

const (
	missionsPath = "/workspace/meatsuit"
	// claimCookie is followed by the mission's id, since its page has more than one path: its id, and its slug in any letter case.
	claimCookie = "automata_claim"
)

// keepClaim keeps the token long enough for its holder to follow the review.
func keepClaim(v *visit, reply proto.Message) string {
	claim := reply.(*pb.ClaimMissionResponse)
	v.setCookie(claimCookie+"_"+claim.GetMission().GetId(), claim.GetClaimToken(), missionsPath, time.Now().AddDate(0, 0, 30))
	return missionsPath + "/" + claim.GetMission().GetSlug()
}

// claimToken also reads the first release's cookie, which has the bare name and the path of its mission.
func (v *visit) claimToken(m *pb.Mission) string {
	return cmp.Or(v.cookie(claimCookie+"_"+m.GetId()), v.cookie(claimCookie))
}

func (v *visit) asClaimant(m *pb.Mission) context.Context {
	return caller.WithBearer(v.ctx, v.claimToken(m))
}

// claimantAction calls an RPC with this browser's claim in place of its session.
func claimantAction(rpc, notice string) action {
	return action{rpc: rpc, done: say(notice), call: func(v *visit, req, reply proto.Message) error {
		found, err := v.registry.GetMission(v.ctx, &pb.GetMissionRequest{Id: v.Sent("id")})
		if err != nil {
			return err
		}
		return v.services.Invoke(v.asClaimant(found.GetMission()), rpc, req, reply)
	}}
}

// leaveMission leads away from the page of a mission that no longer has one.
func leaveMission(v *visit, _ proto.Message) string {
	if v.Under(missionsPath) {
		return missionsPath
	}
	return ""
}

// reviewMission asks for the note that the API leaves optional for its older clients.
func reviewMission(v *visit, message, reply proto.Message) error {
	if req := message.(*pb.ReviewMissionRequest); req.GetDecision() == pb.MissionVerdict_MISSION_VERDICT_REOPEN && req.GetNote() == "" {
		return fault.InvalidField("note", "must tell the person what falls short")
	}
	return v.services.Invoke(v.ctx, pb.LifecycleService_ReviewMission_FullMethodName, message, reply)
}

func missionReviewed(reply proto.Message) string {
	m := reply.(*pb.ReviewMissionResponse).GetMission()
	if m.GetStatus() == pb.MissionStatus_MISSION_STATUS_COMPLETED {
		return "The submission is accepted, and mission " + m.GetId() + " is completed."
	}
	return "The submission is not accepted, and mission " + m.GetId() + " is open again."
}
