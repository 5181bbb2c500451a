package manual_test

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
)

// defaultAddress is where a board listens unless it is told otherwise.
const defaultAddress = "127.0.0.1:8787"

// step is one command of a page.
type step struct {
	command      string
	keepsRunning bool
	// output is the lines that the page shows for it, if the page shows any.
	output []string
}

var trailingComment = regexp.MustCompile(`\s+# .*$`)

func (p page) steps(t *testing.T) (steps []step) {
	t.Helper()
	for _, block := range nodesOf[*ast.FencedCodeBlock](p.tree) {
		kind := string(block.Language(p.source))
		if kind != "sh" && kind != "console" {
			continue
		}
		first := len(steps)
		for line := range strings.Lines(string(block.Lines().Value(p.source))) {
			line, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ ")
			switch {
			case prompted || kind == "sh":
				steps = append(steps, step{command: trailingComment.ReplaceAllString(line, ""), keepsRunning: strings.HasSuffix(line, "# keeps running")})
			case len(steps) == first:
				t.Fatalf("no command comes before the output %q", line)
			default:
				last := &steps[len(steps)-1]
				last.output = append(last.output, line)
			}
		}
	}
	return steps
}

var (
	placeholder = regexp.MustCompile(`0x[A-Z]{4,}\b|` + regexp.QuoteMeta(defaultAddress))
	spaces      = regexp.MustCompile(` +`)
)

// values is what each placeholder has turned out to stand for.
type values map[string]string

// fill replaces the known placeholders in a text, as a reader would.
func (v values) fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(v[name], name) })
}

// match tells whether a step printed what the page shows, and if so learns its new placeholders.
// A step that keeps running may have printed more.
func (v values) match(s step, printed string) bool {
	var pattern strings.Builder
	var unknown []string
	for _, line := range s.output {
		if line == "…" {
			pattern.WriteString(`(?:.*\n)*`)
			continue
		}
		line = placeholder.ReplaceAllStringFunc(v.fill(line), func(name string) string {
			unknown = append(unknown, name)
			return "\x00"
		})
		// The width of a table's columns depends on the addresses in it.
		line = spaces.ReplaceAllString(regexp.QuoteMeta(line), ` +`)
		pattern.WriteString(strings.NewReplacer("…", `.*`, "\x00", `(0x[0-9a-fA-F]{40}|127\.0\.0\.1:\d+)`).Replace(line) + ` *\n`)
	}
	if !s.keepsRunning {
		pattern.WriteString(`$`)
	}
	found := regexp.MustCompile(`^` + pattern.String()).FindStringSubmatch(printed)
	if found == nil {
		return false
	}
	for i, name := range unknown {
		if found[i+1] != found[slices.Index(unknown, name)+1] {
			return false
		}
	}
	for i, name := range unknown {
		v[name] = found[i+1]
	}
	return true
}

func TestOutputThatDiffersFromThePageIsNoticed(t *testing.T) {
	ann, bob := "0x"+strings.Repeat("a", 40), "0x"+strings.Repeat("b", 40)
	shown := step{output: []string{"0xBUYER pays 0xSELLER", "…", "0xSELLER has 0.01 (…)"}}
	for printed, want := range map[string]bool{
		ann + " pays " + bob + "\n" + bob + " has 0.01 (simulated)\n":          true,
		ann + " pays " + bob + "\nwaiting\n" + bob + "  has 0.01 ()\n":         true,
		ann + " pays " + bob + "\n" + bob + " has 0.02 (simulated)\n":          false,
		ann + " pays " + bob + "\n" + ann + " has 0.01 (simulated)\n":          false,
		bob + " pays " + bob + "\n" + bob + " has 0.01 (simulated)\n":          false,
		ann + " pays " + bob + "\n" + bob + " has 0.01 (simulated)\nwarning\n": false,
	} {
		if got := (values{"0xBUYER": ann}).match(shown, printed); got != want {
			t.Errorf("matched is %t for\n%s", got, printed)
		}
	}
}
