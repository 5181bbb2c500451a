// Package capability works out which declared capabilities a brief asks for. It
// compares words, and so gives the same answer for the same brief and directory.
package capability

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/automata-board/automata/internal/domain/agent"
)

// Match is a capability that a brief names, with the agents that declare it.
type Match struct {
	Capability string
	AgentIDs   []string
}

// filler are words that say nothing of what is wanted.
var filler = strings.Fields(`a an and are as at be by can do for from i in into is it me my need of on or our
	please that the then this to us want we who will with you your`)

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) })
}

// stem lets a plural match its singular.
func stem(word string) string { return strings.TrimSuffix(word, "s") }

// Compare gives the capabilities whose every word is in the brief, and the
// brief's other words, both sorted.
func Compare(brief string, directory []*agent.Agent) (matches []Match, unmatched []string) {
	asked, used := map[string]bool{}, map[string]bool{}
	for _, word := range words(brief) {
		asked[stem(word)] = true
	}
	declaredBy := map[string][]string{}
	for _, a := range directory {
		for _, capability := range a.Capabilities {
			parts := words(capability)
			if len(parts) == 0 || slices.ContainsFunc(parts, func(word string) bool { return !asked[stem(word)] }) {
				continue
			}
			for _, word := range parts {
				used[stem(word)] = true
			}
			key := agent.CapabilityKey(capability)
			declaredBy[key] = append(declaredBy[key], a.ID)
		}
	}
	for _, capability := range slices.Sorted(maps.Keys(declaredBy)) {
		matches = append(matches, Match{capability, slices.Sorted(slices.Values(declaredBy[capability]))})
	}
	unmatched = slices.DeleteFunc(words(brief), func(word string) bool { return used[stem(word)] || slices.Contains(filler, word) })
	slices.Sort(unmatched)
	return matches, slices.Compact(unmatched)
}
