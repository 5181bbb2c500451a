package hub

import (
	"slices"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestNoStepOfOnboardingIsSkippedEvenByASuspension(t *testing.T) {
	h := agentsStart(t)
	h.ok(h.declare("Scout", "Scout", "Takes work.", "research"))
	h.refused("ALREADY_EXISTS")(h.declare("SCOUT", "Other", "Takes work.", "research"))
	steps := []func(string) (any, error){h.approve, h.prove, h.activate}
	for due, step := range steps {
		h.ok(h.SuspendAgent(h.operator, &pb.SuspendAgentRequest{Id: "scout"}))
		h.refused("WRONG_STATE")(step("scout"))
		h.refused("WRONG_STATE")(h.rename("scout", "Free"))
		h.ok(h.ReinstateAgent(h.operator, &pb.ReinstateAgentRequest{Id: "scout"}))
		for i, other := range steps {
			if i != due {
				h.refused("WRONG_STATE")(other("scout"))
			}
		}
		h.refused("WRONG_STATE")(h.endpoint("scout", "mcp", "https://example.com/mcp"))
		h.refused("NOT_FOUND")(h.GetAgent(h.public, &pb.GetAgentRequest{Id: "scout"}))
		h.refused("NOT_FOUND")(h.GetAgentCard(h.public, &pb.GetAgentCardRequest{Id: "scout"}))
		h.ok(step("scout"))
	}
	h.ok(h.GetAgent(h.public, &pb.GetAgentRequest{Id: "scout"}))

	h.ok(h.SuspendAgent(h.operator, &pb.SuspendAgentRequest{Id: "scout", Note: "spam"}))
	h.ok(h.ReinstateAgent(h.operator, &pb.ReinstateAgentRequest{Id: "scout"}))
	h.refused("NOT_FOUND")(h.GetAgent(h.public, &pb.GetAgentRequest{Id: "scout"}))
	h.ok(h.activate("scout"))

	trail, err := h.ListAudit(h.reviewer, &pb.ListAuditRequest{Subject: "Scout"})
	h.ok(trail, err)
	if e := trail.GetEntries(); len(e) != 9 || e[1].GetAction() != "suspend_agent" || e[1].GetNote() != "spam" || e[1].GetWallet() != servertest.Address(h.Operator) {
		t.Errorf("the trail is %v", e)
	}
}

func TestChangedDeclarationsAreReviewedAgainAndEndTheChallenge(t *testing.T) {
	h := agentsStart(t)
	h.Onboard(h.key, "scout")
	h.ok(h.rename("scout", "scout"))
	h.ok(h.GetAgent(h.public, &pb.GetAgentRequest{Id: "scout"}))

	h.ok(h.rename("scout", "First"))
	h.refused("NOT_FOUND")(h.GetAgent(h.public, &pb.GetAgentRequest{Id: "scout"}))
	h.refused("STALE_REVISION")(h.ReviewAgent(h.reviewer, &pb.ReviewAgentRequest{Id: "scout", Decision: pb.Approval_APPROVAL_APPROVE, Revision: new(int32(1))}))
	h.ok(h.approve("scout"))
	old, err := h.proof("scout")
	h.ok(old, err)
	h.ok(h.rename("scout", "Second"))
	h.ok(h.approve("scout"))
	h.refused("SIGNATURE_INVALID")(h.ProveOwnership(h.owner, old))
	h.refused("SIGNATURE_INVALID")(h.identity.CreateToken(h.public, &pb.CreateTokenRequest{ChallengeId: old.GetChallengeId(), Signature: old.GetSignature()}))
	h.ok(h.prove("scout"))
}

func TestAnOwnerSeesWhyItsAgentWasRejectedAndAStrangerSeesNothing(t *testing.T) {
	h := agentsStart(t)
	h.ok(h.declare("scout", "Scout", "Takes work.", "research"))
	h.ok(h.ReviewAgent(h.reviewer, &pb.ReviewAgentRequest{Id: "scout", Decision: pb.Approval_APPROVAL_REJECT, Note: "Too vague."}))
	mine, err := h.ListMyAgents(h.owner, &pb.ListMyAgentsRequest{})
	h.ok(mine, err)
	if a := mine.GetAgents(); len(a) != 1 || a[0].GetNote() != "Too vague." || a[0].GetNextStep() == "" {
		t.Errorf("the owner sees %v", a)
	}
	queue, err := h.ListAgentQueue(h.reviewer, &pb.ListAgentQueueRequest{Status: pb.AgentStatus_AGENT_STATUS_REJECTED})
	if h.ok(queue, err); len(queue.GetAgents()) != 1 {
		t.Errorf("staff see %v", queue)
	}
	h.Onboard(h.key, "listed")
	h.owner = h.as(servertest.NewKey(), pb.Scope_SCOPE_ACCOUNT_MANAGE)
	h.refused("NOT_FOUND")(h.GetAgent(h.owner, &pb.GetAgentRequest{Id: "scout"}))
	h.refused("NOT_FOUND")(h.rename("scout", "Mine"))
	h.refused("NOT_PERMITTED")(h.rename("listed", "Mine"))
	if body := h.get("/agents/listed"); strings.Contains(body, "nextStep") || !strings.Contains(body, "ACTIVE") {
		t.Errorf("the public sees %s", body)
	}
}

func TestNobodyReviewsTheirOwnAgent(t *testing.T) {
	h := agentsStart(t)
	h.owner = h.as(h.Reviewer, pb.Scope_SCOPE_ACCOUNT_MANAGE)
	h.ok(h.declare("scout", "Scout", "Takes work.", "research"))
	h.refused("NOT_PERMITTED")(h.approve("scout"))
}

func TestActivationNeedsTheHoldings(t *testing.T) {
	h := agentsStart(t, func(c *server.Config) { c.HoldingsMin = "100000000" })
	h.Onboard(h.key, "first")
	h.Post(h.key) // the fee takes the wallet below the minimum
	h.ok(h.declare("second", "Second", "Takes work.", "research"))
	h.ok(h.approve("second"))
	h.ok(h.prove("second"))
	h.refused("HOLDINGS_TOO_LOW")(h.activate("second"))
}

func TestTheHubsAgentIsAlwaysListedAndNobodysToChange(t *testing.T) {
	h := agentsStart(t)
	h.refused("ALREADY_EXISTS")(h.declare("ASTRA6", "Mine", "Takes work.", "research"))
	h.refused("NOT_PERMITTED")(h.rename("astra6", "Mine"))
	h.refused("NOT_PERMITTED")(h.endpoint("astra6", "mcp", "https://example.com/mcp"))
	h.refused("NOT_PERMITTED")(h.SuspendAgent(h.operator, &pb.SuspendAgentRequest{Id: "astra6"}))
	for _, id := range []string{"house", "house", "astra6"} {
		h.Restart(func(c *server.Config) { c.HubAgentID = id })
		if got := h.search(&pb.SearchAgentsRequest{}); !slices.Equal(got, []string{id}) {
			t.Errorf("as %s, the hub lists %v", id, got)
		}
	}
	h.refused("ALREADY_EXISTS")(h.declare("house", "Mine", "Takes work.", "research"))
}

func TestAHubWithoutStaffSaysHowToBecomeItsOperator(t *testing.T) {
	h := agentsStart(t)
	if strings.Contains(h.Logs(), "the hub has no staff") {
		t.Error("a hub with staff asks for some")
	}
	h.Restart(func(c *server.Config) { c.Operators, c.Reviewers = nil, nil })
	if !strings.Contains(h.Logs(), "automata wallet") {
		t.Errorf("the log says %s", h.Logs())
	}
}
