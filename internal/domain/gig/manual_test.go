package gig_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/reward"
)

var update = flag.Bool("update", false, "rewrite the diagram and the table in docs/reference/lifecycle.md")

func join[S ~string](states []S, separator string) string {
	names := make([]string, len(states))
	for i, s := range states {
		names[i] = cmp.Or(string(s), "none")
	}
	return strings.Join(names, separator)
}

// manual draws the table. Rows that leave most states would tangle the diagram,
// so it has only their first arrow.
func manual() string {
	var diagram, table strings.Builder
	drawn := map[string]bool{}
	for _, r := range gig.Table {
		from := r.From[0]
		if len(r.From) > 3 {
			from = gig.Discoverable
		}
		if len(r.Rewards) > 0 && r.Rewards[0] != "" {
			// The diagram is of a gig without a reward.
			from = ""
		}
		for _, to := range r.To {
			if from == "" {
				break
			}
			if arrow := fmt.Sprintf("  %s --> %s: %s\n", from, to, r.Cause); !drawn[arrow] {
				drawn[arrow] = true
				diagram.WriteString(arrow)
			}
			from = to
		}
		to := cmp.Or(join(r.To, ", then "), "the same")
		if r.Reward != "" {
			to += "; reward " + string(reward.Table[r.Reward].To)
		}
		by := string(r.By)
		if r.Due != nil {
			by = "timer"
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s | %s | %s | %s |\n",
			r.Cause, cmp.Or(by, "–"), join(r.From, ", "), cmp.Or(join(r.Rewards, ", "), "any"), cmp.Or(r.If.Words, "–"), to, cmp.Or(r.Closing, "–"))
	}
	return "```mermaid\nstateDiagram-v2\n" + diagram.String() + "```\n\n" +
		"| Cause | By | From | Reward | Only if | To | Sockets close with |\n| --- | --- | --- | --- | --- | --- | --- |\n" + table.String()
}

func TestTheManualShowsTheTable(t *testing.T) {
	const path = "../../../docs/reference/lifecycle.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	section := regexp.MustCompile(`(?s)<!-- table -->.*<!-- /table -->`)
	want := "<!-- table -->\n" + manual() + "<!-- /table -->"
	if *update {
		if err := os.WriteFile(path, section.ReplaceAllLiteral(page, []byte(want)), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if string(section.Find(page)) != want {
		t.Errorf("%s is out of date: run go test ./internal/domain/gig -update", path)
	}
}

func TestThePictureOfAGigsLifeHasOnlyStepsOfTheTable(t *testing.T) {
	page, err := os.ReadFile("../../../docs/concepts.md")
	if err != nil {
		t.Fatal(err)
	}
	arrows := regexp.MustCompile(`(?m)^ +([A-Z_]+) --> ([A-Z_]+):`).FindAllStringSubmatch(string(page), -1)
	if len(arrows) == 0 {
		t.Fatal("the page has no picture")
	}
	for _, arrow := range arrows {
		from, to := gig.State(arrow[1]), gig.State(arrow[2])
		if !slices.ContainsFunc(gig.Table, func(r gig.Rule) bool {
			i := slices.Index(r.To, to)
			return i == 0 && slices.Contains(r.From, from) || i > 0 && r.To[i-1] == from
		}) {
			t.Errorf("no row leads from %s to %s", from, to)
		}
	}
}
