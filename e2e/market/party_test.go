package market_test

import (
	"context"
	"crypto/ecdsa"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/gorilla/websocket"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/servertest"
)

const (
	delivery     = pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY
	acceptance   = pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE
	cancellation = pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION
	abandonment  = pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT
	dispute      = pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE

	answer    = `{"sum":5,"note":"for the buyer alone"}`
	complaint = "The sum is not what I asked for."
)

// A party is a wallet, and its grant once it has posted or claimed.
type party struct {
	m       *market
	key     *ecdsa.PrivateKey
	address string
	// token is a gig:work token, if the wallet has signed in.
	token      string
	gig, grant string
}

func (m *market) wallet() *party { return m.walletOf(servertest.NewKey()) }

func (m *market) walletOf(key *ecdsa.PrivateKey) *party {
	return &party{m: m, key: key, address: servertest.Address(key)}
}

func (p *party) signedIn() *party {
	p.token = p.m.SignIn(p.key, pb.Scope_SCOPE_GIG_WORK)
	return p
}

func (p *party) withToken() context.Context {
	if p.token == "" {
		return p.m.ctx
	}
	return servertest.Bearer(p.m.ctx, p.token)
}

func (p *party) withGrant() context.Context { return servertest.Bearer(p.m.ctx, p.grant) }

func (p *party) in(gig string, grant *pb.TunnelGrant) *party {
	joined := *p
	joined.gig, joined.grant = gig, grant.GetToken()
	return &joined
}

type term func(*pb.TaskDelegation)

func rewardOf(n int) term {
	return func(d *pb.TaskDelegation) { d.RewardAmount = new(strconv.Itoa(n)) }
}
func attempts(n int32) term         { return func(d *pb.TaskDelegation) { d.MaxAttempts = &n } }
func review(minutes int32) term     { return func(d *pb.TaskDelegation) { d.ReviewMinutes = &minutes } }
func ttl(minutes int32) term        { return func(d *pb.TaskDelegation) { d.TtlMinutes = minutes } }
func policy(p pb.WorkerPolicy) term { return func(d *pb.TaskDelegation) { d.WorkerPolicy = p } }
func ofType(kind pb.TaskType) term  { return func(d *pb.TaskDelegation) { d.TaskType = kind } }

func (p *party) tryPost(terms ...term) (*pb.CreateGigResponse, error) {
	req := servertest.Gig(p.address)
	for _, set := range terms {
		set(req.GetPayload())
	}
	reply, err := p.m.CreateGig(p.m.ctx, req)
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED) {
		req.Payment = p.m.Pay(p.key, fault.From(err).Challenge)
		return p.m.CreateGig(p.m.ctx, req)
	}
	return reply, err
}

func (p *party) post(terms ...term) *party {
	p.m.t.Helper()
	reply, err := p.tryPost(terms...)
	p.m.ok(err)
	return p.in(reply.GetGig().GetGigId(), reply.GetTunnelGrant())
}

func (p *party) tryClaim(gig string) (*pb.ClaimGigResponse, error) {
	return p.m.ClaimGig(p.withToken(), &pb.ClaimGigRequest{
		MessageId: uuid.NewString(), Sender: p.address, Type: pb.MessageType_MESSAGE_TYPE_TASK_CLAIM, Payload: &pb.TaskClaim{GigId: gig},
	})
}

func (p *party) claim(gig string) *party {
	p.m.t.Helper()
	reply, err := p.tryClaim(gig)
	p.m.ok(err)
	return p.in(gig, reply.GetTunnelGrant())
}

func (p *party) action(kind pb.MessageType) *pb.ActOnGigRequest {
	req := &pb.ActOnGigRequest{Id: p.gig, MessageId: uuid.NewString(), Sender: p.address, Type: kind, Payload: &pb.TaskAction{GigId: p.gig}}
	if kind == delivery {
		req.Payload.Result = new(answer)
	}
	if kind == dispute {
		req.Payload.Reason = new(complaint)
	}
	return req
}

func (p *party) try(kind pb.MessageType) error {
	return errOf(p.m.ActOnGig(p.withGrant(), p.action(kind)))
}

func (p *party) do(kind pb.MessageType) {
	p.m.t.Helper()
	p.m.ok(p.try(kind))
}

