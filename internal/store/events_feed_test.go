package store

import (
	"slices"
	"testing"
)

func TestTheFeedGivesWhatTheDatabaseDoesAndKeepsOnlyTheNewest(t *testing.T) {
	s := openStore(t)
	feed := NewFeed(s, func(e Event) Event { return e })
	var last int64
	// The bursts fill the feed, push events out of it, and outrun it.
	for _, burst := range []int64{0, 30, maxFeedEvents - 10, maxFeedEvents + 1, 30} {
		check(t, s.Update(t.Context(), func(tx *Tx) error {
			return tx.db.Exec(`WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
				INSERT INTO events (gig_id, task_type, state, reward, version, cause, at, hidden, buyer, signer, worker)
				SELECT 'g' || n % 7, 't' || n % 2, '', '', 1, '', 1, n % 3 = 0, 'w' || n % 5, 'w' || n % 11, 'w' || n % 13 FROM numbers WHERE n > 0`, burst).Error
		}))
		cursors := []int64{0, 19, 20, last, last + burst - 1, last + burst}
		last += burst
		for _, filter := range []EventFilter{{}, {WithHidden: true}, {GigID: "g1"}, {TaskType: "t1"}, {Wallet: "w1", WithHidden: true}} {
			for _, after := range cursors {
				want, wantReached, err := s.CatchUp(t.Context(), filter, after, 10)
				check(t, err)
				got, reached, err := feed.Follow(t.Context(), filter, after, 10)
				if check(t, err); !slices.Equal(got, want) || reached != wantReached {
					t.Fatalf("%+v after %d of %d: got %v up to %d, want %v up to %d", filter, after, last, got, reached, want, wantReached)
				}
			}
		}
		if kept := len(feed.newest.events); kept > maxFeedEvents {
			t.Errorf("%d events are kept", kept)
		}
	}
}
