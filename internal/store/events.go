package store

import (
	"context"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/reward"
)

// Event is one transition of a public gig.
type Event struct {
	// Seq is the event's cursor.
	Seq      int64 `gorm:"->"`
	GigID    string
	TaskType string
	State    gig.State
	Reward   reward.Status
	Version  int32
	Cause    gig.Cause
	At       time.Time `gorm:"serializer:millis"`
	// Hidden is set if the gig is.
	Hidden bool
	// Parties are the wallets that the event is for.
	Parties gig.Parties `gorm:"embedded"`
}

func (tx *Tx) addEvents(g *gig.Gig, changes []gig.Change) {
	for i := 0; g.Public && i < len(changes); i++ {
		c := changes[i]
		tx.events = append(tx.events, Event{
			GigID: g.ID, TaskType: g.Brief.TaskType, State: c.To, Reward: c.Reward, Version: c.Version, Cause: c.Cause, At: c.At, Hidden: g.Terms.Hidden(),
			Parties: c.Parties,
		})
	}
}

// writeEvents is a transaction's last step, since readers of LastEvent wait from
// here until its commit.
func (tx *Tx) writeEvents() error {
	for _, e := range tx.events {
		err := tx.write("INSERT INTO events (gig_id, task_type, state, reward, version, cause, at, hidden, buyer, signer, worker) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			e.GigID, e.TaskType, string(e.State), string(e.Reward), e.Version, string(e.Cause), instant(e.At), e.Hidden,
			e.Parties.Buyer, e.Parties.Signer, e.Parties.Worker)
		if err != nil {
			return err
		}
	}
	return nil
}

// EventFilter narrows the events. Its zero value lets through all but those of hidden gigs.
type EventFilter struct {
	GigID, TaskType string
	WithHidden      bool
	// Wallet, if set, leaves only the events whose Parties have it.
	Wallet string
}

// admits is the condition of View.Events, for an event in memory.
func (f EventFilter) admits(e Event) bool {
	return (f.WithHidden || !e.Hidden) && (f.GigID == "" || f.GigID == e.GigID) &&
		(f.TaskType == "" || f.TaskType == e.TaskType) && (f.Wallet == "" || e.Parties.Has(f.Wallet))
}

// LastEvent gives the cursor of the newest event, or 0. No event that commits
// later has a lower one.
func (v View) LastEvent() (int64, error) {
	cursor, err := v.engine.lastEvent(v.db)
	return cursor, failed(err)
}

// Events gives up to limit events that are after one cursor and not after another.
func (v View) Events(filter EventFilter, after, upTo int64, limit int) (events []Event, err error) {
	c := where("seq > ? AND seq <= ?", after, upTo)
	if !filter.WithHidden {
		c = c.and("NOT hidden")
	}
	if filter.GigID != "" {
		c = c.and("gig_id = ?", filter.GigID)
	}
	if filter.TaskType != "" {
		c = c.and("task_type = ?", filter.TaskType)
	}
	if filter.Wallet != "" {
		err = eventsOf(v.db, filter.Wallet, c, limit).Find(&events).Error
	} else {
		err = v.db.Where(c.sql, c.args...).Order("seq").Limit(limit).Find(&events).Error
	}
	return events, failed(err)
}

// CatchUp gives up to limit events after a cursor, and the cursor that it has reached.
// Many streams may replay at once, so they take turns on a quarter of the
// connections, and no other read waits behind them.
func (s *Store) CatchUp(ctx context.Context, filter EventFilter, after int64, limit int) (events []Event, reached int64, err error) {
	if err := s.streams.Acquire(ctx, 1); err != nil {
		return nil, after, err
	}
	defer s.streams.Release(1)
	view := s.View(ctx)
	if reached, err = view.LastEvent(); err != nil || reached <= after {
		return nil, after, err
	}
	if events, err = view.Events(filter, after, reached, limit); len(events) == limit {
		reached = events[limit-1].Seq
	}
	return events, reached, err
}
