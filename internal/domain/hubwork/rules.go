package hubwork

import (
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/cleanurl"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// Action is a change that can be asked for. Its text finishes "you can't …".
type Action string

// The actions.
const (
	ApproveScope   Action = "approve its scope"
	RejectScope    Action = "reject its scope"
	Cancel         Action = "cancel it"
	Accept         Action = "accept it"
	Deliver        Action = "deliver it"
	AcceptForHub   Action = "accept it for the hub"
	DeliverForHub  Action = "deliver it for the hub"
	AcceptDelivery Action = "accept a delivery"
	AskForRevision Action = "ask for a revision"
	RejectDelivery Action = "reject a delivery"
)

type rule struct {
	may  func(*Work, Actor) error
	from []Status
	to   Status
}

var rules = map[Action]rule{
	ApproveScope:   {outsideStaff, []Status{AwaitingScope}, AwaitingAcceptance},
	RejectScope:    {outsideStaff, []Status{AwaitingScope}, Rejected},
	Cancel:         {requester, []Status{AwaitingScope, AwaitingAcceptance}, Cancelled},
	Accept:         {provider, []Status{AwaitingAcceptance}, InProgress},
	AcceptForHub:   {hub, []Status{AwaitingAcceptance}, InProgress},
	Deliver:        {provider, []Status{InProgress, RevisionRequested}, InReview},
	DeliverForHub:  {hub, []Status{InProgress, RevisionRequested}, InReview},
	AcceptDelivery: {independent, []Status{InReview}, Accepted},
	AskForRevision: {independent, []Status{InReview}, RevisionRequested},
	RejectDelivery: {independent, []Status{InReview}, Rejected},
}

func only(permitted bool, otherwise string) error {
	if permitted {
		return nil
	}
	return refusal.NotPermitted.Because("%s", otherwise)
}

// outsideStaff leaves it to the RPC's scope to tell operators from reviewers.
func outsideStaff(w *Work, by Actor) error {
	if !by.Staff {
		return refusal.NotPermitted.Because("only the hub's staff may do this")
	}
	return w.CheckNotParty(by.Wallet)
}

// CheckNotParty refuses a member of staff who is the requester or the provider.
func (w *Work) CheckNotParty(wallet string) error {
	by := Actor{Wallet: wallet}
	return only(!w.requestedBy(by) && !w.providedBy(by), "you are a party to the work request, so another member of staff has to do this")
}

func requester(w *Work, by Actor) error {
	return only(w.requestedBy(by), "only the requester may do this")
}

func provider(w *Work, by Actor) error {
	if w.hubOperated() {
		return refusal.NotPermitted.Because("work for the hub's own agent is accepted and delivered only at the operator routes")
	}
	return only(w.providedBy(by), "only the owner of the agent may do this")
}

func hub(w *Work, by Actor) error {
	if !by.Staff || !w.hubOperated() {
		return refusal.NotPermitted.Because("an operator may do this only for the hub's own agent")
	}
	return w.CheckNotParty(by.Wallet)
}

func independent(w *Work, by Actor) error {
	return only(by.Staff && !w.requestedBy(by) && !w.providedBy(by) && !w.deliveredBy(by),
		"the reviewer must be neither the requester nor the provider, nor a wallet that delivered")
}

// Command is an action with what it needs.
type Command struct {
	Action Action
	By     Actor
	// Revision is the one that the actor believes to be current.
	Revision int32
	// Consent goes with accepting, Artifact with delivering, and Note with a
	// decision of staff.
	Consent        bool
	Artifact, Note string
}

// Apply carries out a command, or refuses it and changes nothing. The agent
// that was asked has the status standing.
func (w *Work) Apply(c Command, standing agent.Status, now time.Time) error {
	if !w.VisibleTo(c.By) {
		return ErrNotFound
	}
	r := rules[c.Action]
	if err := r.may(w, c.By); err != nil {
		return err
	}
	if int64(c.Revision) != w.Revision {
		return refusal.Stale(c.Revision, int32(w.Revision))
	}
	if !slices.Contains(r.from, w.Status) {
		return refusal.WrongState.Because("the work is %s, so you can't %s", w.Status, c.Action)
	}
	switch r.to {
	case InProgress:
		if standing != agent.Active {
			return refusal.WrongState.Because("the agent is %s, and only an ACTIVE agent can accept work", standing)
		}
		w.ProviderConsent = c.Consent
	case InReview:
		artifact, err := cleanurl.Check(c.Artifact)
		if err != nil {
			return refusal.Invalid("artifact", err.Error())
		}
		w.Artifact = artifact
	}
	w.take(Step{Status: r.to, Wallet: c.By.Wallet, Note: c.Note, At: now})
	return nil
}
