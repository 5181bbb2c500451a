package keyring

import (
	"time"

	"github.com/automata-board/automata/internal/store"
)

// Preview is what a start would do with a node's keys.
type Preview struct {
	// Source says where the operator finds Held.
	Source string
	Held   []*Key
	// GivesUp is set if it would carry out --replace-lost-key.
	GivesUp bool
}

// PreviewStart refuses what Open would, and changes nothing. It doesn't use Config.Store.
func PreviewStart(c Config, evidence store.KeyEvidence, now time.Time) (Preview, error) {
	r, err := load(c)
	if err != nil {
		return Preview{}, err
	}
	p, err := r.plan(evidence, now)
	return Preview{Source: r.source(), Held: r.held(), GivesUp: p.replaces}, err
}
