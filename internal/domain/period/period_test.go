package period_test

import (
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/period"
)

var now = time.Date(2026, 1, 31, 23, 30, 0, 0, time.FixedZone("", -5*3600))

func TestADateNamesAllOfItsDayMonthOrYearInTheReadersZone(t *testing.T) {
	for want, texts := range map[string][]string{
		"2026-03-01 00:00 2026-03-02 00:00": {"2026-03-01", " 2026-3-1 ", "2026/03/01", "20260301", "1 mar 2026", "1st March 2026", "March 1, 2026"},
		"2025-12-01 00:00 2026-01-01 00:00": {"2025-12", "dec 2025", "December 2025", "Last  month"},
		"2026-01-01 00:00 2027-01-01 00:00": {"2026", "this year"},
		"2026-01-31 00:00 2026-02-01 00:00": {"today", "0d"},
		"2026-01-30 00:00 2026-01-31 00:00": {"Yesterday", "1 day ago"},
		"2026-03-01 07:00 2026-03-01 07:00": {"2026-03-01 07:00", "2026-03-01t12:00:00.5z", "2026-03-01T13:00:00+01:00", "2026-03-01T13:00:00 01:00"},
	} {
		for _, text := range texts {
			start, _, fromErr := period.Range(text, "", now)
			_, end, toErr := period.Range("", text, now)
			const layout = "2006-01-02 15:04"
			if got := start.In(now.Location()).Format(layout) + " " + end.In(now.Location()).Format(layout); got != want || fromErr != nil || toErr != nil {
				t.Errorf("%q is %s (%v, %v), want %s", text, got, fromErr, toErr, want)
			}
		}
	}
}

func TestAnUnclearOrBackwardRangeIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"3/4/2026", "", "such as"}, {"2026-02-30", "", "such as"}, {"", "soon", "such as"}, {"1772323200", "", "such as"}, {"2026-03-02", "2026-03-01", "after"},
	} {
		if _, _, err := period.Range(c[0], c[1], now); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}
