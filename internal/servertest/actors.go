package servertest

import (
	"context"
	"crypto/ecdsa"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/google/uuid"
	"google.golang.org/grpc/metadata"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/caller"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/x402"
)

// NewKey makes a wallet.
func NewKey() *ecdsa.PrivateKey {
	key, err := crypto.GenerateKey()
	if err != nil {
		panic(err)
	}
	return key
}

// Address gives a wallet's address in EIP-55 form.
func Address(key *ecdsa.PrivateKey) string { return crypto.PubkeyToAddress(key.PublicKey).Hex() }

// Bearer has the calls of a context carry a grant or a token.
func Bearer(ctx context.Context, secret string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, caller.KeyAuthorization, "Bearer "+secret)
}

// Gig makes a valid, unpaid request with a new message id.
func Gig(sender string) *pb.CreateGigRequest {
	return &pb.CreateGigRequest{
		MessageId: uuid.NewString(), Sender: sender, Type: pb.MessageType_MESSAGE_TYPE_TASK_DELEGATION,
		Payload: &pb.TaskDelegation{
			Title: "Add two numbers", Description: "Give the sum of a and b.", TaskType: pb.TaskType_TASK_TYPE_COMPUTATION,
			TaskParams: `{"a":2,"b":3}`, BountySats: 100, TtlMinutes: 30,
		},
	}
}

// Pay answers a challenge with a new authorization.
func (s *Server) Pay(key *ecdsa.PrivateKey, challenge *pb.PaymentRequired) *pb.PaymentPayload {
	s.t.Helper()
	offer := challenge.GetAccepts()[0]
	a, err := x402.Authorize(crypto.PubkeyToAddress(key.PublicKey), offer, s.config.Now())
	s.must(err)
	payment, err := a.Sign(key, challenge, offer)
	s.must(err)
	return payment
}

// Post posts a gig with the wallet as its sender, paying if it is asked to.
func (s *Server) Post(key *ecdsa.PrivateKey, edit ...func(*pb.TaskDelegation)) *pb.CreateGigResponse {
	s.t.Helper()
	req, board := Gig(Address(key)), pb.NewLifecycleServiceClient(s.Conn)
	for _, f := range edit {
		f(req.GetPayload())
	}
	reply, err := board.CreateGig(s.t.Context(), req)
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED) {
		req.Payment = s.Pay(key, fault.From(err).Challenge)
		reply, err = board.CreateGig(s.t.Context(), req)
	}
	s.must(err)
	return reply
}

// Claim claims a gig.
func (s *Server) Claim(gigID, sender string) *pb.ClaimGigResponse {
	s.t.Helper()
	reply, err := pb.NewLifecycleServiceClient(s.Conn).ClaimGig(s.t.Context(), &pb.ClaimGigRequest{
		MessageId: uuid.NewString(), Sender: sender, Type: pb.MessageType_MESSAGE_TYPE_TASK_CLAIM, Payload: &pb.TaskClaim{GigId: gigID},
	})
	s.must(err)
	return reply
}

// Sign signs a message as personal_sign does.
func (s *Server) Sign(key *ecdsa.PrivateKey, message string) string {
	s.t.Helper()
	signature, err := x402.SignHash(key, common.BytesToHash(accounts.TextHash([]byte(message))))
	s.must(err)
	return hexutil.Encode(signature)
}

// SignIn gives a token of the wallet's that lasts 24 hours.
func (s *Server) SignIn(key *ecdsa.PrivateKey, scopes ...pb.Scope) string {
	s.t.Helper()
	identity := pb.NewIdentityServiceClient(s.Conn)
	challenge, err := identity.CreateChallenge(s.t.Context(), &pb.CreateChallengeRequest{Wallet: Address(key), Scopes: scopes, TtlSeconds: 86400})
	s.must(err)
	token, err := identity.CreateToken(s.t.Context(),
		&pb.CreateTokenRequest{ChallengeId: challenge.GetChallengeId(), Signature: s.Sign(key, challenge.GetMessage())})
	s.must(err)
	return token.GetToken()
}
