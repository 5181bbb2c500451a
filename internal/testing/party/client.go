package party

import (
	"context"
	"crypto/ecdsa"
	"net/http"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

// A Client calls a board over one connection. Its methods that return no error
// fail the test, so only the others may run in another goroutine.
type Client struct {
	pb.FileServiceClient
	pb.IdentityServiceClient
	pb.RegistryServiceClient
	pb.LifecycleServiceClient
	pb.ModerationServiceClient
	pb.OperatorServiceClient
	pb.PaymentServiceClient
	pb.TunnelServiceClient
	T   testing.TB
	Ctx context.Context
	// Clock is the board's, by which payments are dated.
	Clock func() time.Time
	// BaseURL is needed only for a Socket.
	BaseURL string
	// Cheques are those that TryAuthorize has sent.
	Cheques []*pb.PaymentPayload
}

// NewClient makes a client whose calls end with ctx.
func NewClient(ctx context.Context, t testing.TB, conn grpc.ClientConnInterface, clock func() time.Time) *Client {
	return &Client{
		FileServiceClient:     pb.NewFileServiceClient(conn),
		IdentityServiceClient: pb.NewIdentityServiceClient(conn), RegistryServiceClient: pb.NewRegistryServiceClient(conn),
		LifecycleServiceClient: pb.NewLifecycleServiceClient(conn), PaymentServiceClient: pb.NewPaymentServiceClient(conn),
		ModerationServiceClient: pb.NewModerationServiceClient(conn), OperatorServiceClient: pb.NewOperatorServiceClient(conn),
		TunnelServiceClient: pb.NewTunnelServiceClient(conn), T: t, Ctx: ctx, Clock: clock,
	}
}

// OK ends the test on an error.
func (c *Client) OK(err error) {
	c.T.Helper()
	if err != nil {
		c.T.Fatalf("%v (%v)", err, fault.From(err).Reason)
	}
}

// WithGrant gives the context of calls with the party's grant, if it has one.
func (c *Client) WithGrant(p Party) context.Context { return c.with(p.Grant) }

// WithToken gives the context of calls with the party's token, if it has one.
func (c *Client) WithToken(p Party) context.Context { return c.with(p.Token) }

func (c *Client) with(secret string) context.Context {
	if secret == "" {
		return c.Ctx
	}
	return Bearer(c.Ctx, secret)
}

// Pay is Payment at the board's time.
func (c *Client) Pay(key *ecdsa.PrivateKey, challenge *pb.PaymentRequired, edit ...func(*x402.Authorization)) *pb.PaymentPayload {
	c.T.Helper()
	payment, err := Payment(key, challenge, c.Clock(), edit...)
	c.OK(err)
	return payment
}

// Challenge gives the challenge of a call that must have asked for payment.
func (c *Client) Challenge(_ any, err error) *pb.PaymentRequired {
	c.T.Helper()
	e := fault.From(err)
	if !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED) || e.HTTPStatus() != http.StatusPaymentRequired ||
		e.Message == "" || len(e.Challenge.GetAccepts()) != 1 {
		c.T.Fatalf("got %v, want 402 PAYMENT_REQUIRED with one offer", err)
	}
	return e.Challenge
}

// Signed gives req with a new payment, as a stock client sends it after the challenge.
func (c *Client) Signed(key *ecdsa.PrivateKey, req *pb.CreateGigRequest, edit ...func(*x402.Authorization)) *pb.CreateGigRequest {
	c.T.Helper()
	paid := proto.CloneOf(req)
	paid.Payment = c.Pay(key, c.Challenge(c.CreateGig(c.Ctx, req)), edit...)
	return paid
}

// Create sends a request that must give a gig.
func (c *Client) Create(req *pb.CreateGigRequest) *pb.CreateGigResponse {
	c.T.Helper()
	created, err := c.CreateGig(c.Ctx, req)
	c.OK(err)
	return created
}

