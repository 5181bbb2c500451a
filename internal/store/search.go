package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/automata-board/automata/internal/domain/refusal"
)

const (
	// maxWords is more than a sentence of the longest search has.
	maxWords = 40
	// maxTerms bounds a search in a script without spaces, which has a term for each character.
	maxTerms = 64
	// searchTime includes the wait for a turn.
	searchTime = 5 * time.Second
)

var errSearchTime = refusal.Reason("UNAVAILABLE").Because("the search took over %s; narrow it, or try again", searchTime)

// wanted is one word of a search. A row has it if one of its terms begins with
// prefix, or is whole. Either may be empty.
type wanted struct{ prefix, whole string }

// textQuery asks for the rows that have all of its words, but not all of except.
type textQuery struct{ words, except []wanted }

// words reads a search. A blank one has no words, and one of only punctuation finds nothing.
func words(search string) (all []wanted, err error) {
	words, runs := split(search)
	if len(words)+len(runs) > maxWords {
		return nil, refusal.Invalid("q", fmt.Sprintf("must have at most %d different words", maxWords))
	}
	for _, word := range words {
		w := wanted{prefix: word, whole: stem(word)}
		if utf8.RuneCountInString(word) == 1 {
			w.prefix = "" // a letter begins too many words
		} else if strings.HasPrefix(w.whole, word) {
			w.whole = ""
		}
		all = append(all, w)
	}
	for _, run := range runs {
		parts := windows(run)
		for _, part := range parts[:max(1, len(parts)-window+1)] {
			all = append(all, wanted{prefix: part})
		}
	}
	if len(all) == 0 && strings.TrimSpace(search) != "" {
		return []wanted{{whole: "-"}}, nil // no row has this term
	}
	return all[:min(len(all), maxTerms)], nil
}

// marked asks for the words in the part of a row that a mark stands for.
func marked(mark string, words ...wanted) []wanted {
	words = slices.Clone(words)
	for i, w := range words {
		if w.prefix != "" {
			words[i].prefix = mark + w.prefix
		}
		if w.whole != "" {
			words[i].whole = mark + w.whole
		}
	}
	return words
}

// querySyntax is a query language. prefix and whole are formats for a term.
type querySyntax struct{ prefix, whole, or, and, andNot string }

// spell writes a query, which must have a word.
func (s querySyntax) spell(q textQuery) string {
	all := make([]string, len(q.words))
	for i, w := range q.words {
		var either []string
		if w.prefix != "" {
			either = append(either, fmt.Sprintf(s.prefix, w.prefix))
		}
		if w.whole != "" {
			either = append(either, fmt.Sprintf(s.whole, w.whole))
		}
		all[i] = "(" + strings.Join(either, s.or) + ")"
	}
	spelt := "(" + strings.Join(all, s.and) + ")"
	if len(q.except) > 0 {
		spelt += s.andNot + s.spell(textQuery{words: q.except})
	}
	return spelt
}

// ofRow is the condition that checks one row's terms, without an index.
func (q textQuery) ofRow() (c condition) {
	for _, w := range q.words {
		prefix, whole := "% "+w.prefix+"%", "% "+w.whole+" %"
		switch {
		case w.whole == "":
			c = c.and("terms LIKE ?", prefix)
		case w.prefix == "":
			c = c.and("terms LIKE ?", whole)
		default:
			c = c.and("(terms LIKE ? OR terms LIKE ?)", prefix, whole)
		}
	}
	if except := q.except; len(except) > 0 {
		has := textQuery{words: except}.ofRow()
		c = c.and("NOT ("+has.sql+")", has.args...)
	}
	return c
}

// search runs reads that may be long, for a limited time. Searches take turns
// on half of the connections, so that no other read waits behind them.
func (v View) search(read func(View) error) error {
	ctx, cancel := context.WithTimeoutCause(v.db.Statement.Context, searchTime, errSearchTime)
	defer cancel()
	err := v.searches.Acquire(ctx, 1)
	if err == nil {
		defer v.searches.Release(1)
		v.db = v.db.WithContext(ctx)
		err = read(v)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
