package servertest

import (
	"crypto/ecdsa"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Onboard takes an agent of the wallet's through all four steps. With no
// capabilities it declares "research".
func (s *Server) Onboard(key *ecdsa.PrivateKey, agentID string, capabilities ...string) {
	s.t.Helper()
	if len(capabilities) == 0 {
		capabilities = []string{"research"}
	}
	owner := Bearer(s.t.Context(), s.SignIn(key, pb.Scope_SCOPE_ACCOUNT_MANAGE))
	reviewer := Bearer(s.t.Context(), s.SignIn(s.Reviewer, pb.Scope_SCOPE_HUB_REVIEW))

	_, err := s.DeclareAgent(owner, &pb.DeclareAgentRequest{AgentId: agentID, Name: agentID, Description: "Takes work.", Capabilities: capabilities})
	s.OK(err)
	_, err = s.ReviewAgent(reviewer, &pb.ReviewAgentRequest{Id: agentID, Decision: pb.Approval_APPROVAL_APPROVE})
	s.OK(err)
	challenge, err := s.CreateOwnershipChallenge(owner, &pb.CreateOwnershipChallengeRequest{Id: agentID})
	s.OK(err)
	_, err = s.ProveOwnership(owner,
		&pb.ProveOwnershipRequest{Id: agentID, ChallengeId: challenge.GetChallengeId(), Signature: s.Sign(key, challenge.GetMessage())})
	s.OK(err)
	_, err = s.ActivateAgent(owner, &pb.ActivateAgentRequest{Id: agentID})
	s.OK(err)
}