// TryPost posts a gig, and pays if it is asked to.
func (c *Client) TryPost(p Party, terms ...Term) (*pb.CreateGigResponse, error) {
	req := GigRequest(p.Address, terms...)
	created, err := c.CreateGig(c.Ctx, req)
	if !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED) {
		return created, err
	}
	if req.Payment, err = Payment(p.Key, fault.From(err).Challenge, c.Clock()); err != nil {
		return nil, err
	}
	return c.CreateGig(c.Ctx, req)
}

// PostAs gives the party as the buyer of a new gig.
func (c *Client) PostAs(p Party, terms ...Term) Party {
	c.T.Helper()
	created, err := c.TryPost(p, terms...)
	c.OK(err)
	return p.In(created.GetGig().GetGigId(), created.GetTunnelGrant())
}

// TryClaim gives the party as a gig's worker.
func (c *Client) TryClaim(p Party, gig string) (Party, error) {
	claimed, err := c.ClaimGig(c.WithToken(p), ClaimRequest(gig, p.Address))
	return p.In(claimed.GetGigId(), claimed.GetTunnelGrant()), err
}

// ClaimAs is a TryClaim that must succeed.
func (c *Client) ClaimAs(p Party, gig string) Party {
	c.T.Helper()
	worker, err := c.TryClaim(p, gig)
	c.OK(err)
	return worker
}

// TryAct sends the party's Action.
func (c *Client) TryAct(p Party, kind pb.MessageType) error {
	_, err := c.ActOnGig(c.WithGrant(p), p.Action(kind))
	return err
}

// Act is a TryAct that must succeed.
func (c *Client) Act(p Party, kind pb.MessageType) {
	c.T.Helper()
	c.OK(c.TryAct(p, kind))
}

// TryReconnect gives the party with a new grant.
func (c *Client) TryReconnect(p Party, req *pb.ReconnectRequest) (Party, error) {
	fresh, err := c.Reconnect(c.WithGrant(p), req)
	return p.In(fresh.GetGigId(), fresh.GetTunnelGrant()), err
}

// ReconnectAs is a TryReconnect that must succeed.
func (c *Client) ReconnectAs(p Party) Party {
	c.T.Helper()
	fresh, err := c.TryReconnect(p, p.Reconnection())
	c.OK(err)
	return fresh
}

// TryAuthorize sends a cheque for the buyer's reward. With nil it asks for the challenge.
func (c *Client) TryAuthorize(buyer Party, cheque *pb.PaymentPayload) (*pb.AuthorizeRewardResponse, error) {
	if cheque != nil {
		c.Cheques = append(c.Cheques, cheque)
	}
	return c.AuthorizeReward(c.WithGrant(buyer), &pb.AuthorizeRewardRequest{Id: buyer.Gig, Payment: cheque})
}

// Authorize signs and sends the cheque for the buyer's reward.
func (c *Client) Authorize(buyer Party) *pb.PaymentPayload {
	c.T.Helper()
	cheque := c.Pay(buyer.Key, c.Challenge(c.TryAuthorize(buyer, nil)))
	_, err := c.TryAuthorize(buyer, cheque)
	c.OK(err)
	return cheque
}

// Result asks for the result of the party's gig.
func (c *Client) Result(p Party) (*pb.GetGigResultResponse, error) {
	return c.GetGigResult(c.WithGrant(p), &pb.GetGigResultRequest{Id: p.Gig})
}

// Gig reads a gig.
func (c *Client) Gig(id string) *pb.Gig {
	c.T.Helper()
	reply, err := c.GetGig(c.Ctx, &pb.GetGigRequest{Id: id})
	c.OK(err)
	return reply.GetGig()
}

// Status reads a gig's status.
func (c *Client) Status(id string) *pb.GetGigStatusResponse {
	c.T.Helper()
	status, err := c.GetGigStatus(c.Ctx, &pb.GetGigStatusRequest{Id: id})
	c.OK(err)
	return status
}
