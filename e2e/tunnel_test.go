package e2e

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const maxFrame = 65536

func TestFramesCrossUnchangedBetweenAnyKindsOfPeer(t *testing.T) {
	texts := []string{"héllo\r\n\x00", ` { "n" : 1.50 } `, `{"type":"pong"}`, `["type","ping"]`, `{"a":{"type":"ping"}}`, `{"type":"ping"`, strings.Repeat("é", maxFrame/2)}
	blobs := [][]byte{{0xff, 0, 0xfe}, []byte(`{"type":"ping"}`), bytes.Repeat([]byte{7}, maxFrame)}
	scenario(t, func(t *testing.T, b *board) {
		for _, door := range doors {
			buyer, worker := b.gigIn(tunnelGranted)
			buying, working := b.join(buyer), b.through(t, door).join(worker)
			for from, to := range map[*peer]*peer{buying: working, working: buying} {
				from.say(texts...)
				to.hear(texts...)
				for _, blob := range blobs {
					b.ok(from.trySend(binary(blob)))
					equal(t, "a binary frame's arrival", bytes.Equal(to.next().GetBinary(), blob), true)
				}
				from.say("", "after an empty frame")
				to.hear("", "after an empty frame")
			}
		}
	})
}

func TestPingIsAnsweredAndNotRelayed(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		buying, working := b.join(buyer), b.join(worker)
		for _, ping := range []string{`{"type":"ping"}`, ` { "id": 7, "type": "ping" } `} {
			buying.say(ping)
			var pong struct {
				Type      string
				Timestamp json.RawMessage
			}
			b.ok(json.Unmarshal([]byte(buying.next().GetText()), &pong))
			equal(t, "the answer's type", pong.Type, "pong")
			equal(t, "the presence of a timestamp", pong.Timestamp != nil, true)
		}
		buying.say("the first to arrive")
		working.hear("the first to arrive")
	})
}

func TestFrameOverTheLimitClosesOnlyItsSender(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		buying, working := b.join(buyer), b.join(worker)
		working.say("before")
		_ = working.trySend(binary(make([]byte, maxFrame+1))) // the close may cut the write short
		working.closedWith(1009)
		b.join(b.reconnect(worker)).say("after")
		buying.hear("before", "after")
	})
}

func TestFramesWaitForAPartyThatIsAbsent(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		working := b.join(worker)
		working.say("one", "two")
		working.leave()
		buying := b.join(buyer)
		buying.hear("one", "two")
		buying.leave()

		working = b.join(b.reconnect(worker))
		working.say("three")
		working.flush()
		b.join(b.reconnect(buyer)).hear("three")
	})
}

func TestSenderIsSlowedPastTheBufferAndNothingIsDropped(t *testing.T) {
	// 32 MiB is more than the relay and every socket buffer on the way can hold.
	const frames = 512
	numbered := func(i int) []byte { return bytes.Repeat([]byte{byte(i >> 8), byte(i)}, maxFrame/2) }
	scenario(t, func(t *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		working := b.join(worker)
		var sent atomic.Int32
		done := make(chan error, 1)
		go func() {
			var err error
			for i := 0; i < frames && err == nil; i++ {
				err = working.trySend(binary(numbered(i)))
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
		buying := b.join(buyer)
		for i := range frames {
			if !bytes.Equal(buying.next().GetBinary(), numbered(i)) {
				t.Fatalf("frame %d is missing or changed", i)
			}
		}
		b.ok(<-done)
	})
}

func TestCancelInMidStreamKeepsOrderAndClosesBothPeers(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		peers := []*peer{b.join(buyer), b.join(worker)}
		for _, p := range peers {
			go func() {
				for i := range 2000 {
					if p.trySend(text(strconv.Itoa(i))) != nil {
						return
					}
				}
			}()
		}
		for _, p := range peers {
			p.hear("0")
		}
		b.act(buyer, cancel)
		for _, p := range peers {
			for p.close == nil {
				b.ok(p.read())
			}
			for i := range len(p.unread) {
				p.hear(strconv.Itoa(i + 1))
			}
			p.endedBy("Gig cancelled")
		}
	})
}
