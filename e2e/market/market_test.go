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
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/spectest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/restconn"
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
	*party.Client
	http    *http.Client
	faults  facilitatortest.Faults
	data    string
	replies *transcript
}

func open(t *testing.T, tune ...func(*server.Config)) *market {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	m := new(market)
	m.Server = servertest.Start(t, append(tune, m.faults.Use, func(c *server.Config) { m.data = c.Data })...)
	m.replies = &transcript{next: spectest.Transport(t, m.URL)}
	m.http = &http.Client{Transport: m.replies}
	conn, err := restconn.New(m.URL, m.http)
	m.Client = party.NewClient(ctx, t, conn, m.Server.Clock)
	m.OK(err)
	m.BaseURL = m.URL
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

func (m *market) refused(err error, status int, reason string) {
	m.T.Helper()
	_ = m.refusal(err, status, reason)
}

func (m *market) refusal(err error, status int, reason string) *fault.Error {
	m.T.Helper()
	if err == nil {
		m.T.Fatalf("the call succeeded, want %d %s", status, reason)
	}
	f := fault.From(err)
	if f.HTTPStatus() != status || f.Reason.String() != "ERROR_REASON_"+reason {
		m.T.Fatalf("got %d %v (%v), want %d %s", f.HTTPStatus(), f.Reason, err, status, reason)
	}
	return f
}

func errOf[T any](_ T, err error) error { return err }

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func same[T comparable](t testing.TB, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func near(t testing.TB, what string, got, want time.Time) {
	t.Helper()
	if got.Sub(want).Abs() > margin {
		t.Fatalf("%s: got %v, want about %v", what, got, want)
	}
}

// raw makes a request as a client with no generated code would.
func (m *market) raw(method, path, bearer, body string) (int, string) {
	m.T.Helper()
	req, err := http.NewRequestWithContext(m.Ctx, method, m.URL+path, strings.NewReader(body))
	m.OK(err)
	if bearer != "" {
		req.Header.Set("Authorization", "Bearer "+bearer)
	}
	resp, err := m.http.Do(req)
	m.OK(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	m.OK(err)
	return resp.StatusCode, string(text)
}

// stands checks a gig and its status as they are now.
func (m *market) stands(id string, state pb.LifecycleState, reward pb.RewardStatus) {
	m.T.Helper()
	status, g := m.Status(id), m.Gig(id)
	equal(m.T, "the state in the status", status.GetLifecycleState(), state)
	equal(m.T, "the reward in the status", status.GetRewardStatus(), reward)
	equal(m.T, "the state on the gig", g.GetLifecycleState(), state)
	equal(m.T, "the reward on the gig", g.GetRewardStatus(), reward)
}

// comesTo waits for a state that a settlement in the background brings.
func (m *market) comesTo(id string, state pb.LifecycleState, reward pb.RewardStatus) {
	m.T.Helper()
	for status := m.Status(id); status.GetLifecycleState() != state || status.GetRewardStatus() != reward; {
		version := status.GetLifecycleVersion()
		var err error
		status, err = m.GetGigStatus(m.Ctx, &pb.GetGigStatusRequest{Id: id, AfterVersion: &version, WaitSeconds: 40})
		m.OK(err)
		if status.GetLifecycleVersion() == version {
			break
		}
	}
	m.stands(id, state, reward)
}

func (m *market) holds(p party.Party, want int) {
	m.T.Helper()
	reply, err := m.GetSimulatorBalance(m.Ctx, &pb.GetSimulatorBalanceRequest{Address: p.Address})
	m.OK(err)
	equal(m.T, "the balance", reply.GetBalance(), strconv.Itoa(want))
}

func (m *market) operator() context.Context {
	return servertest.Bearer(m.Ctx, m.SignIn(m.Operator, pb.Scope_SCOPE_HUB_OPERATE))
}

func (m *market) reviewer() context.Context {
	return servertest.Bearer(m.Ctx, m.SignIn(m.Reviewer, pb.Scope_SCOPE_HUB_REVIEW))
}
