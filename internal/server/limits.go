package server

import (
	"cmp"
	"time"

	"github.com/automata-board/automata/internal/relay"

	"github.com/automata-board/automata/internal/transport/limit"
)

// The limits that have no setting. docs/reference/limits.md states them.
const (
	headerTimeout = 10 * time.Second
	maxHeaders    = 64 << 10
	clientBodies  = 8 << 20
	clientUnsent  = 16 << 20
	allBodies     = 64 << 20
)

func (s *settings) checkLimits(p *problems) {
	p.unless(s.RateLimit >= 0, "rate-limit", "must not be negative")
	p.unless(s.MaxOpenClaims >= 0, "max-open-claims", "must not be negative")
	p.unless(s.MaxClientConnections >= 0, "max-client-connections", "must not be negative")
	p.unless(s.StorageQuota >= 0 && s.StorageQuota <= 1<<30, "storage-quota", "must be from 0 to %d", 1<<30)
	p.unless(s.MinFreeDisk >= 0, "min-free-disk", "must not be negative")
	p.unless(s.MaxConnections >= 1, "max-connections", "must be at least 1")
	p.unless(s.MaxFrameMemory >= 1, "max-frame-memory", "must be at least 1")
}

// pool has no limit for each client where there is no rate limit: the operator
// has then said that one address may stand for many.
func (s *settings) pool(unit string, each, all int) *limit.Pool {
	if s.RateLimit == 0 {
		each = 0
	}
	return &limit.Pool{Unit: unit, Each: each, All: all}
}

// bytesPerDay is 0, which lifts the quotas, where there is no rate limit.
func (s *settings) bytesPerDay() int64 {
	if s.RateLimit == 0 {
		return 0
	}
	return int64(s.StorageQuota) << 20
}

func (s *settings) frameBudget() relay.Budget {
	all := s.MaxFrameMemory << 20
	return relay.Budget{All: all, Each: cmp.Or(s.pool("", all/4, all).Each, all)}
}
