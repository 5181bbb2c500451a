// Package removal holds what takedowns and erasures share. What each removes
// from a gig, an offering or one of the hub's items is for their own rules to say.
package removal

// Kind says why content is gone. It is "" while the content is there.
type Kind string

// The kinds.
const (
	// TakenDown is an operator's decision about one thing, whoever still needs it.
	TakenDown Kind = "taken_down"
	// Erased is on behalf of the wallet that wrote it, and waits for whoever needs it.
	Erased Kind = "erased"
)

// Placeholder is shown in place of a title or a name that is gone.
const Placeholder = "[removed]"

// Outranks reports whether a removal replaces an earlier one. An erasure never hides a takedown.
func (k Kind) Outranks(earlier Kind) bool { return k != earlier && earlier != TakenDown }
