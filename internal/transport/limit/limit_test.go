package limit

import (
	"math/rand/v2"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

const (
	allowed    = pb.ErrorReason_ERROR_REASON_UNSPECIFIED
	overOwn    = pb.ErrorReason_ERROR_REASON_RATE_LIMITED
	overShared = pb.ErrorReason_ERROR_REASON_UNAVAILABLE
)

func reason(t *testing.T, err error) pb.ErrorReason {
	t.Helper()
	if err == nil {
		return allowed
	}
	if fault.From(err).RetryAfter == 0 {
		t.Errorf("%q doesn't say when to try again", err)
	}
	return fault.From(err).Reason
}

func TestAPoolRefusesExactlyWhatWouldPassALimitAndForgetsIdleClients(t *testing.T) {
	for _, each := range []int{0, 5} {
		random, pool, held := rand.New(rand.NewPCG(1, 2)), &Pool{Each: each, All: 12}, map[string]int{}
		for range 2000 {
			client, n := []string{"", "a", "b"}[random.IntN(3)], random.IntN(4)
			if random.IntN(3) == 0 {
				n = min(n, held[client])
				pool.Give(client, n)
				held[client] -= n
				continue
			}
			want := allowed
			if each > 0 && client != "" && held[client]+n > each {
				want = overOwn
			} else if held[""]+held["a"]+held["b"]+n > 12 {
				want = overShared
			}
			if got := reason(t, pool.Take(client, n)); got != want {
				t.Fatalf("with %v held, %q taking %d got %v, want %v", held, client, n, got, want)
			}
			if want == allowed {
				held[client] += n
			}
		}
		for client, n := range held {
			pool.Give(client, n)
		}
		if pool.total != 0 || len(pool.held) != 0 {
			t.Errorf("an idle pool holds %d: %v", pool.total, pool.held)
		}
	}
}

func TestEachClientGetsItsRateAndFourSecondsOfItAtOnce(t *testing.T) {
	now := time.Unix(1000, 0)
	clock := func() time.Time { return now }
	rate := NewRate(10, clock)
	for _, c := range []struct {
		pause  time.Duration
		client string
		want   int
	}{{0, "a", 40}, {0, "b", 40}, {0, "a", 0}, {time.Second / 2, "a", 5}, {time.Hour, "a", 40}} {
		now = now.Add(c.pause)
		got := 0
		for range 100 {
			if reason(t, rate.Allow(c.client)) != overOwn {
				got++
			}
		}
		if got != c.want {
			t.Errorf("%+v: %d were allowed", c, got)
		}
	}
	if err := NewRate(0, clock).Allow("a"); err != nil {
		t.Errorf("with no limit: %v", err)
	}
}

func TestAnIPv6SubscriberIsOneClient(t *testing.T) {
	for address, want := range map[string]string{
		"192.0.2.1": "192.0.2.1", "::ffff:192.0.2.1": "::ffff:192.0.2.1", "inproc": "inproc",
		"2001:db8:0:1:ffff::1": "2001:db8:0:1::/64", "2001:DB8:0:1::2": "2001:db8:0:1::/64", "2001:db8:0:2::1": "2001:db8:0:2::/64",
	} {
		if got := Client(address); got != want {
			t.Errorf("%s is counted as %s", address, got)
		}
	}
}
