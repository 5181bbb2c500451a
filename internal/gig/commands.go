package gig

import (
	"slices"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/refusal"
	"github.com/automata-board/automata/internal/secret"
)

// Claim gives the gig to a worker, which has until timeout to join. The
// winner's retry gets a new grant, and no more time.
func (g *Gig) Claim(r Request, timeout time.Duration, now time.Time) (retry bool, err error) {
	switch {
	case g.Buyer.is(r.Sender):
		return false, ErrOwn.Because("a buyer can't claim its own gig")
	case g.State == Discoverable:
		g.Worker, g.ClaimEndsAt = r.party(), now.Add(timeout)
		return false, g.Fire(Claim, now)
	case g.State.Status() == "EXPIRED":
		return false, ErrExpired.Because("the gig has left the board: it is %s", g.State)
	case !g.State.Final() && r.Retries(&g.Worker):
		g.Worker.Regrant(r.Grant)
		return true, nil
	default:
		return false, ErrTaken.Because("the gig has been claimed already")
	}
}

// Join spends a grant on opening the tunnel.
func (g *Gig) Join(c Credential, now time.Time) (Role, error) {
	role, err := g.authenticate(c)
	if err != nil {
		return "", err
	}
	p := g.Party(role)
	switch {
	case g.State == Discoverable:
		return "", ErrUnclaimed.Because("no worker has claimed the gig yet; the grant is still good")
	case !slices.Contains(working, g.State):
		return "", g.ended()
	case p.Joined:
		return "", ErrGrantSpent.Because("the grant has opened the tunnel already; reconnect for a new one")
	}
	p.Used, p.Joined, p.Arrived = true, true, true
	if g.State == TunnelGranted {
		return role, g.Fire(Join, now)
	}
	g.schedule()
	return role, nil
}

// Action is a party's delivery, acceptance, cancellation or abandonment.
type Action struct {
	Credential
	Cause     Cause
	MessageID string
}

// Act carries out an action, unless the party has done so before.
func (g *Gig) Act(a Action, now time.Time) (duplicate bool, err error) {
	role, err := g.authenticate(a.Credential)
	if err != nil {
		return false, err
	}
	p, key := g.Party(role), string(secret.Sum(string(a.Cause), a.MessageID))
	switch by := actor(a.Cause); {
	case strings.Contains(p.Done, key):
		return true, nil
	case g.State.Final():
		return false, g.ended()
	case by != role:
		return false, ErrGrantInvalid.Because("%s needs the %s's grant", a.Cause, by)
	}
	p.Used = true
	p.Done += key
	return false, g.Fire(a.Cause, now)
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
func (g *Gig) Reconnect(r Rotation) (duplicate bool, err error) {
	p, id := g.Party(r.Role), secret.Sum(r.MessageID)
	duplicate = p.PriorGrant.Is(r.Grant) && p.ReconnectID.Is(id) && p.is(r.Sender) && !p.Used
	if !duplicate {
		role, err := g.authenticate(r.Credential)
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
	p.Regrant(r.Fresh)
	p.PriorGrant, p.ReconnectID = r.Grant, id
	return duplicate, nil
}

func (g *Gig) ended() error { return ErrEnded.Because("the gig has ended: it is %s", g.State) }
