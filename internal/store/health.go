package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/reward"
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
	err = v.db.Raw(`SELECT count(*) AS count, coalesce(min(created_at), ?) AS since FROM payments WHERE due_at > 0 AND status = 'HELD' AND escrow_state = ''`,
		v.Now.UnixMilli()).Scan(&holds).Error
	c := Census{Gigs: map[gig.State]int64{}, Holds: holds.Count, OldestHold: v.Now.Sub(time.UnixMilli(holds.Since))}
	for _, s := range states {
		c.Gigs[s.State] = s.Count
	}
	return c, failed(err)
}

// EscrowCensus counts the escrows that haven't ended.
type EscrowCensus struct {
	States              map[reward.EscrowState]int64
	Stuck, NearDeadline int64
}

// EscrowCensus counts what is under way. Its cost doesn't grow with what has ended.
func (v View) EscrowCensus() (c EscrowCensus, err error) {
	var states []struct {
		EscrowState reward.EscrowState
		Count       int64
	}
	stuck, near := v.escrowsAtRisk()
	err = cmp.Or(
		v.db.Raw(`SELECT escrow_state, count(*) AS count FROM payments
			WHERE escrow_state <> '' AND escrow_state IN ('FUNDING', 'FUNDED', 'CAPTURING', 'RETURNING') GROUP BY escrow_state`).Scan(&states).Error,
		v.db.Table("payments").Where(stuck.sql, stuck.args...).Count(&c.Stuck).Error,
		v.db.Table("payments").Where(near.sql, near.args...).Count(&c.NearDeadline).Error)
	c.States = map[reward.EscrowState]int64{}
	for _, s := range states {
		c.States[s.EscrowState] = s.Count
	}
	return c, failed(err)
}
