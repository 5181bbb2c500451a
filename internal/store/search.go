package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/automata-board/automata/internal/domain/refusal"
)

const (
	// maxWords is more than a sentence of the longest search has.
	maxWords = 40
	// searchTime includes the wait for a turn.
	searchTime = 5 * time.Second
)

var errSearchTime = refusal.Reason("UNAVAILABLE").Because("the search took over %s; narrow it, or try again", searchTime)

// words splits a search into its different words. They hold only letters and
// digits, which leaves none of a query language's syntax.
func words(search string) ([]string, error) {
	// Only ASCII is folded, since the engines differ on the case of other letters.
	lower := strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII {
			return unicode.ToLower(r)
		}
		return r
	}, search)
	found := strings.FieldsFunc(lower, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) })
	slices.Sort(found)
	if found = slices.Compact(found); len(found) > maxWords {
		return nil, refusal.Invalid("q", fmt.Sprintf("must have at most %d different words", maxWords))
	}
	return found, nil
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
