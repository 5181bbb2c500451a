// Package market_test holds a real board to the market's contract, over REST.
package market_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/restconn"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/servertest"
	"github.com/automata-board/automata/internal/spectest"
	"github.com/automata-board/automata/internal/x402"
)

const (
	fee     = 10_000
	reward  = 50_000
	opening = 100_000_000

	claimTimeout = 5 * time.Minute
	// margin is how far a test stays from a deadline. The clock runs meanwhile.
	margin = 30 * time.Second
)

const (
	onBoard    = pb.LifecycleState_LIFECYCLE_STATE_DISCOVERABLE
	granted    = pb.LifecycleState_LIFECYCLE_STATE_TUNNEL_GRANTED
	inProgress = pb.LifecycleState_LIFECYCLE_STATE_IN_PROGRESS
	delivered  = pb.LifecycleState_LIFECYCLE_STATE_DELIVERED
	completed  = pb.LifecycleState_LIFECYCLE_STATE_COMPLETED
	closed     = pb.LifecycleState_LIFECYCLE_STATE_CLOSED
	cancelled  = pb.LifecycleState_LIFECYCLE_STATE_CANCELLED
	expired    = pb.LifecycleState_LIFECYCLE_STATE_EXPIRED
	failed     = pb.LifecycleState_LIFECYCLE_STATE_FAILED

	noReward   = pb.RewardStatus_REWARD_STATUS_UNSPECIFIED
	offered    = pb.RewardStatus_REWARD_STATUS_OFFERED
	authorized = pb.RewardStatus_REWARD_STATUS_AUTHORIZED
	disputed   = pb.RewardStatus_REWARD_STATUS_DISPUTED
	held       = pb.RewardStatus_REWARD_STATUS_HELD
	paid       = pb.RewardStatus_REWARD_STATUS_PAID
	bounced    = pb.RewardStatus_REWARD_STATUS_BOUNCED
	void       = pb.RewardStatus_REWARD_STATUS_VOID
)

// A market is a board with a client. Every reply is checked against the OpenAPI
// document, and at the test's end no cheque may be readable anywhere.
type market struct {
	*servertest.Server
	pb.LifecycleServiceClient
	pb.RegistryServiceClient
	pb.PaymentServiceClient
	pb.TunnelServiceClient

	t       *testing.T
	ctx     context.Context
	http    *http.Client
	till    *till
	data    string
	replies *transcript
	cheques []*pb.PaymentPayload
}

func open(t *testing.T, tune ...func(*server.Config)) *market {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	m := &market{t: t, ctx: ctx, till: newTill()}
	m.Server = servertest.Start(t, append(tune, func(c *server.Config) { m.data, c.WrapFacilitator = c.Data, m.till.wrap })...)
	m.replies = &transcript{next: spectest.Transport(t, m.URL)}
	m.http = &http.Client{Transport: m.replies}
	conn, err := restconn.New(m.URL, m.http)
	m.ok(err)
	m.LifecycleServiceClient, m.RegistryServiceClient = pb.NewLifecycleServiceClient(conn), pb.NewRegistryServiceClient(conn)
	m.PaymentServiceClient, m.TunnelServiceClient = pb.NewPaymentServiceClient(conn), pb.NewTunnelServiceClient(conn)
	t.Cleanup(m.chequesAreUnreadable)
	return m
}

func noReviewers(c *server.Config) { c.Reviewers = nil }

func free(c *server.Config) { c.PostFee = "0" }

// A transcript keeps the headers and the body of every reply.
type transcript struct {
	next http.RoundTripper
	mu   sync.Mutex
	text bytes.Buffer
}

func (tr *transcript) RoundTrip(req *http.Request) (*http.Response, error) {
	// A connection that was kept across a restart would fail the next POST.
	req.Close = req.Header.Get("Upgrade") == ""
	resp, err := tr.next.RoundTrip(req)
	if err != nil || resp.StatusCode == http.StatusSwitchingProtocols {
		return resp, err
	}
	body, err := io.ReadAll(resp.Body)
	resp.Body = io.NopCloser(bytes.NewReader(body))
	tr.mu.Lock()
	defer tr.mu.Unlock()
	_ = resp.Header.Write(&tr.text)
	tr.text.Write(body)
	return resp, err
}

func (m *market) ok(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *market) refused(err error, status int, reason string) {
	m.t.Helper()
	_ = m.refusal(err, status, reason)
}

func (m *market) refusal(err error, status int, reason string) *fault.Error {
	m.t.Helper()
	if err == nil {
		m.t.Fatalf("the call succeeded, want %d %s", status, reason)
	}
	f := fault.From(err)
	if f.HTTPStatus() != status || f.Reason.String() != "ERROR_REASON_"+reason {
		m.t.Fatalf("got %d %v (%v), want %d %s", f.HTTPStatus(), f.Reason, err, status, reason)
	}
	return f
}

