package store

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
)

// Check reports whether the database can be read and, if a write has failed,
// whether it takes writes again.
func (s *Store) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var n int
	if err := s.readers.WithContext(ctx).Raw("SELECT count(*) FROM probes").Scan(&n).Error; err != nil || !s.failing.Load() {
		return failed(err)
	}
	// On a full disk, a small write may still fit where a real one didn't.
	ballast := make([]byte, 256<<10)
	rand.Read(ballast)
	err := s.Update(ctx, func(tx *Tx) error {
		return failed(tx.db.Exec("INSERT INTO probes SELECT ?", ballast).Error)
	})
	if err == nil {
		err = s.Update(ctx, func(tx *Tx) error { return failed(tx.db.Exec("DELETE FROM probes").Error) })
	}
	s.failing.Store(err != nil)
	return err
}

// Census is what an operator watches.
type Census struct {
	// Gigs counts those that haven't ended.
	Gigs  map[gig.State]int64
	Holds int64
	// OldestHold is how long the oldest held payment has been open.
	OldestHold time.Duration
}

// Census counts what is under way. Its cost doesn't grow with what has ended.
func (v View) Census() (Census, error) {
	var states []struct {
		State gig.State
		Count int64
	}
	err := v.db.Raw(`SELECT state, count(*) AS count FROM (
		SELECT state FROM gigs WHERE due_at > 0
		UNION ALL SELECT state FROM gigs WHERE due_at = 0 AND id IN (SELECT subject FROM payments WHERE due_at > 0)
	) AS open WHERE state NOT IN ('CLOSED', 'CANCELLED', 'EXPIRED', 'FAILED') GROUP BY state`).Scan(&states).Error
	if err != nil {
		return Census{}, failed(err)
	}
	var holds struct{ Count, Since int64 }
	err = v.db.Raw(`SELECT count(*) AS count, coalesce(min(created_at), ?) AS since FROM payments WHERE due_at > 0 AND status = 'HELD'`,
		v.Now.UnixMilli()).Scan(&holds).Error
	c := Census{Gigs: map[gig.State]int64{}, Holds: holds.Count, OldestHold: v.Now.Sub(time.UnixMilli(holds.Since))}
	for _, s := range states {
		c.Gigs[s.State] = s.Count
	}
	return c, failed(err)
}
