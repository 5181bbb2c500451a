package boardkey

import (
	"strings"
	"testing"
	"time"
)

func TestAKeyIsNeededForAsLongAsItTakesOrHoldsMoney(t *testing.T) {
	at := time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)
	current, previous, retired := Key{CurrentSince: at}, Key{CurrentSince: at, ReplacedAt: at}, Key{CurrentSince: at, ReplacedAt: at, RetiredAt: at}
	for _, c := range []struct {
		key   Key
		needs Needs
		after time.Duration
		takes bool
		why   string
	}{
		{Key{}, Needs{}, 0, false, ""},
		{current, Needs{}, time.Hour, true, "current"},
		{previous, Needs{}, OfferGrace - 1, true, "until 2030-01-02T03:11:00Z"},
		{previous, Needs{}, OfferGrace, false, "until"},
		{previous, Needs{}, LeastKept, false, ""},
		{previous, Needs{Cheques: 1}, time.Hour, false, "for 1 cheque under"},
		{previous, Needs{Escrows: 2, Orders: 1}, time.Hour, false, "2 escrows and 1 A2A task"},
		{retired, Needs{Escrows: 1}, 0, false, ""},
	} {
		now := at.Add(c.after)
		if why, takes := c.key.WhyNeeded(c.needs, now), c.key.TakesEscrows(now); takes != c.takes || (why == "") != (c.why == "") || !strings.Contains(why, c.why) {
			t.Errorf("a %s key with %+v after %v: got %v and %q, want %v and %q", c.key.Status(), c.needs, c.after, takes, why, c.takes, c.why)
		}
	}
}
