package agent

import (
	"slices"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
)

// ErrNotFound is the answer for an unknown agent and for a hidden one alike.
var ErrNotFound = refusal.NotFound.Because("no agent has this id")

// Action is something done to an agent. Its text finishes "You can't …".
type Action string

// The actions.
const (
	Redeclare      Action = "change its declarations"
	Approve        Action = "approve it"
	Reject         Action = "reject it"
	Prove          Action = "prove its ownership"
	Activate       Action = "activate it"
	PutEndpoint    Action = "declare an endpoint"
	RemoveEndpoint Action = "remove an endpoint"
	Suspend        Action = "suspend it"
	Reinstate      Action = "reinstate it"
)

type role int

const (
	owner role = iota
	// otherStaff must not own the agent.
	otherStaff
)

var unsuspended = []Status{Declared, Approved, Rejected, Owned, Active}

// steps is the whole of onboarding. Which member of staff may take a step is
// for the scope of its RPC to say.
var steps = map[Action]struct {
	by   role
	from []Status
	to   Status
}{
	Redeclare:      {owner, unsuspended, Declared},
	Approve:        {otherStaff, []Status{Declared}, Approved},
	Reject:         {otherStaff, []Status{Declared}, Rejected},
	Prove:          {owner, []Status{Approved}, Owned},
	Activate:       {owner, []Status{Owned}, Active},
	PutEndpoint:    {owner, []Status{Active}, Active},
	RemoveEndpoint: {owner, append([]Status{Suspended}, unsuspended...), ""}, // the status stays
	Suspend:        {otherStaff, unsuspended, Suspended},
	Reinstate:      {otherStaff, []Status{Suspended}, ""}, // to Agent.Resume
}

var nextSteps = map[Status]string{
	Declared:  "A reviewer has to approve the declarations.",
	Approved:  "The owner has to ask for the ownership challenge, and sign it.",
	Rejected:  "The owner has to change the declarations, which are then reviewed again.",
	Owned:     "The owner has to activate the agent, with enough of the hub's token in the wallet.",
	Active:    "Onboarding is complete. The owner may declare endpoints.",
	Suspended: "An operator has to reinstate the agent.",
}

// NextStep says in words what the agent waits for.
func (a *Agent) NextStep() string { return nextSteps[a.Status] }

// Command is an action with what it needs.
type Command struct {
	Action Action
	By     Actor
	// Revision, unless it is zero, must be the agent's.
	Revision     int32
	Note         string
	Declarations Declarations
	Endpoint     Endpoint
}

// Check gives the refusal that Apply would give, and changes nothing.
func (a *Agent) Check(c Command) error {
	step := steps[c.Action]
	switch owns := a.ownedBy(c.By); {
	case !a.VisibleTo(c.By):
		return ErrNotFound
	case a.HubOperated():
		return refusal.NotPermitted.Because("this is the hub's own agent, so you can't %s", c.Action)
	case step.by == owner && !owns:
		return refusal.NotPermitted.Because("the agent is another wallet's, so you can't %s", c.Action)
	case step.by != owner && !c.By.Staff:
		return refusal.NotPermitted.Because("only the hub's staff can %s", c.Action)
	case step.by == otherStaff && owns:
		return refusal.NotPermitted.Because("the agent is your own, so another member of staff has to %s", c.Action)
	case c.Revision != 0 && int64(c.Revision) != a.Revision:
		return refusal.Stale(c.Revision, int32(a.Revision))
	case !slices.Contains(step.from, a.Status):
		return refusal.WrongState.Because("the agent is %s, so you can't %s. %s", a.Status, c.Action, a.NextStep())
	}
	return nil
}

// Apply carries out a command, and reports whether the agent changed. A proof's
// signature and an activation's holdings are for the caller to check first.
func (a *Agent) Apply(c Command, now time.Time) (changed bool, err error) {
	if err := a.Check(c); err != nil {
		return false, err
	}
	to := steps[c.Action].to
	switch c.Action {
	case Redeclare:
		if !a.declare(c.Declarations) {
			return false, nil
		}
	case PutEndpoint:
		if slices.Contains(a.Endpoints, c.Endpoint) {
			return false, nil
		}
		a.removeEndpoint(c.Endpoint.Protocol)
		a.Endpoints = append(a.Endpoints, c.Endpoint)
		slices.SortFunc(a.Endpoints, func(x, y Endpoint) int { return strings.Compare(x.Protocol, y.Protocol) })
	case RemoveEndpoint:
		if !a.removeEndpoint(c.Endpoint.Protocol) {
			return false, nil
		}
		to = a.Status
	case Suspend:
		// Holdings may be gone by the end of a suspension, so they are read again.
		if a.Resume = a.Status; a.Resume == Active {
			a.Resume = Owned
		}
	case Reinstate:
		to, a.Resume = a.Resume, ""
	}
	if steps[c.Action].by != owner {
		a.Note = c.Note
	}
	a.Status, a.UpdatedAt = to, now
	return true, nil
}

// removeEndpoint reports whether there was one.
func (a *Agent) removeEndpoint(protocol string) bool {
	before := len(a.Endpoints)
	a.Endpoints = slices.DeleteFunc(a.Endpoints, func(e Endpoint) bool { return e.Protocol == protocol })
	return len(a.Endpoints) < before
}
