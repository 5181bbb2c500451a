package store

import (
	"strings"
	"testing"
)

func TestWhatNeedsAKeyIsCountedByIndex(t *testing.T) {
	s := copies(t, 2, map[string]string{})
	if s.options.URL != "" {
		t.Skip("PostgreSQL reads a small table whole")
	}
	for statement, plan := range watchPlans(t, s)(func() { _, err := s.View(t.Context()).KeyNeeds("id"); check(t, err) }) {
		if !strings.Contains(plan, "_key (key_id=?)") {
			t.Errorf("no index of keys is searched by %s%s", statement, plan)
		}
	}
}
