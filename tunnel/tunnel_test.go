package tunnel_test

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/fault"
)

const (
	text   = websocket.TextMessage
	binary = websocket.BinaryMessage
	limit  = 65536
)

func TestFaultyHandshakeDoesNotSpendTheGrant(t *testing.T) {
	_, worker := claimedGig(t)
	for name, value := range map[string]string{"Upgrade": "", "Connection": "close", "Sec-WebSocket-Version": "8", "Sec-WebSocket-Key": "short"} {
		req, _ := http.NewRequestWithContext(t.Context(), "GET", worker.s.TunnelURL(worker.Party), nil)
		req.Header = worker.Header()
		req.Header.Set("Upgrade", "websocket")
		req.Header.Set("Connection", "Upgrade")
		req.Header.Set("Sec-WebSocket-Version", "13")
		req.Header.Set("Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA==")
		req.Header.Set(name, value)
		resp, _ := http.DefaultClient.Do(req)
		expectRefusal(t, resp, 426, "UPGRADE_REQUIRED")
	}
	worker.join()
}

func TestRefusedJoinIsAJSONError(t *testing.T) {
	buyer, worker := claimedGig(t)
	for name, value := range map[string]string{"Authorization": "", "X-Agent-Identity": buyer.Address} {
		header := worker.Header()
		header.Set(name, value)
		_, resp, _ := worker.s.Dial(worker.Party, header)
		expectRefusal(t, resp, 401, "GRANT_INVALID")
	}
	worker.join()
	_, resp, _ := worker.s.Dial(worker.Party, worker.Header())
	expectRefusal(t, resp, 401, "GRANT_SPENT")

	early := buyer.s.PostAs(party.New())
	_, resp, _ = buyer.s.Dial(early, early.Header())
	expectRefusal(t, resp, 401, "GIG_UNCLAIMED")
}

func TestUpgradeHasTheCorrelationIDAndNoCompression(t *testing.T) {
	_, worker := claimedGig(t)
	header := worker.Header()
	header.Set("X-Correlation-ID", "trace-1")
	header.Set("Origin", "https://app.example")
	header.Set("X-Agent-Identity", "Jos\xe9") // as Node sends it
	_, resp, err := worker.s.Dial(worker.Party, header)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.Header.Get("X-Correlation-ID") != "trace-1" || resp.Header.Get("Sec-WebSocket-Extensions") != "" {
		t.Errorf("headers are %v", resp.Header)
	}
}

func TestFramesArriveUnchangedAndPingsAreNotRelayed(t *testing.T) {
	buyer, worker := claimedGig(t)
	b, w := buyer.join(), worker.join()
	w.Send(text, `{"type":"ping"}`)
	if _, pong, err := w.ReadMessage(); err != nil || !strings.Contains(string(pong), `"pong"`) {
		t.Fatalf("got %s, %v", pong, err)
	}
	for _, data := range []string{"", "é\x00\r\n", "{not json", strings.Repeat("x", limit)} {
		for _, kind := range []int{text, binary} {
			w.Send(kind, data)
			b.Expect(kind, data)
		}
	}
}

func TestUnlawfulFrameClosesOnlyItsSender(t *testing.T) {
	over := strings.Repeat("x", limit+1)
	for name, c := range map[string]struct {
		write func(*testing.T, *party.Socket)
		code  int
	}{
		"one byte over": {func(t *testing.T, ws *party.Socket) {
			// A client masks its frames; a mask of zeros changes nothing.
			if _, err := ws.NetConn().Write([]byte("\x82\xff\x00\x00\x00\x00\x00\x01\x00\x01\x00\x00\x00\x00" + over)); err != nil {
				t.Fatal(err)
			}
		}, 1009},
		// The client's buffer of 4 KiB cuts these into fragments.
		"in fragments": {func(_ *testing.T, ws *party.Socket) { ws.Send(text, over) }, 1009},
		"far over":     {func(_ *testing.T, ws *party.Socket) { ws.Send(binary, strings.Repeat(over, 100)) }, 1009},
		"not UTF-8":    {func(_ *testing.T, ws *party.Socket) { ws.Send(text, "\xff") }, 1007},
	} {
		t.Run(name, func(t *testing.T) {
			buyer, worker := claimedGig(t)
			b, w := buyer.join(), worker.join()
			w.Send(text, "before")
			c.write(t, w)
			w.ExpectClose(c.code)
			worker, err := worker.reconnect()
			if err != nil {
				t.Fatal(err)
			}
			worker.join().Send(text, "after")
			b.Expect(text, "before")
			b.Expect(text, "after")
		})
	}
}

