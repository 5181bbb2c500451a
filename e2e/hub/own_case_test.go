package hub

import (
	"context"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

func TestStaffDecideNothingOnWorkThatTheyAreAPartyTo(t *testing.T) {
	h := workStart(t)
	requester, provider := h.staff(h.requesterKey), h.staff(h.providerKey)
	id := h.request("scout", true)
	h.ok(h.publish("bridge", "Photo", id))
	h.ok(h.submit(h.claim("bridge"), workArtifact))
	for _, party := range []context.Context{requester, provider} {
		for _, decision := range []pb.Approval{pb.Approval_APPROVAL_APPROVE, pb.Approval_APPROVAL_REJECT} {
			h.refused("NOT_PERMITTED")(h.ScopeWork(party, &pb.ScopeWorkRequest{Id: id, Revision: 1, Decision: decision}))
		}
		h.refused("NOT_PERMITTED")(h.decide(party, "accept"))
		h.refused("NOT_PERMITTED")(h.PublishMission(party, &pb.PublishMissionRequest{
			Slug: "own", Title: "Own", Category: "Photo", Brief: "Go there.", Deliverable: "A photo.", Criteria: []string{"It is sharp."}, WorkId: id,
		}))
	}
	h.ok(h.decide(h.reviewer, "accept"))

	id = h.scoped("astra6", true)
	h.refused("NOT_PERMITTED")(h.AcceptHubWork(requester, &pb.AcceptHubWorkRequest{Id: id, Revision: 2}))
	h.ok(h.AcceptHubWork(h.operator, &pb.AcceptHubWorkRequest{Id: id, Revision: 2}))
	h.refused("NOT_PERMITTED")(h.DeliverHubWork(requester, &pb.DeliverHubWorkRequest{Id: id, Revision: 3, Artifact: workArtifact}))
}

func TestAnOperatorNeitherSuspendsNorReinstatesItsOwnAgent(t *testing.T) {
	h := workStart(t)
	owner := h.staff(h.providerKey)
	h.refused("NOT_PERMITTED")(h.SuspendAgent(owner, &pb.SuspendAgentRequest{Id: "scout", Note: "Paused."}))
	h.ok(h.SuspendAgent(h.operator, &pb.SuspendAgentRequest{Id: "scout", Note: "Paused."}))
	h.refused("NOT_PERMITTED")(h.ReinstateAgent(owner, &pb.ReinstateAgentRequest{Id: "scout"}))
}

func TestWorkRequestedOfOnesOwnAgentIsNoOutcome(t *testing.T) {
	h := workStart(t)
	others := h.delivered(true, true)
	h.requester = h.provider
	for _, id := range []string{others, h.delivered(true, true)} {
		h.ok(h.review(h.reviewer, id, 4, "accept"))
	}
	list, err := h.ListOutcomes(t.Context(), &pb.ListOutcomesRequest{})
	h.ok(list, err)
	stats, err := h.GetHubStats(t.Context(), &pb.GetHubStatsRequest{})
	h.ok(stats, err)
	if len(list.GetOutcomes()) != 1 || list.GetOutcomes()[0].GetWorkId() != others || stats.GetPublicOutcomes() != 1 {
		t.Errorf("the outcomes are %v, counted as %d", list, stats.GetPublicOutcomes())
	}
}
