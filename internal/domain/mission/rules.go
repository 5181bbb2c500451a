package mission

import (
	"strings"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/cleanurl"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// TokenPrefix starts every claim token.
const TokenPrefix = "atm_v1_"

const (
	claimLifetime = 24 * time.Hour

	errClaimInvalid refusal.Reason = "CLAIM_INVALID"
)

// Advance opens a mission whose claim has lapsed. The result is the same
// whenever it is called, so a lapse never has to be saved.
func (m *Mission) Advance(now time.Time) {
	if m.Status == Claimed && !now.Before(m.LapsesAt) {
		m.move(Open, m.LapsesAt)
	}
}

func (m *Mission) move(to Status, at time.Time) {
	m.Status, m.UpdatedAt, m.LapsesAt = to, at, time.Time{}
}

// Take gives an open mission to the holder of the token.
func (m *Mission) Take(token secret.Digest, displayName string, now time.Time) error {
	if m.Status != Open {
		return refusal.WrongState.Because("the mission's status is %s, and only an open mission can be claimed", m.Status)
	}
	m.move(Claimed, now)
	m.Claim, m.LapsesAt = &Claim{Token: token, DisplayName: strings.TrimSpace(displayName), ClaimedAt: now}, now.Add(claimLifetime)
	return nil
}

// Holds reports whether the token's claim is in force. It refuses a token that
// is neither the latest claim's nor that of the claim last reviewed.
func (m *Mission) Holds(token secret.Digest) (bool, error) {
	switch {
	case m.Claim != nil && m.Claim.Token.Is(token):
		return m.Status != Open, nil
	case m.Review != nil && m.Review.Token.Is(token):
		return false, nil
	default:
		return false, errClaimInvalid.Because("the token is not that of this mission's current claim")
	}
}

// Submit hands in an artifact. The same one again changes nothing, so a person
// whose reply was lost can retry.
func (m *Mission) Submit(token secret.Digest, artifact string, now time.Time) error {
	if current, err := m.Holds(token); err != nil {
		return err
	} else if !current {
		return errClaimInvalid.Because("the claim has lapsed or the mission was reopened; claim it again")
	}
	artifact, err := cleanurl.Check(artifact)
	switch {
	case err != nil:
		return refusal.Invalid("artifact", err.Error())
	case m.Status == Claimed:
		m.Claim.Artifact, m.Claim.SubmittedAt = artifact, now
		m.move(InReview, now)
	case artifact != m.Claim.Artifact:
		return refusal.WrongState.Because("this claim has submitted another artifact already")
	}
	return nil
}

// Decide completes or reopens a mission that is in review.
func (m *Mission) Decide(reviewer string, verdict Verdict, note string, now time.Time) error {
	if reviewer == m.Publisher {
		return refusal.NotPermitted.Because("the reviewer must not be the wallet that published the mission")
	}
	if m.Status != InReview {
		return refusal.WrongState.Because("the mission's status is %s, so there is no submission to review", m.Status)
	}
	m.Review = &Review{Token: m.Claim.Token, Verdict: verdict, Note: note, At: now}
	if verdict == Accept {
		m.move(Completed, now)
	} else {
		m.move(Open, now)
	}
	return nil
}
