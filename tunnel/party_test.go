package tunnel_test

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/natstest"
	"github.com/automata-board/automata/internal/pgtest"

	"github.com/google/uuid"
	"github.com/gorilla/websocket"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/servertest"
	"github.com/automata-board/automata/internal/wire"
)

// hang is when a test gives up on a socket.
const hang = time.Minute

func pingEvery(d time.Duration) func(*server.Config) {
	return func(c *server.Config) { c.PingInterval = d }
}

// party holds a grant.
type party struct {
	t     *testing.T
	s     *servertest.Server
	gigID string
	grant *pb.TunnelGrant
}

func claimedGig(t *testing.T, tune ...func(*server.Config)) (buyer, worker party) {
	t.Helper()
	// On PostgreSQL, each party has a node of its own.
	if os.Getenv(pgtest.Shared) != "" {
		nats := natstest.Start(t)
		tune = append(tune, func(c *server.Config) { c.NATS = nats.URL })
	}
	s := servertest.Start(t, tune...)
	other := s
	if s.Config().NATS != "" {
		other = s.Twin()
	}
	posted := s.Post(servertest.NewKey())
	id := posted.GetGig().GetGigId()
	return party{t, s, id, posted.GetTunnelGrant()}, party{t, other, id, s.Claim(id, "José").GetTunnelGrant()}
}

func (p party) url() string { return p.s.URL + "/v1/gigs/" + p.gigID + "/tunnel" }

func (p party) header() http.Header {
	return http.Header{"Authorization": {"Bearer " + p.grant.GetToken()}, "X-Agent-Identity": {p.grant.GetAgentIdentity()}}
}

// dial offers compression, as most clients do.
func (p party) dial(header http.Header, subprotocols ...string) (*websocket.Conn, *http.Response, error) {
	dialer := websocket.Dialer{EnableCompression: true, Subprotocols: subprotocols}
	ws, resp, err := dialer.Dial("ws"+strings.TrimPrefix(p.url(), "http"), header)
	if err == nil {
		p.t.Cleanup(func() { ws.Close() })
		err = ws.SetReadDeadline(time.Now().Add(hang))
	}
	return ws, resp, err
}

func (p party) join(subprotocols ...string) *websocket.Conn {
	p.t.Helper()
	ws, resp, err := p.dial(p.header(), subprotocols...)
	if err != nil {
		p.t.Fatalf("join: %v: %v", err, resp)
	}
	resp.Body.Close()
	return ws
}

func (p party) reconnect() (party, error) {
	resp, err := pb.NewTunnelServiceClient(p.s.Conn).Reconnect(servertest.Bearer(p.t.Context(), p.grant.GetToken()),
		&pb.ReconnectRequest{Id: p.gigID, MessageId: uuid.NewString(), Sender: p.grant.GetAgentIdentity(), Role: p.grant.GetRole()})
	p.grant = resp.GetTunnelGrant()
	return p, err
}

func (p party) cancelGig() {
	p.t.Helper()
	_, err := pb.NewLifecycleServiceClient(p.s.Conn).ActOnGig(servertest.Bearer(p.t.Context(), p.grant.GetToken()), &pb.ActOnGigRequest{
		Id: p.gigID, MessageId: uuid.NewString(), Sender: p.grant.GetAgentIdentity(),
		Type: pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION, Payload: &pb.TaskAction{GigId: p.gigID},
	})
	if err != nil {
		p.t.Fatal(err)
	}
}

func send(t *testing.T, ws *websocket.Conn, kind int, data string) {
	t.Helper()
	if err := ws.WriteMessage(kind, []byte(data)); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, ws *websocket.Conn, kind int, want string) {
	t.Helper()
	gotKind, got, err := ws.ReadMessage()
	if err != nil || gotKind != kind || string(got) != want {
		t.Fatalf("got %.40q (kind %d, %d bytes, %v), want %.40q (kind %d)", got, gotKind, len(got), err, want, kind)
	}
}

// expectClose passes over any messages before the closing frame, and gives its reason.
func expectClose(t *testing.T, ws *websocket.Conn, code int) string {
	t.Helper()
	var err error
	for err == nil {
		_, _, err = ws.ReadMessage()
	}
	closed, ok := errors.AsType[*websocket.CloseError](err)
	if !ok || closed.Code != code {
		t.Fatalf("got %v, want close code %d", err, code)
	}
	return closed.Text
}

// await reads automata.v2 messages until one matches.
func await(t *testing.T, ws *websocket.Conn, match func(*pb.JoinResponse) bool) *pb.JoinResponse {
	t.Helper()
	for {
		response := new(pb.JoinResponse)
		_, data, err := ws.ReadMessage()
		if err = errors.Join(err, wire.Unmarshal(data, response)); err != nil {
			t.Fatal(err)
		}
		if match(response) {
			return response
		}
	}
}

func expectRefusal(t *testing.T, resp *http.Response, status int, reason string) {
	t.Helper()
	if resp == nil {
		t.Fatal("no response")
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	if resp.StatusCode != status || !strings.Contains(string(body), `"reason":"`+reason+`"`) {
		t.Errorf("got %d %s, want %d %s", resp.StatusCode, body, status, reason)
	}
}
