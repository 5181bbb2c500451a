package board

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/spectest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/restconn"
)

func TestMain(m *testing.M) { binarytest.Main(m) }

// patience turns a hang into a failure. No test passes by waiting it out.
const patience = time.Minute

const (
	discoverable  = pb.LifecycleState_LIFECYCLE_STATE_DISCOVERABLE
	tunnelGranted = pb.LifecycleState_LIFECYCLE_STATE_TUNNEL_GRANTED
	inProgress    = pb.LifecycleState_LIFECYCLE_STATE_IN_PROGRESS
	delivered     = pb.LifecycleState_LIFECYCLE_STATE_DELIVERED
	closed        = pb.LifecycleState_LIFECYCLE_STATE_CLOSED
	cancelled     = pb.LifecycleState_LIFECYCLE_STATE_CANCELLED
	expired       = pb.LifecycleState_LIFECYCLE_STATE_EXPIRED
	failed        = pb.LifecycleState_LIFECYCLE_STATE_FAILED

	deliver = pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY
	accept  = pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE
	cancel  = pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION
	abandon = pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT
)

// A refusal is what the contract promises of an error.
type refusal struct {
	status int
	reason pb.ErrorReason
}

var (
	invalidRequest    = refusal{400, pb.ErrorReason_ERROR_REASON_INVALID_REQUEST}
	paymentMalformed  = refusal{400, pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED}
	grantInvalid      = refusal{401, pb.ErrorReason_ERROR_REASON_GRANT_INVALID}
	grantSpent        = refusal{401, pb.ErrorReason_ERROR_REASON_GRANT_SPENT}
	gigUnclaimed      = refusal{401, pb.ErrorReason_ERROR_REASON_GIG_UNCLAIMED}
	gigEnded          = refusal{401, pb.ErrorReason_ERROR_REASON_GIG_ENDED}
	tokenInvalid      = refusal{401, pb.ErrorReason_ERROR_REASON_TOKEN_INVALID}
	paymentRequired   = refusal{402, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED}
	paymentUnverified = refusal{402, pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED}
	paymentInvalid    = refusal{402, pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID}
	paymentFailed     = refusal{402, pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED}
	paymentHeld       = refusal{402, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD}
	scopeMissing      = refusal{403, pb.ErrorReason_ERROR_REASON_SCOPE_MISSING}
	gigNotFound       = refusal{404, pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND}
	gigTaken          = refusal{404, pb.ErrorReason_ERROR_REASON_GIG_TAKEN}
	gigExpired        = refusal{404, pb.ErrorReason_ERROR_REASON_GIG_EXPIRED}
	ownGig            = refusal{404, pb.ErrorReason_ERROR_REASON_OWN_GIG}
	wrongState        = refusal{409, pb.ErrorReason_ERROR_REASON_WRONG_STATE}
	stillConnected    = refusal{409, pb.ErrorReason_ERROR_REASON_STILL_CONNECTED}
	keyConflict       = refusal{409, pb.ErrorReason_ERROR_REASON_IDEMPOTENCY_CONFLICT}
	rateLimited       = refusal{429, pb.ErrorReason_ERROR_REASON_RATE_LIMITED}
	limitReached      = refusal{429, pb.ErrorReason_ERROR_REASON_LIMIT_REACHED}
)

// A client calls a server through one protocol, and has the checks of this suite.
type client struct{ party.Client }

func newClient(t testing.TB, conn grpc.ClientConnInterface, now func() time.Time) *client {
	ctx, stop := context.WithTimeout(t.Context(), patience)
	t.Cleanup(stop)
	return &client{*party.NewClient(ctx, t, conn, now)}
}

func restClient(t testing.TB, url string, transport http.RoundTripper, now func() time.Time) *client {
	t.Helper()
	conn, err := restconn.New(url, &http.Client{Transport: transport})
	if err != nil {
		t.Fatal(err)
	}
	return newClient(t, conn, now)
}

// A board is a server of its own, and a client at the protocol under test.
type board struct {
	*client
	server   *servertest.Server
	protocol string
}

var protocols = []string{"grpc", "rest"}

func start(t *testing.T, protocol string, tune ...func(*server.Config)) *board {
	t.Helper()
	b := &board{server: servertest.Start(t, tune...), protocol: protocol}
	b.client = b.through(t, protocol)
	return b
}

func (b *board) through(t testing.TB, protocol string) *client {
	t.Helper()
	if protocol == "grpc" {
		return newClient(t, b.server.Conn, b.server.Now)
	}
	return restClient(t, b.server.URL, spectest.Transport(t, b.server.URL), b.server.Now)
}

func (b *board) restart() {
	b.T.Helper()
	b.server.Restart()
	b.client = b.through(b.T, b.protocol)
}

func eachProtocol(t *testing.T, scenario func(t *testing.T, protocol string)) {
	t.Parallel()
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			scenario(t, protocol)
		})
	}
}

// scenario runs once over gRPC and once over REST, each on a new board.
func scenario(t *testing.T, run func(t *testing.T, b *board), tune ...func(*server.Config)) {
	eachProtocol(t, func(t *testing.T, protocol string) { run(t, start(t, protocol, tune...)) })
}

// refused fails the test unless err is one of the refusals.
func (c *client) refused(err error, anyOf ...refusal) {
	c.T.Helper()
	_ = c.refusal(err, anyOf...)
}

// refusal is refused for a test that goes on to look at the details.
func (c *client) refusal(err error, anyOf ...refusal) *fault.Error {
	c.T.Helper()
	e := fault.From(err)
	if e == nil {
		c.T.Fatalf("succeeded, want %v", anyOf)
	}
	for _, want := range anyOf {
		if e.Reason == want.reason && e.HTTPStatus() == want.status && e.Message != "" {
			return e
		}
	}
	c.T.Fatalf("refused with %d %v (%v), want %v", e.HTTPStatus(), e.Reason, err, anyOf)
	return nil
}

func (r refusal) String() string { return http.StatusText(r.status) + " " + r.reason.String() }

func errOf[T any](_ T, err error) error { return err }

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// eventually waits for something that the server does on its own time.
func (c *client) eventually(what string, happened func() bool) {
	c.T.Helper()
	for !happened() {
		select {
		case <-c.Ctx.Done():
			c.T.Fatalf("gave up waiting until %s", what)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// atOnce releases n calls together and waits for all of them.
func atOnce(n int, call func(i int)) {
	var calls sync.WaitGroup
	gate := make(chan struct{})
	for i := range n {
		calls.Go(func() {
			<-gate
			call(i)
		})
	}
	close(gate)
	calls.Wait()
}
