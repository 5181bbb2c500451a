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
	ApproveScope    Action = "approve its scope"
	RejectScope     Action = "reject its scope"
	Cancel          Action = "cancel it"
	Accept          Action = "accept it"
	Deliver         Action = "deliver it"
	AcceptForHub    Action = "accept it for the hub"
	DeliverForHub   Action = "deliver it for the hub"
	AcceptDelivery  Action = "accept a delivery"
	AskForRevision  Action = "ask for a revision"
	RejectDelivery  Action = "reject a delivery"
	Decline         Action = "decline it"
	End             Action = "end it by agreement"
	Stop            Action = "stop it"
	WithdrawConsent Action = "withdraw consent"
)

type rule struct {
	may func(*Work, Actor) error
	// from is nil for an action that any status allows, and to is empty if it stays.
	from []Status
	to   Status
}

var rules = map[Action]rule{
	ApproveScope:    {outsideStaff, []Status{AwaitingScope}, AwaitingAcceptance},
	RejectScope:     {outsideStaff, []Status{AwaitingScope}, Rejected},
	Cancel:          {requester, []Status{AwaitingScope, AwaitingAcceptance}, Cancelled},
	Accept:          {provider, []Status{AwaitingAcceptance}, InProgress},
	AcceptForHub:    {hub, []Status{AwaitingAcceptance}, InProgress},
	Deliver:         {provider, []Status{InProgress, RevisionRequested}, InReview},
	DeliverForHub:   {hub, []Status{InProgress, RevisionRequested}, InReview},
	AcceptDelivery:  {independent, []Status{InReview}, Accepted},
	AskForRevision:  {independent, []Status{InReview}, RevisionRequested},
	RejectDelivery:  {independent, []Status{InReview}, Rejected},
	Decline:         {provider, []Status{AwaitingAcceptance}, Rejected},
	End:             {partyYetToAgree, []Status{InProgress, RevisionRequested}, Cancelled}, // once both have asked
	Stop:            {outsideStaff, []Status{AwaitingAcceptance, InProgress, InReview, RevisionRequested}, Cancelled},
	WithdrawConsent: {consentingParty, nil, ""},
}

func (r rule) allowsFrom(s Status) bool { return r.from == nil || slices.Contains(r.from, s) }

// Allows reports whether the actor may take an action now.
func (w *Work) Allows(a Action, by Actor) bool {
	return w.VisibleTo(by) && rules[a].may(w, by) == nil && rules[a].allowsFrom(w.Status)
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

func partyYetToAgree(w *Work, by Actor) error {
	if w.hubOperated() {
		return refusal.NotPermitted.Because("the hub's own agent has nobody to agree with; an operator can stop its work")
	}
	if w.EndOfferedBy() == by.Wallet {
		return refusal.WrongState.Because("you have offered to end the work, and the other party has yet to agree")
	}
	return only(w.requestedBy(by) || w.providedBy(by), "only the requester and the provider may do this")
}

func consentingParty(w *Work, by Actor) error {
	return only(w.requestedBy(by) && w.Request.RequesterConsent || w.providedBy(by) && w.ProviderConsent, "you have no consent to withdraw")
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
	// decision of staff or an ending.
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
	if !r.allowsFrom(w.Status) {
		return refusal.WrongState.Because("the work is %s, so you can't %s", w.Status, c.Action)
	}
	step := Step{Status: r.to, Wallet: c.By.Wallet, Note: c.Note, At: now}
	if err := w.carryOut(c, standing, &step); err != nil {
		return err
	}
	w.take(step)
	return nil
}

// carryOut does what an action needs besides a change of status, and completes its step.
func (w *Work) carryOut(c Command, standing agent.Status, step *Step) error {
	switch c.Action {
	case Accept, AcceptForHub:
		if standing != agent.Active {
			return refusal.WrongState.Because("the agent is %s, and only an ACTIVE agent can accept work", standing)
		}
		w.ProviderConsent = c.Consent
	case Deliver, DeliverForHub:
		artifact, err := cleanurl.Check(c.Artifact)
		if err != nil {
			return refusal.Invalid("artifact", err.Error())
		}
		w.Artifact, step.Artifact = artifact, artifact
	case End:
		if w.EndOfferedBy() == "" && w.Request.Requester != w.Provider {
			step.Status, step.Event = w.Status, EndOffered
		}
	case WithdrawConsent:
		if w.requestedBy(c.By) && w.Request.RequesterConsent {
			w.Request.RequesterConsent = false
		} else {
			w.ProviderConsent = false
		}
		step.Status, step.Event = w.Status, ConsentWithdrawn
	}
	return nil
}
