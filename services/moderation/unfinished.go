package moderation

import (
	"context"
	"errors"
	"time"

	"github.com/automata-board/automata/internal/store"
)

// These decisions take several transactions, the first of which writes the audit trail.
const (
	banAction              = "ban_wallet"
	takeDownOfferingAction = "take_down_offering"
	takeDownFileAction     = "take_down_file"
)

// finishInterval is how often a node looks for decisions that another has left unfinished.
const finishInterval = time.Minute

// finishDecisions carries out what is left of the decisions in the trail: all of them
// at its first run, and then the recent ones. A finished decision costs only reads.
// Its calls must not overlap.
func (s *service) finishDecisions(ctx context.Context) error {
	now := s.Store.Now()
	if now.Before(s.lastFinished.Add(finishInterval)) {
		return nil
	}
	// The overlap covers a decision that was dated before the last run and committed after it.
	since := s.lastFinished.Add(-finishInterval)
	err := errors.Join(
		s.finishEach(ctx, banAction, since, s.cancelStranded),
		s.finishEach(ctx, takeDownOfferingAction, since, s.clearPurchases),
		s.finishEach(ctx, takeDownFileAction, since, func(ctx context.Context, id string) error {
			_, err := s.removeFile(ctx, id, nil)
			return err
		}),
	)
	if err == nil {
		s.lastFinished = now
	}
	return err
}

// finishEach calls finish with the subject of each decision of one kind, back to a time.
func (s *service) finishEach(ctx context.Context, action string, since time.Time, finish func(context.Context, string) error) error {
	for page := (store.Page{}); ; {
		decisions, next, err := s.Store.View(ctx).Decisions(store.AuditFilter{Action: action}, page)
		for i := 0; err == nil && i < len(decisions); i++ {
			if decisions[i].At.Before(since) {
				return nil
			}
			err = finish(ctx, decisions[i].Subject)
		}
		if page.Token = next; err != nil || next == "" {
			return err
		}
	}
}