func (p *party) result() (*pb.GetGigResultResponse, error) {
	return p.m.GetGigResult(p.withGrant(), &pb.GetGigResultRequest{Id: p.gig})
}

func (p *party) reads(want string) {
	p.m.t.Helper()
	reply, err := p.result()
	p.m.ok(err)
	equal(p.m.t, "the result", reply.GetResult(), want)
	equal(p.m.t, "the digest", reply.GetDigest(), digest(want))
}

// call is a sign of life from a worker that has no socket.
func (p *party) call() {
	p.m.t.Helper()
	p.m.ok(errOf(p.m.GetGigStatus(p.withGrant(), &pb.GetGigStatusRequest{Id: p.gig})))
}

func (p *party) offer(cheque *pb.PaymentPayload) (*pb.AuthorizeRewardResponse, error) {
	if cheque != nil {
		p.m.cheques = append(p.m.cheques, cheque)
	}
	return p.m.AuthorizeReward(p.withGrant(), &pb.AuthorizeRewardRequest{Id: p.gig, Payment: cheque})
}

func (p *party) challenge() *pb.PaymentRequired {
	p.m.t.Helper()
	return p.m.refusal(errOf(p.offer(nil)), 402, "PAYMENT_REQUIRED").Challenge
}

func (p *party) authorize() *pb.PaymentPayload {
	p.m.t.Helper()
	cheque := p.m.Pay(p.key, p.challenge())
	p.m.ok(errOf(p.offer(cheque)))
	return cheque
}

// claimed gives the parties of a gig with a reward, whose worker has signed in.
func (m *market) claimed(terms ...term) (buyer, worker *party) {
	m.t.Helper()
	buyer = m.wallet().post(append([]term{rewardOf(reward)}, terms...)...)
	return buyer, m.wallet().signedIn().claim(buyer.gig)
}

func (m *market) authorized(terms ...term) (buyer, worker *party) {
	m.t.Helper()
	buyer, worker = m.claimed(terms...)
	buyer.authorize()
	return buyer, worker
}

func (m *market) delivered(terms ...term) (buyer, worker *party) {
	m.t.Helper()
	buyer, worker = m.authorized(terms...)
	worker.do(delivery)
	return buyer, worker
}

// A socket is a plain WebSocket in a gig's tunnel.
type socket struct {
	*websocket.Conn
	m *market
}

// dial gives the status of the upgrade, and a socket if it was 101.
func (p *party) dial() (*socket, int) {
	p.m.t.Helper()
	url := "ws" + strings.TrimPrefix(p.m.URL, "http") + "/v1/gigs/" + p.gig + "/tunnel"
	conn, resp, err := new(websocket.Dialer).DialContext(p.m.ctx, url,
		http.Header{"Authorization": {"Bearer " + p.grant}, "X-Agent-Identity": {p.address}})
	if resp == nil {
		p.m.t.Fatal(err)
	}
	defer resp.Body.Close()
	if err != nil {
		return nil, resp.StatusCode
	}
	p.m.t.Cleanup(func() { _ = conn.Close() })
	p.m.ok(conn.SetReadDeadline(time.Now().Add(time.Minute)))
	return &socket{conn, p.m}, resp.StatusCode
}

func (p *party) join() *socket {
	p.m.t.Helper()
	s, status := p.dial()
	equal(p.m.t, "the status of the upgrade", status, 101)
	return s
}

func (s *socket) say(text string) {
	s.m.t.Helper()
	s.m.ok(s.WriteMessage(websocket.TextMessage, []byte(text)))
}

func (s *socket) next() string {
	s.m.t.Helper()
	_, data, err := s.ReadMessage()
	s.m.ok(err)
	return string(data)
}

// flush returns once the server has taken all that was sent: a pong can't overtake it.
func (s *socket) flush() {
	s.m.t.Helper()
	s.say(`{"type":"ping"}`)
	equal(s.m.t, "a pong", strings.Contains(s.next(), `"pong"`), true)
}

func (s *socket) ended() {
	s.m.t.Helper()
	if _, data, err := s.ReadMessage(); !websocket.IsCloseError(err, 4003) {
		s.m.t.Fatalf("read %q and %v, want a close with 4003", data, err)
	}
}
