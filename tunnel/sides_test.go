package tunnel_test

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/testing/natstest"
	"github.com/automata-board/automata/internal/testing/pgtest"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

func pingEvery(d time.Duration) func(*server.Config) {
	return func(c *server.Config) { c.PingInterval = d }
}

// A side is a party, with the node that it calls.
type side struct {
	party.Party
	s *servertest.Server
}

func claimedGig(t *testing.T, tune ...func(*server.Config)) (buyer, worker side) {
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
	buyer = side{s.PostAs(party.New()), s}
	return buyer, side{s.ClaimAs(party.Party{Address: "José"}, buyer.Gig), other}
}

func (p side) join(subprotocols ...string) *party.Socket { return p.s.Socket(p.Party, subprotocols...) }

func (p side) reconnect() (side, error) {
	fresh, err := p.s.TryReconnect(p.Party, p.Reconnection())
	return side{fresh, p.s}, err
}

func (p side) cancelGig() { p.s.Act(p.Party, pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION) }

// await reads automata.v2 messages until one matches.
func await(t *testing.T, ws *party.Socket, match func(*pb.JoinResponse) bool) *pb.JoinResponse {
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
