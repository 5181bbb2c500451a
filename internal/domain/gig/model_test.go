package gig_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// model is the contract's table written out by hand, with nothing of gig.Table.
type model struct {
	state              string
	version            int32
	expires, claimEnds time.Time
	grants             map[gig.Role]secret.Digest
	joined             map[gig.Role]bool
	workerCame         bool
	done               map[string]bool
}

func (m *model) in(states ...string) bool    { return slices.Contains(states, m.state) }
func (m *model) final() bool                 { return m.in("CLOSED", "CANCELLED", "EXPIRED", "FAILED") }
func (m *model) working() bool               { return m.in("TUNNEL_GRANTED", "IN_PROGRESS", "DELIVERED") }
func (m *model) move(to string, steps int32) { m.state, m.version = to, m.version+steps }

func (m *model) tick(now time.Time) {
	if m.in("TUNNEL_GRANTED", "IN_PROGRESS") && !m.workerCame && !now.Before(m.claimEnds) && m.claimEnds.Before(m.expires) {
		m.move("DISCOVERABLE", 1)
		delete(m.grants, gig.Worker)
		clear(m.joined)
	}
	if !m.final() && !now.Before(m.expires) {
		m.move("EXPIRED", 1)
	}
}

func (m *model) act(role gig.Role, cause gig.Cause, key string) error {
	workers := cause == gig.Delivery || cause == gig.Abandonment
	switch {
	case m.done[key]:
		return nil
	case m.final():
		return gig.ErrEnded
	case workers != (role == gig.Worker):
		return gig.ErrGrantInvalid
	case cause == gig.Delivery && m.in("IN_PROGRESS"):
		m.move("DELIVERED", 1)
	case cause == gig.Acceptance && m.in("DELIVERED"):
		m.move("CLOSED", 2)
	case cause == gig.Cancellation:
		m.move("CANCELLED", 1)
	case cause == gig.Abandonment:
		m.move("FAILED", 1)
	default:
		return refusal.WrongState
	}
	m.done[key] = true
	return nil
}

// seed makes the runs repeatable, unless -rapid.seed asks for others.
func seed(t *testing.T) {
	if f := flag.Lookup("rapid.seed"); f.Value.String() == "0" {
		if err := errors.Join(f.Value.Set("1"), flag.Set("rapid.checks", "2000")); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRulesAgreeWithAPlainModel(t *testing.T) {
	seed(t)
	reached := map[gig.State]bool{}
	rapid.Check(t, func(t *rapid.T) {
		now := time.Unix(1_800_000_000, 0)
		var issued []secret.Digest
		roles := map[secret.Digest]gig.Role{}
		issue := func(role gig.Role) secret.Digest {
			grant := secret.Sum(fmt.Sprint(len(issued)))
			issued, roles[grant] = append(issued, grant), role
			return grant
		}
		g := gig.New("id", gig.Brief{}, gig.Terms{MaxAttempts: 1, WorkerPolicy: gig.Anyone}, 30*time.Minute, gig.Request{Sender: "buyer", Grant: issue(gig.Buyer)}, now)
		if err := g.Fire(gig.FeeSettled, now); err != nil {
			t.Fatal(err)
		}
		m := &model{
			state: "DISCOVERABLE", version: 1, expires: now.Add(30 * time.Minute),
			grants: map[gig.Role]secret.Digest{gig.Buyer: issued[0]}, joined: map[gig.Role]bool{}, done: map[string]bool{},
		}
		// try keeps a command's work only if it succeeds, as a transaction does.
		try := func(t *rapid.T, want error, command func(*gig.Gig) error) {
			changed := *g
			err := command(&changed)
			if !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
			if err == nil {
				*g = changed
			}
		}
		// Any grant ever made may be presented, mostly the current ones.
		present := func(t *rapid.T) (c gig.Credential, role gig.Role, current bool) {
			grant := rapid.SampledFrom(issued).Draw(t, "grant")
			if latest, ok := m.grants[roles[grant]]; ok && rapid.IntRange(0, 3).Draw(t, "stale") < 3 {
				grant = latest
			}
			role = roles[grant]
			return gig.Credential{Grant: grant, Sender: string(role)}, role, m.grants[role] == grant
		}
		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) {
				now = now.Add(time.Duration(rapid.IntRange(1, 8).Draw(t, "minutes")) * time.Minute)
				g.Advance(now)
				m.tick(now)
			},
			"claim": func(t *rapid.T) {
				grant := issue(gig.Worker)
				var want error
				switch {
				case m.in("DISCOVERABLE"):
					m.move("TUNNEL_GRANTED", 2)
					m.grants[gig.Worker], m.claimEnds, m.workerCame = grant, now.Add(5*time.Minute), false
				case m.in("CANCELLED", "EXPIRED", "FAILED"):
					want = gig.ErrExpired
				default:
					want = gig.ErrTaken
				}
				try(t, want, func(g *gig.Gig) error {
					_, err := g.Claim(gig.Request{Sender: "worker", MessageID: string(grant), Grant: grant}, 5*time.Minute, now)
					return err
				})
			},
			"join": func(t *rapid.T) {
				c, role, current := present(t)
				var want error
				switch {
				case !current:
					want = gig.ErrGrantInvalid
				case m.in("DISCOVERABLE"):
					want = gig.ErrUnclaimed
				case m.final():
					want = gig.ErrEnded
				case m.joined[role]:
					want = gig.ErrGrantSpent
				default:
					m.joined[role], m.workerCame = true, m.workerCame || role == gig.Worker
					if m.in("TUNNEL_GRANTED") {
						m.move("IN_PROGRESS", 1)
					}
				}
				try(t, want, func(g *gig.Gig) error { _, err := g.Join(c, now); return err })
			},
			"act": func(t *rapid.T) {
				c, role, current := present(t)
				cause := rapid.SampledFrom([]gig.Cause{gig.Delivery, gig.Acceptance, gig.Cancellation, gig.Abandonment}).Draw(t, "cause")
				id := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "id")
				var want error = gig.ErrGrantInvalid
				if current {
					want = m.act(role, cause, fmt.Sprint(role, cause, id))
				}
				try(t, want, func(g *gig.Gig) error {
					_, err := g.Act(gig.Action{Credential: c, Cause: cause, MessageID: id}, now)
					return err
				})
			},
			"reconnect": func(t *rapid.T) {
				c, role, current := present(t)
				fresh := issue(role)
				var want error
				switch {
				case !current:
					want = gig.ErrGrantInvalid
				case !m.working():
					want = refusal.WrongState
				default:
					m.grants[role], m.joined[role] = fresh, false
				}
				try(t, want, func(g *gig.Gig) error {
					_, err := g.Reconnect(gig.Rotation{Credential: c, Role: role, MessageID: string(fresh), Fresh: fresh}, now)
					return err
				})
			},
			"": func(t *rapid.T) {
				reached[g.State] = true
				if string(g.State) != m.state || g.Version != m.version {
					t.Fatalf("the gig is %s at version %d, the model %s at %d", g.State, g.Version, m.state, m.version)
				}
				if int(g.Version) != len(g.Changes) {
					t.Fatalf("%d transitions at version %d", len(g.Changes), g.Version)
				}
				if g.DueAt.IsZero() != m.final() {
					t.Fatalf("a gig that is %s is due at %v", g.State, g.DueAt)
				}
			},
		})
	})
	for _, state := range []gig.State{gig.Delivered, gig.Closed, gig.Cancelled, gig.Expired, gig.Failed} {
		if !reached[state] {
			t.Errorf("no run reached %s", state)
		}
	}
}
