package intercept

import (
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
)

const (
	// burstSeconds is how many seconds of its rate a client may use at once.
	burstSeconds = 4
	// maxClients bounds memory. The client that was heard least lately starts afresh.
	maxClients = 100_000
)

// limiter keeps a token bucket for each client. A nil limiter allows everything.
type limiter struct {
	rate    int
	buckets *lru.Cache[string, *rate.Limiter]
}

func newLimiter(perSecond int) *limiter {
	if perSecond == 0 {
		return nil
	}
	buckets, _ := lru.New[string, *rate.Limiter](maxClients) // fails only for a size below 1
	return &limiter{rate: perSecond, buckets: buckets}
}

func (l *limiter) allow(address string, now time.Time) error {
	if l == nil {
		return nil
	}
	// One IPv6 subscriber has a whole /64.
	if ip, err := netip.ParseAddr(address); err == nil && ip.Unmap().Is6() {
		address = netip.PrefixFrom(ip, 64).Masked().String()
	}
	bucket, ok := l.buckets.Get(address)
	if !ok {
		bucket = rate.NewLimiter(rate.Limit(l.rate), l.rate*burstSeconds)
		if other, raced, _ := l.buckets.PeekOrAdd(address, bucket); raced {
			bucket = other
		}
	}
	if bucket.AllowN(now, 1) {
		return nil
	}
	refusal := fault.New(pb.ErrorReason_ERROR_REASON_RATE_LIMITED, "this address is over its limit of %d requests a second", l.rate)
	refusal.RetryAfter = time.Second
	return refusal
}
