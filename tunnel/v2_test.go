package tunnel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

const v2 = "automata.v2"

func hasFrames(r *pb.JoinResponse) bool { return len(r.GetFrames()) > 0 }

func TestV2PartyTalksToAPlainOne(t *testing.T) {
	buyer, worker := claimedGig(t)
	w := worker.join(v2)
	first := await(t, w, func(*pb.JoinResponse) bool { return true })
	if w.Subprotocol() != v2 || first.GetStatus().GetRole() != pb.Role_ROLE_WORKER || first.GetStatus().GetPeerPresent() {
		t.Fatalf("subprotocol %q, first message %v", w.Subprotocol(), first)
	}
	b := buyer.join()
	w.Send(text, `{"frame":{"binary":"AAH/","stream":"run","seq":1}}`)
	w.Send(text, `{"frame":{"text":"`+strings.Repeat(`\u0001`, limit)+`","stream":"run","seq":2}}`)
	b.Expect(binary, "\x00\x01\xff")
	b.Expect(text, strings.Repeat("\x01", limit))
	await(t, w, func(r *pb.JoinResponse) bool { return r.GetAck().GetStream() == "run" && r.GetAck().GetSeq() == 2 })

	buyer.cancelGig()
	await(t, w, func(r *pb.JoinResponse) bool { return r.GetClose().GetCode() == 4003 })
	w.ExpectClose(4003)
}

func TestV2FrameComesAgainUntilItIsAcknowledged(t *testing.T) {
	buyer, worker := claimedGig(t)
	b, w := buyer.join(), worker.join(v2)
	rejoin := func() {
		w.Send(websocket.CloseMessage, "")
		w.ExpectClose(websocket.CloseNoStatusReceived)
		var err error
		if worker, err = worker.reconnect(); err != nil {
			t.Fatal(err)
		}
		w = worker.join(v2)
	}
	b.Send(text, "one")
	await(t, w, hasFrames)
	rejoin()
	again := await(t, w, hasFrames).GetFrames()[0]
	w.Send(text, fmt.Sprintf(`{"ack":{"stream":%q,"seq":%d}}`, again.GetStream(), again.GetSeq()))
	rejoin()
	b.Send(text, "two")
	if next := await(t, w, hasFrames).GetFrames()[0]; again.GetText() != "one" || next.GetText() != "two" {
		t.Errorf("got %v, then %v", again, next)
	}
}

func TestV2NamesWhatIsWrongWithAMessage(t *testing.T) {
	_, worker := claimedGig(t)
	for _, c := range []struct {
		kind, code int
		data, says string
	}{
		{binary, 1003, "{}", "only text"},
		{text, 1007, "hello", "invalid JSON"},
		{text, 1007, `{"open":{"gig_id":"x"}}`, "frame or an ack"},
		{text, 1007, `{"frame":{"text":1,"binary":1,"stream":1,"seq":"é"},"ack":{"stream":1,"seq":"x"}}`, "frame.text"},
		{text, 1009, `{"frame":{"text":"` + strings.Repeat("x", limit+1) + `"}}`, ""},
	} {
		w := worker.join(v2)
		w.Send(c.kind, c.data)
		if reason := w.ExpectClose(c.code); !strings.Contains(reason, c.says) {
			t.Errorf("%.40s closed with %q", c.data, reason)
		}
		var err error
		if worker, err = worker.reconnect(); err != nil {
			t.Fatal(err)
		}
	}
}
