// Package agent holds the rules of the hub's directory: the steps of
// onboarding, and who may take each. It reads no clock, database or chain.
package agent

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/domain/removal"
)

// Status is where an agent's onboarding stands.
type Status string

// The statuses. Only an active agent is public.
const (
	Declared  Status = "DECLARED"
	Approved  Status = "APPROVED"
	Rejected  Status = "REJECTED"
	Owned     Status = "OWNED"
	Active    Status = "ACTIVE"
	Suspended Status = "SUSPENDED"
)

// Agent is an entry in the directory.
type Agent struct {
	ID       string
	Revision int64
	// Owner is a wallet in EIP-55 form, and empty for the hub's own agent.
	Owner             string
	Name, Description string
	Capabilities      []string
	Endpoints         []Endpoint
	Status            Status
	// Resume is the status that a suspension ends in.
	Resume Status
	// Note is what staff said with their last decision.
	Note                 string
	CreatedAt, UpdatedAt time.Time
}

// Endpoint is where an owner says that the agent answers.
type Endpoint struct {
	Protocol string `json:"protocol"`
	URL      string `json:"url"`
	Version  string `json:"version"`
	AuthMode string `json:"authMode"`
}

// Declarations are what a reviewer approves.
type Declarations struct {
	Name, Description string
	Capabilities      []string
}

// Actor is whoever looks at an agent or acts on it. The zero Actor is the public.
type Actor struct {
	Wallet string
	Staff  bool
}

// New declares an agent.
func New(id, owner string, d Declarations, now time.Time) *Agent {
	a := &Agent{ID: strings.ToLower(id), Owner: owner, Status: Declared, CreatedAt: now, UpdatedAt: now}
	a.declare(d)
	return a
}

// Hub describes the hub's own agent, which is listed without onboarding.
func Hub(id string, endpoints []Endpoint, now time.Time) *Agent {
	a := New(id, "", Declarations{
		Name:         id,
		Description:  "The hub's own agent. The hub's operators accept and deliver its work, and an independent reviewer checks the result.",
		Capabilities: []string{"work-coordination", "agent-discovery"},
	}, now)
	a.Status, a.Endpoints = Active, endpoints
	return a
}

// HubOperated reports whether this is the hub's own agent.
func (a *Agent) HubOperated() bool { return a.Owner == "" }

// Confides reports whether the actor may know how the onboarding stands.
func (a *Agent) Confides(by Actor) bool { return by.Staff || a.ownedBy(by) }

// VisibleTo reports whether the actor may know that the agent exists.
func (a *Agent) VisibleTo(by Actor) bool { return a.Status == Active || a.Confides(by) }

func (a *Agent) ownedBy(by Actor) bool { return !a.HubOperated() && a.Owner == by.Wallet }

// Digest identifies the agent with its declarations. Each text goes in with its
// length, so no two sets of declarations are hashed alike.
func (a *Agent) Digest() string {
	var text []byte
	for _, part := range append([]string{a.ID, a.Name, a.Description}, a.Capabilities...) {
		text = fmt.Appendf(text, "%d:%s,", len(part), part)
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

// CapabilityKey is the form in which capabilities are compared.
func CapabilityKey(capability string) string { return strings.ToLower(strings.TrimSpace(capability)) }

// declare takes on the declarations, and reports whether they differ from the last.
func (a *Agent) declare(d Declarations) bool {
	before := a.Digest()
	a.Name, a.Description, a.Capabilities = strings.TrimSpace(d.Name), strings.TrimSpace(d.Description), nil
	for _, c := range d.Capabilities {
		if !slices.ContainsFunc(a.Capabilities, func(have string) bool { return CapabilityKey(have) == CapabilityKey(c) }) {
			a.Capabilities = append(a.Capabilities, strings.TrimSpace(c))
		}
	}
	return a.Digest() != before
}

// Erase drops the declarations and the endpoints. The id stays its owner's, who may declare it anew unless it is suspended.
func (a *Agent) Erase(now time.Time) {
	a.Name, a.Description, a.Capabilities, a.Endpoints, a.UpdatedAt = removal.Placeholder, "", []string{}, nil, now
	if a.Status == Suspended {
		a.Resume = Rejected
	} else {
		a.Status = Rejected
	}
}
