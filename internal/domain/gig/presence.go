package gig

import (
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/reward"
)

// enterable says why a role can't use the tunnel now.
func (g *Gig) enterable(role Role) error {
	switch {
	case g.State == Discoverable:
		return ErrUnclaimed.Because("no worker has claimed the gig yet; the grant is still good")
	case !slices.Contains(working, g.State):
		return g.ended()
	case role == Buyer && g.Reward == reward.Offered:
		return ErrUnauthorized.Because("authorize the reward first; the grant is still good")
	}
	return nil
}

// Join spends a grant on opening a socket.
func (g *Gig) Join(c Credential, now time.Time) (Role, error) {
	role, err := g.authenticate(c, Buyer)
	if err != nil {
		return "", err
	}
	if err := g.enterable(role); err != nil {
		return "", err
	}
	p := g.Party(role)
	if p.Joined {
		return "", ErrGrantSpent.Because("the grant has opened the tunnel already; reconnect for a new one")
	}
	p.Joined, p.Connected = true, true
	return role, g.enter(role, now)
}

// Visit uses the tunnel for one call, which spends nothing.
func (g *Gig) Visit(c Credential, now time.Time) (Role, error) {
	role, err := g.Holder(c)
	if err != nil {
		return "", err
	}
	if err := g.enterable(role); err != nil {
		return role, err
	}
	return role, g.enter(role, now)
}

func (g *Gig) enter(role Role, now time.Time) error {
	g.Touch(role, now)
	if g.State == TunnelGranted {
		return g.Fire(Join, now)
	}
	return nil
}

// Touch notes a call with a party's grant. The worker's keeps its claim alive.
func (g *Gig) Touch(role Role, now time.Time) {
	p := g.Party(role)
	p.Used, p.Arrived = true, true
	if role == Worker {
		g.ClaimEndsAt = now.Add(g.ClaimTimeout)
		g.schedule()
	}
}

// WatchesWorker reports whether the worker's silence can cost it the gig, so
// that its calls and its leaving are worth a write.
func (g *Gig) WatchesWorker() bool {
	return slices.Contains(claimed, g.State) && !g.Revising && (!g.Worker.Arrived || g.attemptsRemain())
}

// Disconnect notes that the worker has no socket. Its silence counts from now.
func (g *Gig) Disconnect(now time.Time) {
	if g.Worker.Connected {
		g.Worker.Connected, g.ClaimEndsAt = false, now.Add(g.ClaimTimeout)
		g.schedule()
	}
}
