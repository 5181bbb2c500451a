package hub

import (
	"context"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

func (h *workHub) publish(slug, category, workID string) (any, error) {
	return h.PublishMission(h.operator, &pb.PublishMissionRequest{
		Slug: slug, Title: "Photograph the " + slug, Category: category, Brief: "Go there by day.", Deliverable: "One photo.",
		Criteria: []string{"It is sharp.", "Nobody is in it."}, WorkId: workID,
	})
}

func (h *workHub) claim(id string) context.Context {
	h.t.Helper()
	reply, err := h.ClaimMission(h.t.Context(), &pb.ClaimMissionRequest{Id: id, DisplayName: "Walker", Consent: true})
	h.ok(reply, err)
	return servertest.Bearer(h.t.Context(), reply.GetClaimToken())
}

func (h *workHub) submit(by context.Context, artifact string) (any, error) {
	return h.SubmitMission(by, &pb.SubmitMissionRequest{Id: "bridge", Artifact: artifact})
}

func (h *workHub) decide(by context.Context, verdict string) (any, error) {
	return h.ReviewMission(by, &pb.ReviewMissionRequest{Id: "bridge", Decision: wire.Known[pb.MissionVerdict](verdict), Note: "Private."})
}

func (h *workHub) mission(by context.Context, status string) *pb.Mission {
	h.t.Helper()
	reply, err := h.GetMission(by, &pb.GetMissionRequest{Id: "a6-m001"})
	if wire.Name(reply.GetMission().GetStatus()) != status {
		h.t.Fatalf("got %v, %v; want %s", reply, err, status)
	}
	return reply.GetMission()
}

func TestAMissionIsReviewedIndependentlyAndItsEvidenceStaysPrivate(t *testing.T) {
	h := workStart(t)
	linked := h.request("scout", false)
	h.ok(h.publish("bridge", "Photo", linked))
	first := h.claim("Bridge")
	h.refused("WRONG_STATE")(h.ClaimMission(t.Context(), &pb.ClaimMissionRequest{Id: "bridge", DisplayName: "Late", Consent: true}))
	h.refused("WRONG_STATE")(h.decide(h.reviewer, "accept"))
	h.refused("CLAIM_INVALID")(h.submit(h.operator, workArtifact))
	h.refused("INVALID_REQUEST")(h.submit(first, workArtifact+"#"))
	h.ok(h.submit(first, workArtifact))
	h.ok(h.submit(first, workArtifact))
	h.refused("WRONG_STATE")(h.submit(first, workArtifact+"2"))
	if m := h.mission(t.Context(), "review"); m.GetSubmission().GetArtifact() != "" || m.GetWorkId() != "" {
		t.Errorf("the public sees %v", m)
	}
	if m := h.mission(h.reviewer, "review"); m.GetSubmission().GetArtifact() != workArtifact || m.GetWorkId() != linked {
		t.Errorf("staff see %v", m)
	}
	h.refused("NOT_PERMITTED")(h.decide(h.operator, "accept"))
	h.ok(h.decide(h.reviewer, "reopen"))
	h.refused("CLAIM_INVALID")(h.submit(first, workArtifact))

	second := h.claim("bridge")
	h.ok(h.submit(second, workArtifact+"2"))
	if c, err := h.GetMissionClaim(first, &pb.GetMissionClaimRequest{Id: "bridge"}); c.GetCurrent() ||
		c.GetMission().GetReview().GetNote() != "Private." || c.GetMission().GetSubmission().GetArtifact() != "" {
		t.Errorf("the first holder sees %v, %v", c, err)
	}
	if c, err := h.GetMissionClaim(second, &pb.GetMissionClaimRequest{Id: "bridge"}); !c.GetCurrent() || c.GetMission().GetReview().GetNote() != "" {
		t.Errorf("the second holder sees %v, %v", c, err)
	}
	h.ok(h.decide(h.reviewer, "accept"))
	if m := h.mission(t.Context(), "completed"); m.GetSubmission().GetArtifact() != workArtifact+"2" || m.GetReview().GetNote() != "" {
		t.Errorf("the public sees %v", m)
	}
	h.stands(linked, "AWAITING_SCOPE", 1)
	h.audited("A6-M001", "review_mission(accept)review_mission(reopen)publish_mission()")
}

func TestAMissionsClaimLapsesAfterADayUnlessItWasSubmitted(t *testing.T) {
	h := workStart(t)
	h.ok(h.publish("bridge", "Photo", ""))
	late := h.claim("bridge")
	h.Advance(23 * time.Hour)
	claimed := h.mission(t.Context(), "claimed")
	h.Advance(time.Hour)
	if m := h.mission(t.Context(), "open"); m.GetSubmission() != nil || m.GetBriefDigest() != claimed.GetBriefDigest() ||
		!proto.Equal(m.GetUpdatedAt(), claimed.GetSubmission().GetLapsesAt()) {
		t.Errorf("after the lapse: %v", m)
	}
	if s, err := h.GetHubStats(t.Context(), &pb.GetHubStatsRequest{}); s.GetOpenMissions() != 1 {
		t.Errorf("stats: %v, %v", s, err)
	}
	h.refused("CLAIM_INVALID")(h.submit(late, workArtifact))
	next := h.claim("bridge")
	h.refused("CLAIM_INVALID")(h.submit(late, workArtifact))
	h.ok(h.submit(next, workArtifact))
	h.Advance(48 * time.Hour)
	h.mission(t.Context(), "review")
}

func TestMissionsAreFoundByWordsCategoryAndStatusAndHaveABlankTemplate(t *testing.T) {
	h := workStart(t)
	h.ok(h.publish("bridge", "Photo", ""))
	h.ok(h.publish("tower", "Étude", ""))
	h.refused("ALREADY_EXISTS")(h.publish("BRIDGE", "Photo", ""))
	h.refused("INVALID_REQUEST")(h.publish("a6-m003", "Photo", ""))
	h.refused("NOT_FOUND")(h.publish("gate", "Photo", "A6-WORK-NONE"))
	h.refused("NOT_FOUND")(h.GetMission(t.Context(), &pb.GetMissionRequest{Id: "gate"}))
	h.claim("tower")
	for req, want := range map[*pb.ListMissionsRequest][]string{
		{}:                  {"A6-M002", "A6-M001"},
		{Q: `"BRIDGES day`}: {"A6-M001"},
		{Q: "%"}:            nil,
		{Category: "étude"}: {"A6-M002"},
		{Status: pb.MissionStatus_MISSION_STATUS_OPEN}: {"A6-M001"},
		{Page: new(int32(2)), Limit: new(int32(1))}:    {"A6-M001"},
	} {
		list, err := h.ListMissions(t.Context(), req)
		if got := each(list.GetMissions(), (*pb.Mission).GetId); err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: got %v, %v; want %v", req, got, err, want)
		}
	}
	reply, err := h.GetMissionProofTemplate(t.Context(), &pb.GetMissionProofTemplateRequest{Id: "bridge"})
	if !proto.Equal(reply.GetTemplate(), &pb.ProofTemplate{
		MissionId: "A6-M001", BriefDigest: h.mission(t.Context(), "open").GetBriefDigest(), Deliverable: "One photo.",
		Criteria: []*pb.ProofItem{{Criterion: "It is sharp."}, {Criterion: "Nobody is in it."}},
	}) {
		t.Errorf("the template: %v, %v", reply, err)
	}
}
