package hubwork

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/refusal"
)

var (
	start    = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	request  = Request{Requester: "requester", Title: "Check", Brief: "Check the sums", Criteria: []string{"a", "b"}}
	statuses = []Status{AwaitingScope, AwaitingAcceptance, InProgress, InReview, RevisionRequested, Accepted, Rejected, Cancelled}
	actors   = map[string]Actor{
		"public": {}, "stranger": {Wallet: "stranger"}, "requester": {Wallet: "requester"}, "provider": {Wallet: "provider"},
		"staff": {"staff", true}, "requester on the staff": {"requester", true}, "provider on the staff": {"provider", true},
	}
)

// at gives work in a status. With no provider, it is for the hub's own agent.
func at(status Status, provider string) *Work {
	return &Work{ID: "W", Revision: 1, Request: request, AgentID: "agent", Provider: provider, Status: status}
}

func command(action Action, by string) Command {
	return Command{Action: action, By: actors[by], Revision: 1, Artifact: "https://Example.com/a", Note: "note"}
}

func TestEveryActionIsOpenOnlyToItsActorsInItsStatuses(t *testing.T) {
	requesters, providers := []string{"requester", "requester on the staff"}, []string{"provider", "provider on the staff"}
	// The wallet "provider" is no party to the hub's work.
	staff, hubStaff := []string{"staff"}, []string{"staff", "provider on the staff"}
	for action, want := range map[Action]struct {
		forAgent, forHub []string
		from             []Status
		to               Status
	}{
		ApproveScope:   {staff, hubStaff, []Status{AwaitingScope}, AwaitingAcceptance},
		RejectScope:    {staff, hubStaff, []Status{AwaitingScope}, Rejected},
		Cancel:         {requesters, requesters, []Status{AwaitingScope, AwaitingAcceptance}, Cancelled},
		Accept:         {providers, nil, []Status{AwaitingAcceptance}, InProgress},
		AcceptForHub:   {nil, hubStaff, []Status{AwaitingAcceptance}, InProgress},
		Deliver:        {providers, nil, []Status{InProgress, RevisionRequested}, InReview},
		DeliverForHub:  {nil, hubStaff, []Status{InProgress, RevisionRequested}, InReview},
		AcceptDelivery: {staff, hubStaff, []Status{InReview}, Accepted},
		AskForRevision: {staff, hubStaff, []Status{InReview}, RevisionRequested},
		Decline:        {providers, nil, []Status{AwaitingAcceptance}, Rejected},
		Stop:           {staff, hubStaff, []Status{AwaitingAcceptance, InProgress, InReview, RevisionRequested}, Cancelled},
		RejectDelivery: {staff, hubStaff, []Status{InReview}, Rejected},
	} {
		for provider, permitted := range map[string][]string{"provider": want.forAgent, "": want.forHub} {
			for name, by := range actors {
				for _, status := range statuses {
					var refused error
					switch {
					case name == "public" || name == "stranger" || name == "provider" && provider == "":
						refused = refusal.NotFound
					case !slices.Contains(permitted, name):
						refused = refusal.NotPermitted
					case !slices.Contains(want.from, status):
						refused = refusal.WrongState
					}
					w := at(status, provider)
					err := w.Apply(command(action, name), agent.Active, start)
					step := Step{Status: want.to, Wallet: by.Wallet, Note: "note", At: start}
					if want.to == InReview {
						step.Artifact = "https://example.com/a"
					}
					if allowed := at(status, provider).Allows(action, by); allowed != (err == nil) {
						t.Errorf("%s, %s, while %s: allowed is %v, but it gave %v", name, action, status, allowed, err)
					}
					taken := w.Status == want.to && w.UpdatedAt.Equal(start) && slices.Equal(w.History, []Step{step})
					if !errors.Is(err, refused) || err == nil && !taken || err != nil && !reflect.DeepEqual(w, at(status, provider)) {
						t.Errorf("%s, %s, while %s with provider %q: %v, want %v; left %+v", name, action, status, provider, err, refused, w)
					}
				}
			}
		}
	}
}

func TestNobodyReviewsWorkThatTheyDeliveredInAnyRound(t *testing.T) {
	w := at(AwaitingAcceptance, "")
	for i, step := range []struct {
		wallet  string
		action  Action
		refused error
	}{
		{"cy", AcceptForHub, nil}, {"ann", DeliverForHub, nil}, {"ann", AskForRevision, refusal.NotPermitted}, {"cy", AskForRevision, nil},
		{"bob", DeliverForHub, nil}, {"ann", AcceptDelivery, refusal.NotPermitted}, {"bob", RejectDelivery, refusal.NotPermitted}, {"cy", AcceptDelivery, nil},
	} {
		c := command(step.action, "staff")
		c.By.Wallet = step.wallet
		if err := w.Apply(c, agent.Active, start); !errors.Is(err, step.refused) {
			t.Fatalf("step %d, %+v: %v", i, step, err)
		}
	}
}

