package gig

import (
	"slices"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
)

// Action is a party's delivery, acceptance, request for a revision, dispute, cancellation, abandonment or decline.
type Action struct {
	Credential
	Cause     Cause
	MessageID string
	// ResultDigest is set for a delivery that carries its result.
	ResultDigest string
	// SaltedResult is set with it for a private gig.
	SaltedResult string
	// FileIDs are those of a delivery.
	FileIDs []string
	// Delivery is the number of the one that the buyer answers, or 0 for the latest.
	Delivery int32
	Reason   string
}

// Act carries out an action, unless the party has done so before.
func (g *Gig) Act(a Action, now time.Time) (duplicate bool, err error) {
	role, err := g.authenticate(a.Credential, actor(a.Cause))
	if err != nil {
		return false, err
	}
	p, key := g.Party(role), string(secret.Sum(string(a.Cause), a.MessageID))
	content := string(secret.Sum(key, a.ResultDigest, strings.ToLower(strings.Join(a.FileIDs, " "))))
	switch by := actor(a.Cause); {
	case strings.Contains(p.Done, key):
		if a.ResultDigest != "" && !strings.Contains(p.Done, content) && !g.standsWith(a) {
			return false, refusal.IdempotencyConflict.Because("this message_id delivered another result, which stands")
		}
		return true, nil
	case g.State.Final():
		return false, g.ended()
	case by != role:
		return false, ErrGrantInvalid.Because("%s needs the %s's grant", a.Cause, by)
	case a.Cause == Dispute && strings.TrimSpace(a.Reason) == "":
		return false, refusal.Invalid("payload.reason", "is needed to dispute a delivery")
	case a.Cause == Revision && strings.TrimSpace(a.Reason) == "":
		return false, refusal.Invalid("payload.reason", "is needed to tell the worker what to change")
	}
	if err := g.checkAnswer(a); err != nil {
		return false, err
	}
	p.Used = true
	if p.Done += key; g.Terms.MaxRevisions > 0 && a.Cause == Delivery || len(a.FileIDs) > 0 {
		p.Done += content
	}
	if a.Cause != Delivery && a.Cause != Acceptance {
		g.Reason = a.Reason
	}
	if a.Cause == Delivery && slices.Contains(claimed, g.State) {
		if err := g.takeResult(a.ResultDigest); err != nil {
			return false, err
		}
		g.SaltedResult, g.ResultFiles = a.SaltedResult, ""
	}
	if err := g.Fire(a.Cause, now); err != nil {
		return false, err
	}
	g.Advance(now)
	return false, nil
}

// standsWith reports whether a delivery without files is the one that the gig has.
func (g *Gig) standsWith(a Action) bool {
	return a.ResultDigest == g.ResultDigest && len(a.FileIDs) == 0 && g.ResultFiles == ""
}

func (g *Gig) takeResult(digest string) error {
	switch {
	case g.Reward == reward.Offered:
		return ErrUnauthorized.Because("the buyer hasn't authorized the reward yet; wait for that before you deliver")
	case digest == "" && g.NeedsResult():
		return refusal.Invalid("payload.result", "is needed: this gig's result_required is true")
	case digest == "" && g.State == TunnelGranted:
		return refusal.WrongState.Because("a delivery needs a result, or a party in the tunnel")
	}
	g.ResultDigest = digest
	return nil
}

// Rotation is a request to trade a grant for a fresh one.
type Rotation struct {
	Credential
	Role      Role
	MessageID string
	Fresh     secret.Digest
}

// Reconnect replaces a party's grant. The old one can repeat this same request
// while the new one is unused, so that a lost reply locks nobody out.
func (g *Gig) Reconnect(r Rotation, now time.Time) (duplicate bool, err error) {
	p, id := g.Party(r.Role), secret.Sum(r.MessageID)
	duplicate = p.PriorGrant.Is(r.Grant) && p.ReconnectID.Is(id) && p.is(r.Sender) && !p.Used
	if !duplicate {
		role, err := g.authenticate(r.Credential, r.Role)
		if err != nil {
			return false, err
		}
		if role != r.Role {
			return false, ErrGrantInvalid.Because("the grant is the %s's, not the %s's", role, r.Role)
		}
	}
	if !slices.Contains(working, g.State) {
		return false, refusal.WrongState.Because("there is no tunnel to reconnect to while the gig is %s", g.State)
	}
	if r.Role == Worker && p.Arrived {
		p.Connected = false
		g.Touch(Worker, now)
	}
	p.Regrant(r.Fresh)
	p.PriorGrant, p.ReconnectID = r.Grant, id
	return duplicate, nil
}

func (g *Gig) ended() error { return ErrEnded.Because("the gig has ended: it is %s", g.State) }