func TestFramesSentBeforeAHangUpAreRelayed(t *testing.T) {
	buyer, worker := claimedGig(t)
	w := worker.join()
	for i := range 500 {
		w.Send(text, strconv.Itoa(i))
	}
	w.Close()
	b := buyer.join()
	for i := range 500 {
		b.Expect(text, strconv.Itoa(i))
	}
}

func TestReconnectAfterACleanCloseNeedsNoTakeover(t *testing.T) {
	_, worker := claimedGig(t)
	for range 20 {
		w := worker.join()
		w.Send(websocket.CloseMessage, string(websocket.FormatCloseMessage(1000, "")))
		w.ExpectClose(1000)
		var err error
		if worker, err = worker.reconnect(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOrderHoldsBothWaysAmidPingsAndACancellation(t *testing.T) {
	buyer, worker := claimedGig(t, pingEvery(time.Millisecond))
	var midway, done sync.WaitGroup
	for _, ws := range []*party.Socket{buyer.join(), worker.join()} {
		midway.Add(1)
		reached := sync.OnceFunc(midway.Done)
		done.Go(func() {
			var err error
			for i := 0; err == nil; i++ {
				err = ws.WriteMessage(text, []byte(strconv.Itoa(i)))
			}
		})
		done.Go(func() {
			defer ws.Close()
			defer reached()
			for i := 0; ; i++ {
				_, data, err := ws.ReadMessage()
				if closed, ok := errors.AsType[*websocket.CloseError](err); ok && closed.Code == 4003 && closed.Text == "Gig cancelled" {
					return
				}
				if err != nil || string(data) != strconv.Itoa(i) {
					t.Errorf("frame %d is %q: %v", i, data, err)
					return
				}
				if i == 1000 {
					reached()
				}
			}
		})
	}
	midway.Wait()
	buyer.cancelGig()
	done.Wait()
}

func TestSilentPeerIsDroppedButOneHeldBackIsNot(t *testing.T) {
	buyer, worker := claimedGig(t, pingEvery(10*time.Millisecond))
	// This worker sends past what the relay holds for an absent buyer.
	const frames = 40
	big := strings.Repeat("x", limit)
	w := worker.join()
	w.SetPingHandler(func(string) error { return nil })
	written := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < frames && err == nil; i++ {
			err = w.WriteMessage(binary, []byte(big))
		}
		written <- err
	}()

	// Two silent workers of other gigs, one after the other, show that more time
	// has passed than any peer is given.
	for range 2 {
		silent := side{buyer.s.ClaimAs(party.New(), buyer.s.PostAs(party.New()).Gig), buyer.s}
		ws, pings := silent.join(), 0
		ws.SetPingHandler(func(string) error { pings++; return nil })
		ws.ExpectClose(1001)
		if _, err := silent.reconnect(); err != nil || pings == 0 {
			t.Fatalf("after %d pings: %v", pings, err)
		}
	}
	if _, err := worker.reconnect(); !fault.Is(err, pb.ErrorReason_ERROR_REASON_STILL_CONNECTED) {
		t.Fatalf("the worker that is held back was dropped: %v", err)
	}
	b := buyer.join()
	for range frames {
		b.Expect(binary, big)
	}
	if err := <-written; err != nil {
		t.Fatal(err)
	}
}

func TestRestartTellsTheParties(t *testing.T) {
	_, worker := claimedGig(t)
	w := worker.join()
	worker.s.Restart()
	w.ExpectClose(1012)
}

func TestAPartyThatStopsReadingMissesNothingAndHoldsUpOnlyWhatIsForIt(t *testing.T) {
	buyer, worker := claimedGig(t)
	b, w := buyer.join(), worker.join()
	frame := func(i int) string { return strconv.Itoa(i) + strings.Repeat(" ", i%2*limit/2) }
	// The pong shows that the sender's frames are still read. This many fit in the relay alone.
	const accepted, all = 50, 1000
	for i := range accepted {
		w.Send(text, frame(i))
	}
	w.Send(text, `{"type":"ping"}`)
	if _, pong, err := w.ReadMessage(); err != nil || !strings.Contains(string(pong), `"pong"`) {
		t.Fatalf("got %s, %v", pong, err)
	}
	written := make(chan error, 1)
	go func() {
		var err error
		for i := accepted; i < all && err == nil; i++ {
			err = w.WriteMessage(text, []byte(frame(i)))
		}
		written <- err
	}()
	for i := range 500 {
		b.Send(text, strconv.Itoa(i))
		w.Expect(text, strconv.Itoa(i))
	}
	for i := range all {
		b.Expect(text, frame(i))
	}
	if err := <-written; err != nil {
		t.Fatal(err)
	}
}
