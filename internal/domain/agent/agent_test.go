package agent

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
)

var (
	start, later       = time.Unix(1000, 0), time.Unix(2000, 0)
	declared           = Declarations{Name: "Ada", Description: "Adds", Capabilities: []string{"sums"}}
	itsOwner, reviewer = Actor{Wallet: "owner"}, Actor{"reviewer", true}
	actors             = []Actor{{}, {Wallet: "stranger"}, itsOwner, {"owner", true}, reviewer}
	actions            = []Action{Redeclare, Approve, Reject, Prove, Activate, PutEndpoint, Suspend, Reinstate}
)

func at(status Status) *Agent {
	a := New("Ada", "owner", declared, start)
	a.Status, a.Revision, a.Note = status, 2, "earlier"
	if status == Suspended {
		a.Resume = Approved
	}
	return a
}

func command(action Action, by Actor) Command {
	return Command{Action: action, By: by, Note: "new", Declarations: Declarations{Name: "Other"}, Endpoint: Endpoint{Protocol: "mcp"}}
}

func TestEveryStepIsOpenOnlyToItsActorsInItsStatuses(t *testing.T) {
	byOwner := []Action{Redeclare, Prove, Activate, PutEndpoint}
	for status, leadsTo := range map[Status]map[Action]Status{
		Declared:  {Redeclare: Declared, Suspend: Suspended, Approve: Approved, Reject: Rejected},
		Approved:  {Redeclare: Declared, Suspend: Suspended, Prove: Owned},
		Rejected:  {Redeclare: Declared, Suspend: Suspended},
		Owned:     {Redeclare: Declared, Suspend: Suspended, Activate: Active},
		Active:    {Redeclare: Declared, Suspend: Suspended, PutEndpoint: Active},
		Suspended: {Reinstate: Approved},
	} {
		if at(status).NextStep() == "" {
			t.Errorf("%s has no next step", status)
		}
		for _, action := range actions {
			for _, by := range actors {
				permitted, note := by == reviewer, "new"
				if slices.Contains(byOwner, action) {
					permitted, note = by.Wallet == "owner", "earlier"
				}
				var refused error
				switch {
				case status != Active && by.Wallet != "owner" && !by.Staff:
					refused = refusal.NotFound
				case !permitted:
					refused = refusal.NotPermitted
				case leadsTo[action] == "":
					refused = refusal.WrongState
				}
				a := at(status)
				changed, err := a.Apply(command(action, by), later)
				taken := changed && a.Status == leadsTo[action] && a.Note == note && a.UpdatedAt.Equal(later)
				if !errors.Is(err, refused) || err == nil && !taken || err != nil && (changed || !reflect.DeepEqual(a, at(status))) {
					t.Errorf("%+v, %s, while %s: %v, want %v; left %+v", by, action, status, err, refused, a)
				}
			}
		}
	}
}

func TestAnAgentIsActiveOnlyWithApprovedDeclarationsAndHoldingsReadSinceItsSuspension(t *testing.T) {
	random, a := rand.New(rand.NewPCG(1, 2)), at(Declared)
	var approved, proven string
	var holdingsRead bool
	activations := 0
	for range 20_000 {
		c := command(actions[random.IntN(len(actions))], actors[random.IntN(len(actors))])
		c.Declarations.Name = string(rune('a' + random.IntN(3)))
		if _, err := a.Apply(c, later); err != nil {
			continue
		}
		switch c.Action {
		case Approve:
			approved = a.Digest()
		case Prove:
			proven = a.Digest()
		case Activate:
			holdingsRead = true
			activations++
		case Suspend:
			holdingsRead = false
		}
		if a.Status == Active && (approved != a.Digest() || proven != a.Digest() || !holdingsRead) || (a.Resume != "") != (a.Status == Suspended) {
			t.Fatalf("%+v left %+v", c, a)
		}
	}
	if activations < 10 {
		t.Errorf("the walk reached only %d activations", activations)
	}
}

func TestTheHubsOwnAgentIsPublicAndNobodyChangesIt(t *testing.T) {
	hub := Hub("Astra", []Endpoint{{Protocol: "a2a"}}, start)
	if hub.ID != "astra" || len(hub.Endpoints) != 1 || !hub.VisibleTo(Actor{}) || hub.Confides(Actor{}) {
		t.Errorf("the hub's agent is %+v", hub)
	}
	for _, action := range actions {
		for _, by := range actors {
			if err := hub.Check(command(action, by)); !errors.Is(err, refusal.NotPermitted) {
				t.Errorf("%+v, %s: %v", by, action, err)
			}
		}
	}
}

func TestARevisionIsOptionalButMustBeCurrent(t *testing.T) {
	for named, want := range map[int32]error{0: nil, 1: refusal.StaleRevision, 2: nil, 3: refusal.StaleRevision} {
		if err := at(Declared).Check(Command{Action: Approve, By: reviewer, Revision: named}); !errors.Is(err, want) {
			t.Errorf("revision %d: %v", named, err)
		}
	}
}

func TestTheSameDeclarationsAgainKeepAnAgentActive(t *testing.T) {
	a, padded := at(Active), Declarations{Name: " Ada ", Description: "Adds\n", Capabilities: []string{" sums", "SUMS "}}
	if changed, err := a.Apply(Command{Action: Redeclare, By: itsOwner, Declarations: padded}, later); changed || err != nil || !reflect.DeepEqual(a, at(Active)) {
		t.Errorf("changed: %v, %v; left %+v", changed, err, a)
	}
}

func TestAnAgentHasOneEndpointForEachProtocolInOrder(t *testing.T) {
	a := at(Active)
	first, second, a2a := Endpoint{Protocol: "mcp", URL: "1"}, Endpoint{Protocol: "mcp", URL: "2"}, Endpoint{Protocol: "a2a"}
	for i, e := range []Endpoint{first, second, a2a, second} {
		if changed, err := a.Apply(Command{Action: PutEndpoint, By: itsOwner, Endpoint: e}, later); err != nil || changed != (i < 3) {
			t.Errorf("endpoint %d: changed %v, %v", i, changed, err)
		}
	}
	if !slices.Equal(a.Endpoints, []Endpoint{a2a, second}) {
		t.Errorf("the endpoints are %v", a.Endpoints)
	}
}

func TestNoTwoDeclarationsShareADigest(t *testing.T) {
	seen := map[string]Agent{}
	for _, a := range []Agent{
		{ID: "ab"}, {Name: "ab"}, {Description: "ab"}, {ID: "a", Name: "b"}, {ID: "a,", Name: "b"}, {ID: "a", Name: ",b"},
		{}, {Capabilities: []string{"a,b"}}, {Capabilities: []string{"a", "b"}}, {Capabilities: []string{"b", "a"}},
	} {
		if other, clash := seen[a.Digest()]; clash {
			t.Errorf("%+v and %+v", a, other)
		}
		seen[a.Digest()] = a
	}
}
