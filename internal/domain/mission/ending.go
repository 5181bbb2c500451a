package mission

import (
	"slices"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
)

// maxEnded bounds a mission's row, since anyone can claim and release.
const maxEnded = 50

// Cause is what ended a claim.
type Cause string

// The causes.
const (
	Lapsed   Cause = "lapsed"
	Released Cause = "released"
	Reopened Cause = "reopened"
)

// Ending is how a claim ended without completing the mission.
type Ending struct {
	Token secret.Digest `json:"token"`
	Cause Cause         `json:"cause"`
	Note  string        `json:"note,omitempty"`
	At    time.Time     `json:"at"`
}

// EndOf tells how a token's claim ended. It gives nil for a claim that is in force or unknown.
func (m *Mission) EndOf(token secret.Digest) *Ending {
	if r := m.Review; r != nil && r.Verdict == Reopen && r.Token.Is(token) {
		return &Ending{Token: token, Cause: Reopened, Note: r.Note, At: r.At}
	}
	if c := m.Claim; m.Status == Open && c != nil && c.Token.Is(token) {
		if c.ReleasedAt.IsZero() {
			return &Ending{Token: token, Cause: Lapsed, At: c.ClaimedAt.Add(claimLifetime)}
		}
		return &Ending{Token: token, Cause: Released, At: c.ReleasedAt}
	}
	if i := slices.IndexFunc(m.Ended, func(e Ending) bool { return e.Token.Is(token) }); i >= 0 {
		return &m.Ended[i]
	}
	return nil
}

// rememberEnding keeps how the latest claim of an open mission ended, before another replaces it.
func (m *Mission) rememberEnding() {
	if m.Claim != nil {
		m.Ended = append(m.Ended, *m.EndOf(m.Claim.Token))
		m.Ended = m.Ended[max(0, len(m.Ended)-maxEnded):]
	}
}
