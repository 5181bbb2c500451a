// Package limit bounds what one client, and all clients together, can take of a server.
package limit

import (
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

const (
	// burstSeconds is how many seconds of its rate a client may use at once.
	burstSeconds = 4
	// maxClients bounds memory. The client that was heard least lately starts afresh.
	maxClients = 100_000
)

// Client gives the name under which an IP address is counted. One IPv6 subscriber has a whole /64.
func Client(address string) string {
	if ip, err := netip.ParseAddr(address); err == nil && ip.Unmap().Is6() {
		return netip.PrefixFrom(ip, 64).Masked().String()
	}
	return address
}

// Rate keeps a token bucket for each client. A nil Rate allows everything.
type Rate struct {
	perSecond int
	now       func() time.Time
	buckets   *lru.Cache[string, *rate.Limiter]
}

// NewRate gives nil for a rate of 0.
func NewRate(perSecond int, now func() time.Time) *Rate {
	if perSecond == 0 {
		return nil
	}
	buckets, _ := lru.New[string, *rate.Limiter](maxClients) // fails only for a size below 1
	return &Rate{perSecond: perSecond, now: now, buckets: buckets}
}

// Allow counts one request. Its error is a fault.
func (r *Rate) Allow(client string) error {
	if r == nil {
		return nil
	}
	bucket, ok := r.buckets.Get(client)
	if !ok {
		bucket = rate.NewLimiter(rate.Limit(r.perSecond), r.perSecond*burstSeconds)
		if other, raced, _ := r.buckets.PeekOrAdd(client, bucket); raced {
			bucket = other
		}
	}
	if bucket.AllowN(r.now(), 1) {
		return nil
	}
	return later(pb.ErrorReason_ERROR_REASON_RATE_LIMITED, "this address is over its limit of %d requests a second", r.perSecond)
}

func later(reason pb.ErrorReason, format string, args ...any) error {
	refusal := fault.New(reason, format, args...)
	refusal.RetryAfter = time.Second
	return refusal
}
