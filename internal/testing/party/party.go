// Package party plays a gig's buyer and worker in tests. A Party is who acts, and
// a Client is the connection that it acts through, so a party can change protocol
// or outlive a server. Package servertest starts the board.
package party

import (
	"context"
	"crypto/ecdsa"
	"net/http"
	"time"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/google/uuid"
	"google.golang.org/grpc/metadata"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/x402"
)

// A Party is a buyer or a worker.
type Party struct {
	// Address is the sender of its requests: Key's address, or any name.
	Address string
	Key     *ecdsa.PrivateKey
	// Token is set once it has signed in.
	Token string
	// Gig, Grant and Role are set once it has posted or claimed.
	Gig, Grant string
	Role       pb.Role
	// Result goes with its deliveries and Complaint with its disputes, unless nil.
	Result, Complaint *string
}

// New makes a party with a new wallet.
func New() Party { return Of(NewKey()) }

// Of makes the party of a wallet.
func Of(key *ecdsa.PrivateKey) Party { return Party{Address: Address(key), Key: key} }

// Holder makes the party that holds a grant.
func Holder(gig string, grant *pb.TunnelGrant) Party { return Party{}.In(gig, grant) }

// BuyerOf makes the party that posted a gig.
func BuyerOf(posted *pb.CreateGigResponse) Party {
	return Holder(posted.GetGig().GetGigId(), posted.GetTunnelGrant())
}

// In gives the party with a grant.
func (p Party) In(gig string, grant *pb.TunnelGrant) Party {
	p.Gig, p.Address, p.Grant, p.Role = gig, grant.GetAgentIdentity(), grant.GetToken(), grant.GetRole()
	return p
}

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

// Payment answers a challenge's first offer with a new authorization.
func Payment(key *ecdsa.PrivateKey, challenge *pb.PaymentRequired, now time.Time, edit ...func(*x402.Authorization)) (*pb.PaymentPayload, error) {
	offer := challenge.GetAccepts()[0]
	a, err := x402.Authorize(crypto.PubkeyToAddress(key.PublicKey), offer, now)
	if err != nil {
		return nil, err
	}
	for _, change := range edit {
		change(&a)
	}
	return a.Sign(key, challenge, offer)
}

// A Term changes the gig of a GigRequest.
type Term = func(*pb.TaskDelegation)

// GigRequest makes a valid, unpaid request. Like the requests below, it has a new message id.
func GigRequest(sender string, terms ...Term) *pb.CreateGigRequest {
	task := &pb.TaskDelegation{
		Title: "Add two numbers", Description: "Give the sum of a and b.", TaskType: pb.TaskType_TASK_TYPE_COMPUTATION,
		TaskParams: `{"a":2,"b":3}`, BountySats: 100, TtlMinutes: 30,
	}
	for _, set := range terms {
		set(task)
	}
	return &pb.CreateGigRequest{MessageId: uuid.NewString(), Sender: sender, Type: pb.MessageType_MESSAGE_TYPE_TASK_DELEGATION, Payload: task}
}

// ClaimRequest makes a claim.
func ClaimRequest(gig, sender string) *pb.ClaimGigRequest {
	return &pb.ClaimGigRequest{
		MessageId: uuid.NewString(), Sender: sender, Type: pb.MessageType_MESSAGE_TYPE_TASK_CLAIM, Payload: &pb.TaskClaim{GigId: gig},
	}
}

// Action makes a request to act on the party's gig.
func (p Party) Action(kind pb.MessageType) *pb.ActOnGigRequest {
	req := &pb.ActOnGigRequest{Id: p.Gig, MessageId: uuid.NewString(), Sender: p.Address, Type: kind, Payload: &pb.TaskAction{GigId: p.Gig}}
	if kind == pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY {
		req.Payload.Result = p.Result
	}
	if kind == pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE {
		req.Payload.Reason = p.Complaint
	}
	return req
}

// Reconnection makes a request to trade the party's grant for another.
func (p Party) Reconnection() *pb.ReconnectRequest {
	return &pb.ReconnectRequest{Id: p.Gig, MessageId: uuid.NewString(), Sender: p.Address, Role: p.Role}
}

// Header is what the party's WebSocket handshake needs.
func (p Party) Header() http.Header {
	return http.Header{"Authorization": {"Bearer " + p.Grant}, "X-Agent-Identity": {p.Address}}
}
