package reward

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestMoneyMovesOnlyOnceItWasAuthorizedAndAnEndIsAnEnd(t *testing.T) {
	want := map[Status]string{
		None: "", Paid: "", Bounced: "", Void: "",
		Offered:    "authorize>AUTHORIZED cancel>VOID reopen>OFFERED",
		Authorized: "accept>AUTHORIZED bounce>BOUNCED cancel>VOID dispute>DISPUTED hold>HELD pay>PAID reopen>OFFERED",
		Disputed:   "accept>AUTHORIZED bounce>BOUNCED cancel>VOID",
		Held:       "bounce>BOUNCED pay>PAID",
	}
	for from, steps := range want {
		var got []string
		for _, step := range slices.Sorted(maps.Keys(Table)) {
			if to, ok := from.After(step); ok {
				got = append(got, fmt.Sprintf("%s>%s", step, to))
			}
		}
		if strings.Join(got, " ") != steps {
			t.Errorf("from %q: %v, want %s", from, got, steps)
		}
	}
}
