package webhook

import (
	"testing"
	"time"
)

var start = time.Unix(1_800_000_000, 0)

func TestAWebhookIsTriedTenTimesOverDaysAndAgainAfterAResend(t *testing.T) {
	for jitter, want := range map[float64]time.Duration{0: 75*time.Hour + 35*time.Minute + 5*time.Second, 1: 90*time.Hour + 42*time.Minute + 6*time.Second} {
		w := New("id", Test, "", Receiver{}, start)
		for round := int32(1); round <= 2; round++ {
			for w.Resend(start); w.Status == Pending; {
				now := w.DueAt
				w.TakeUp(now)
				if !w.DueAt.After(now.Add(Timeout)) {
					t.Fatalf("it is due again at %v, while an attempt may be under way", w.DueAt)
				}
				w.Fail(Failure{Message: "no"}, jitter, now)
			}
			if took := w.UpdatedAt.Sub(start); w.Status != Failed || w.Attempts != 10*round || took != want || !w.DueAt.IsZero() {
				t.Errorf("with jitter %v, after %v it is %+v", jitter, took, w)
			}
		}
	}
}

func TestAReceiverMayPutTheNextAttemptOffWithinBounds(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{-time.Hour: 5 * time.Second, time.Second: 5 * time.Second, time.Hour: time.Hour, 1000 * time.Hour: longestPause} {
		w := New("id", Test, "", Receiver{}, start)
		if w.Fail(Failure{RetryAfter: asked}, 0, start); w.DueAt.Sub(start) != want {
			t.Errorf("asked for %v, it waits %v, want %v", asked, w.DueAt.Sub(start), want)
		}
	}
}
