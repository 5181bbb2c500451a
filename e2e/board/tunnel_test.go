package board

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/testing/party"
)

const maxFrame = 65536

func TestFramesCrossUnchangedBetweenAnyKindsOfPeer(t *testing.T) {
	texts := []string{"héllo\r\n\x00", ` { "n" : 1.50 } `, `{"type":"pong"}`, `["type","ping"]`, `{"a":{"type":"ping"}}`, `{"type":"ping"`, strings.Repeat("é", maxFrame/2)}
	blobs := [][]byte{{0xff, 0, 0xfe}, []byte(`{"type":"ping"}`), bytes.Repeat([]byte{7}, maxFrame)}
	scenario(t, func(t *testing.T, b *board) {
		for _, protocol := range protocols {
			buyer, worker := b.gigIn(tunnelGranted)
			buying, working := b.JoinAs(buyer), b.through(t, protocol).JoinAs(worker)
			for from, to := range map[*party.Peer]*party.Peer{buying: working, working: buying} {
				from.Say(texts...)
				to.Hear(texts...)
				for _, blob := range blobs {
					b.OK(from.TrySend(party.Binary(blob)))
					equal(t, "a binary frame's arrival", bytes.Equal(to.Next().GetBinary(), blob), true)
				}
				from.Say("", "after an empty frame")
				to.Hear("", "after an empty frame")
			}
		}
	})
}

func TestPingIsAnsweredAndNotRelayed(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		buying, working := b.JoinAs(buyer), b.JoinAs(worker)
		for _, ping := range []string{`{"type":"ping"}`, ` { "id": 7, "type": "ping" } `} {
			buying.Say(ping)
			var pong struct {
				Type      string
				Timestamp json.RawMessage
			}
			b.OK(json.Unmarshal([]byte(buying.Next().GetText()), &pong))
			equal(t, "the answer's type", pong.Type, "pong")
			equal(t, "the presence of a timestamp", pong.Timestamp != nil, true)
		}
		buying.Say("the first to arrive")
		working.Hear("the first to arrive")
	})
}

func TestFrameOverTheLimitClosesOnlyItsSender(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		buying, working := b.JoinAs(buyer), b.JoinAs(worker)
		working.Say("before")
		_ = working.TrySend(party.Binary(make([]byte, maxFrame+1))) // the close may cut the write short
		working.ClosedWith(1009)
		b.JoinAs(b.ReconnectAs(worker)).Say("after")
		buying.Hear("before", "after")
	})
}

func TestFramesWaitForAPartyThatIsAbsent(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		working := b.JoinAs(worker)
		working.Say("one", "two")
		working.Leave()
		buying := b.JoinAs(buyer)
		buying.Hear("one", "two")
		buying.Leave()

		working = b.JoinAs(b.ReconnectAs(worker))
		working.Say("three")
		working.Flush()
		b.JoinAs(b.ReconnectAs(buyer)).Hear("three")
	})
}

func TestSenderIsSlowedPastTheBufferAndNothingIsDropped(t *testing.T) {
	// 32 MiB is more than the relay and every socket buffer on the way can hold.
	const frames = 512
	numbered := func(i int) []byte { return bytes.Repeat([]byte{byte(i >> 8), byte(i)}, maxFrame/2) }
	scenario(t, func(t *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		working := b.JoinAs(worker)
		var sent atomic.Int32
		done := make(chan error, 1)
		go func() {
			var err error
			for i := 0; i < frames && err == nil; i++ {
				err = working.TrySend(party.Binary(numbered(i)))
				sent.Add(1)
			}
			done <- err
		}()
		b.eventually("1 MiB is taken", func() bool { return sent.Load() >= 16 })
		for last := int32(0); last != sent.Load(); <-time.After(100 * time.Millisecond) {
			last = sent.Load()
		}
		if sent.Load() == frames {
			t.Error("the sender was never slowed")
		}
		buying := b.JoinAs(buyer)
		for i := range frames {
			if !bytes.Equal(buying.Next().GetBinary(), numbered(i)) {
				t.Fatalf("frame %d is missing or changed", i)
			}
		}
		b.OK(<-done)
	})
}

func TestCancelInMidStreamKeepsOrderAndClosesBothPeers(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		peers := []*party.Peer{b.JoinAs(buyer), b.JoinAs(worker)}
		for _, p := range peers {
			go func() {
				for i := range 2000 {
					if p.TrySend(party.Text(strconv.Itoa(i))) != nil {
						return
					}
				}
			}()
		}
		for _, p := range peers {
			p.Hear("0")
		}
		b.Act(buyer, cancel)
		for _, p := range peers {
			for p.Close == nil {
				b.OK(p.Read())
			}
			for i := range len(p.Unread) {
				p.Hear(strconv.Itoa(i + 1))
			}
			p.EndedBy("Gig cancelled")
		}
	})
}
