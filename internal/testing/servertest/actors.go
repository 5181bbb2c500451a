package servertest

import (
	"crypto/ecdsa"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
)

// These spare a test that needs no more of package party its import.
var (
	NewKey  = party.NewKey
	Address = party.Address
	Bearer  = party.Bearer
	Gig     = party.GigRequest
)

// Post is PostAs for a test that wants the whole reply.
func (s *Server) Post(key *ecdsa.PrivateKey, terms ...party.Term) *pb.CreateGigResponse {
	s.T.Helper()
	reply, err := s.TryPost(party.Of(key), terms...)
	s.OK(err)
	return reply
}

// Claim is ClaimAs for a test that wants the whole reply.
func (s *Server) Claim(gigID, sender string) *pb.ClaimGigResponse {
	s.T.Helper()
	reply, err := s.ClaimGig(s.Ctx, party.ClaimRequest(gigID, sender))
	s.OK(err)
	return reply
}