func errOf[T any](_ T, err error) error { return err }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func same[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func near(t *testing.T, what string, got, want time.Time) {
	t.Helper()
	if got.Sub(want).Abs() > margin {
		t.Fatalf("%s: got %v, want about %v", what, got, want)
	}
}

// raw makes a request as a client with no generated code would.
func (m *market) raw(method, path, bearer, body string) (int, string) {
	m.t.Helper()
	req, err := http.NewRequestWithContext(m.ctx, method, m.URL+path, strings.NewReader(body))
	m.ok(err)
	if bearer != "" {
		req.Header.Set("Authorization", "Bearer "+bearer)
	}
	resp, err := m.http.Do(req)
	m.ok(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	m.ok(err)
	return resp.StatusCode, string(text)
}

func (m *market) status(id string) *pb.GetGigStatusResponse {
	m.t.Helper()
	status, err := m.GetGigStatus(m.ctx, &pb.GetGigStatusRequest{Id: id})
	m.ok(err)
	return status
}

func (m *market) gig(id string) *pb.Gig {
	m.t.Helper()
	reply, err := m.GetGig(m.ctx, &pb.GetGigRequest{Id: id})
	m.ok(err)
	return reply.GetGig()
}

// stands checks a gig and its status as they are now.
func (m *market) stands(id string, state pb.LifecycleState, reward pb.RewardStatus) {
	m.t.Helper()
	status, g := m.status(id), m.gig(id)
	equal(m.t, "the state in the status", status.GetLifecycleState(), state)
	equal(m.t, "the reward in the status", status.GetRewardStatus(), reward)
	equal(m.t, "the state on the gig", g.GetLifecycleState(), state)
	equal(m.t, "the reward on the gig", g.GetRewardStatus(), reward)
}

// comesTo waits for a state that a settlement in the background brings.
func (m *market) comesTo(id string, state pb.LifecycleState, reward pb.RewardStatus) {
	m.t.Helper()
	for status := m.status(id); status.GetLifecycleState() != state || status.GetRewardStatus() != reward; {
		version := status.GetLifecycleVersion()
		var err error
		status, err = m.GetGigStatus(m.ctx, &pb.GetGigStatusRequest{Id: id, AfterVersion: &version, WaitSeconds: 40})
		m.ok(err)
		if status.GetLifecycleVersion() == version {
			break
		}
	}
	m.stands(id, state, reward)
}

func (m *market) holds(p *party, want int) {
	m.t.Helper()
	reply, err := m.GetSimulatorBalance(m.ctx, &pb.GetSimulatorBalanceRequest{Address: p.address})
	m.ok(err)
	equal(m.t, "the balance", reply.GetBalance(), strconv.Itoa(want))
}

func (m *market) operator() context.Context {
	return servertest.Bearer(m.ctx, m.SignIn(m.Operator, pb.Scope_SCOPE_HUB_OPERATE))
}

func (m *market) reviewer() context.Context {
	return servertest.Bearer(m.ctx, m.SignIn(m.Reviewer, pb.Scope_SCOPE_HUB_REVIEW))
}

// A till is the simulator with faults that a test can set.
type till struct {
	x402.Facilitator
	// down loses every settlement on its way, for as long as it is set.
	down       *atomic.Bool
	nextVerify chan func() (string, error)
	nextSettle chan func(settle settlement) (*pb.SettlementResponse, error)
}

type settlement func() (*pb.SettlementResponse, error)

func newTill() *till {
	return &till{
		down:       new(atomic.Bool),
		nextVerify: make(chan func() (string, error), 1),
		nextSettle: make(chan func(settlement) (*pb.SettlementResponse, error), 1),
	}
}

// wrap is called again at a restart, with a new simulator that shares the faults.
func (f *till) wrap(simulator x402.Facilitator) x402.Facilitator {
	return &till{simulator, f.down, f.nextVerify, f.nextSettle}
}

func (f *till) Verify(ctx context.Context, p *pb.PaymentPayload, r *pb.PaymentRequirements) (string, error) {
	select {
	case answer := <-f.nextVerify:
		return answer()
	default:
		return f.Facilitator.Verify(ctx, p, r)
	}
}

func (f *till) Settle(ctx context.Context, p *pb.PaymentPayload, r *pb.PaymentRequirements) (*pb.SettlementResponse, error) {
	if f.down.Load() {
		return nil, io.ErrUnexpectedEOF
	}
	settle := func() (*pb.SettlementResponse, error) { return f.Facilitator.Settle(ctx, p, r) }
	select {
	case answer := <-f.nextSettle:
		return answer(settle)
	default:
		return settle()
	}
}

// loseNextSettle loses the reply if the request arrives, and else the request.
func (f *till) loseNextSettle(arrives bool) {
	f.nextSettle <- func(settle settlement) (*pb.SettlementResponse, error) {
		if arrives {
			_, _ = settle()
		}
		return nil, io.ErrUnexpectedEOF
	}
}

// refuseNextSettle blames the payer, whatever it has.
func (f *till) refuseNextSettle() {
	f.nextSettle <- func(settlement) (*pb.SettlementResponse, error) {
		return &pb.SettlementResponse{ErrorReason: new(x402.ReasonFunds), Network: x402.BaseSepolia}, nil
	}
}
