package mission

import (
	"slices"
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

// Action is a change that can be asked for. Its text finishes "you can't …".
type Action string

// The actions.
const (
	Take     Action = "claim it"
	Release  Action = "release it"
	Decide   Action = "review it"
	Edit     Action = "edit it"
	Withdraw Action = "withdraw it"
)

// allowedFrom has no edit after Open, since a holder has agreed to the brief as it was.
var allowedFrom = map[Action][]Status{
	Take:     {Open},
	Release:  {Claimed},
	Decide:   {InReview},
	Edit:     {Open},
	Withdraw: {Open, Claimed, InReview},
}

// Check refuses an action that the status or the wallet rules out. Only the publisher
// edits, so that no reviewer judges by criteria of its own.
func (m *Mission) Check(a Action, wallet string) error {
	switch {
	case a == Decide && wallet == m.Publisher:
		return refusal.NotPermitted.Because("the reviewer must not be the wallet that published the mission")
	case a == Edit && wallet != m.Publisher:
		return refusal.NotPermitted.Because("only the wallet that published the mission may edit it")
	case !slices.Contains(allowedFrom[a], m.Status):
		return refusal.WrongState.Because("the mission's status is %s, so you can't %s", m.Status, a)
	}
	return nil
}

// CheckRevision refuses a revision that is neither zero nor the mission's.
func (m *Mission) CheckRevision(read int32) error {
	if read != 0 && int64(read) != m.Revision {
		return refusal.Stale(read, int32(m.Revision))
	}
	return nil
}

// CheckListed refuses a mission that was withdrawn, with the reason.
func (m *Mission) CheckListed() error {
	if m.Status == Withdrawn {
		return refusal.NotFound.Because("this mission was withdrawn: %s", m.Withdrawal)
	}
	return nil
}

// Edit replaces the brief.
func (m *Mission) Edit(editor string, b Brief, now time.Time) error {
	if err := m.Check(Edit, editor); err != nil {
		return err
	}
	m.Brief, m.CategoryKey, m.UpdatedAt = b, CategoryKey(b.Category), now
	return nil
}

// Withdraw ends the mission, and any claim on it.
func (m *Mission) Withdraw(reason string, now time.Time) error {
	if err := m.Check(Withdraw, ""); err != nil {
		return err
	}
	m.Withdrawal = reason
	m.move(Withdrawn, now)
	return nil
}

// Release opens the mission again. A claim that has ended already changes nothing,
// so a person whose reply was lost can retry.
func (m *Mission) Release(token secret.Digest, now time.Time) error {
	if current, err := m.Holds(token); !current {
		return err
	}
	if err := m.Check(Release, ""); err != nil {
		return err
	}
	m.Claim.ReleasedAt = now
	m.move(Open, now)
	return nil
}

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
	if err := m.Check(Take, ""); err != nil {
		return err
	}
	m.rememberEnding()
	m.move(Claimed, now)
	m.Claim, m.LapsesAt = &Claim{Token: token, DisplayName: strings.TrimSpace(displayName), ClaimedAt: now}, now.Add(claimLifetime)
	return nil
}

// Holds reports whether the token's claim is in force. It refuses a token that
// the mission doesn't remember.
func (m *Mission) Holds(token secret.Digest) (bool, error) {
	switch {
	case m.Claim != nil && m.Claim.Token.Is(token):
		return m.Status != Open, nil
	case m.EndOf(token) != nil:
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
		return errClaimInvalid.Because("the claim has lapsed or was released, or the mission was reopened; claim it again")
	}
	artifact, err := cleanurl.CheckWithQuery(artifact)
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
	if err := m.Check(Decide, reviewer); err != nil {
		return err
	}
	m.Review = &Review{Token: m.Claim.Token, Verdict: verdict, Note: note, At: now}
	if verdict == Accept {
		m.move(Completed, now)
	} else {
		m.move(Open, now)
	}
	return nil
}
