package gig

import (
	"strings"

	"github.com/automata-board/automata/internal/secret"
)

// Abandoners are the senders that abandoned a gig or fell silent on it, as their
// keys run together. Claim-next passes over the gig for them, since a worker
// that fails in a loop would use up its attempts. They may still claim it by its id.
type Abandoners string

// AbandonerKey is how Abandoners spells a sender.
func AbandonerKey(sender string) string { return string(secret.Sum(Canonical(sender))) }

// Has reports whether the sender is among them.
func (a Abandoners) Has(sender string) bool {
	return a != "" && strings.Contains(string(a), AbandonerKey(sender))
}

func (a *Abandoners) add(sender string) { *a += Abandoners(AbandonerKey(sender)) }