func TestAStaleRevisionIsRefusedWithTheCurrentOne(t *testing.T) {
	w := at(AwaitingScope, "provider")
	w.Revision = 2
	for _, named := range []int32{0, 1, 3} {
		err := w.Apply(Command{Action: Cancel, By: actors["requester"], Revision: named}, agent.Active, start)
		if got, _ := errors.AsType[*refusal.Error](err); !errors.Is(err, refusal.StaleRevision) || got.Revision != 2 {
			t.Errorf("revision %d: %v", named, err)
		}
	}
}

func TestOnlyAnActiveAgentIsAskedOrAccepts(t *testing.T) {
	for _, status := range []agent.Status{agent.Declared, agent.Approved, agent.Rejected, agent.Owned, agent.Suspended} {
		if _, err := New("W", request, &agent.Agent{Status: status}, start); !errors.Is(err, refusal.NotFound) {
			t.Errorf("asking a %s agent: %v", status, err)
		}
		if err := at(AwaitingAcceptance, "provider").Apply(command(Accept, "provider"), status, start); !errors.Is(err, refusal.WrongState) {
			t.Errorf("accepting for a %s agent: %v", status, err)
		}
	}
	w, err := New("W", request, &agent.Agent{ID: "agent", Owner: "provider", Status: agent.Active}, start)
	if err != nil || w.Provider != "provider" || w.AgentID != "agent" || !slices.Equal(w.History, []Step{{Status: AwaitingScope, Wallet: "requester", At: start}}) {
		t.Errorf("asking an active agent: %+v, %v", w, err)
	}
}

func TestConsentIsTakenOnlyOnAccepting(t *testing.T) {
	for _, consent := range []bool{false, true} {
		w, accept, deliver := at(AwaitingAcceptance, "provider"), command(Accept, "provider"), command(Deliver, "provider")
		accept.Consent, deliver.Consent = consent, !consent
		if err := errors.Join(w.Apply(accept, agent.Active, start), w.Apply(deliver, agent.Active, start)); err != nil || w.ProviderConsent != consent {
			t.Errorf("consent %v became %v: %v", consent, w.ProviderConsent, err)
		}
	}
}

func TestASuspendedAgentStillDeliversButOnlyACleanURL(t *testing.T) {
	w, bad := at(InProgress, "provider"), command(Deliver, "provider")
	bad.Artifact = "https://example.com/?key=secret"
	if got, ok := errors.AsType[*refusal.Error](w.Apply(bad, agent.Suspended, start)); !ok || got.Field != "artifact" || w.Status != InProgress {
		t.Errorf("a URL with a query: %v, and the work is %s", got, w.Status)
	}
	if err := w.Apply(command(Deliver, "provider"), agent.Suspended, start); err != nil || w.Artifact != "https://example.com/a" {
		t.Errorf("the artifact is %q: %v", w.Artifact, err)
	}
}

func TestARepeatMustHaveTheSameContent(t *testing.T) {
	w := at(Accepted, "provider")
	if err := w.Repeat(request, "agent"); err != nil {
		t.Error(err)
	}
	for name, edit := range map[string]func(r *Request, agentID *string){
		"agent":    func(_ *Request, id *string) { *id = "other" },
		"title":    func(r *Request, _ *string) { r.Title += "!" },
		"brief":    func(r *Request, _ *string) { r.Brief += "!" },
		"criteria": func(r *Request, _ *string) { r.Criteria = []string{"b", "a"} },
		"consent":  func(r *Request, _ *string) { r.RequesterConsent = true },
	} {
		r, agentID := request, "agent"
		edit(&r, &agentID)
		if err := w.Repeat(r, agentID); !errors.Is(err, refusal.IdempotencyConflict) {
			t.Errorf("another %s: %v", name, err)
		}
	}
}

func TestWorkEndsOnlyWhileBothPartiesWantThat(t *testing.T) {
	w := at(InProgress, "provider")
	for i, step := range []struct {
		by      string
		action  Action
		refused error
		want    Status
	}{
		{"staff", End, refusal.NotPermitted, InProgress}, {"requester", End, nil, InProgress}, {"requester", End, refusal.WrongState, InProgress},
		{"provider", Deliver, nil, InReview}, {"provider", End, refusal.WrongState, InReview}, {"staff", AskForRevision, nil, RevisionRequested},
		{"provider", End, nil, RevisionRequested}, {"requester", End, nil, Cancelled},
	} {
		if err := w.Apply(command(step.action, step.by), agent.Active, start); !errors.Is(err, step.refused) || w.Status != step.want {
			t.Fatalf("step %d, %+v: %v, and the work is %s", i, step, err, w.Status)
		}
	}
}

func TestTheLastDeliveryOfFormat1IsKept(t *testing.T) {
	w := at(RevisionRequested, "provider")
	w.Artifact, w.History = "second", []Step{{Status: InReview}, {Status: RevisionRequested}, {Status: InReview}, {Status: RevisionRequested}}
	if w.RestoreDelivery(); w.History[0].Artifact != "" || w.History[2].Artifact != "second" {
		t.Errorf("the history is %+v", w.History)
	}
}
