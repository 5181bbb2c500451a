package server_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestStoppedServerLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	t.Run("a board's life", func(t *testing.T) {
		s := servertest.Start(t)
		useTunnel(t, s).Close()
		stillOpen := useTunnel(t, s)
		defer stillOpen.Close()
		s.Restart()
		s.Post(servertest.NewKey())
	})
}

// useTunnel passes a frame from a buyer on a WebSocket to a worker on gRPC, and
// leaves both connected.
func useTunnel(t *testing.T, s *servertest.Server) *websocket.Conn {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	posted := s.Post(servertest.NewKey())
	id, grant := posted.GetGig().GetGigId(), posted.GetTunnelGrant()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	worker, err := pb.NewTunnelServiceClient(s.Conn).Join(servertest.Bearer(ctx, s.Claim(id, "worker").GetTunnelGrant().GetToken()))
	check(err)
	check(worker.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Open{Open: &pb.TunnelOpen{GigId: id, AgentIdentity: "worker"}}}))
	buyer, res, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(s.URL, "http")+"/v1/gigs/"+id+"/tunnel",
		http.Header{"Authorization": {"Bearer " + grant.GetToken()}, "X-Agent-Identity": {grant.GetAgentIdentity()}})
	check(err)
	res.Body.Close()
	check(buyer.WriteMessage(websocket.TextMessage, []byte("hello")))
	for {
		news, err := worker.Recv()
		if check(err); len(news.GetFrames()) > 0 {
			return buyer
		}
	}
}
