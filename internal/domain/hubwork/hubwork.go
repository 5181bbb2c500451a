// Package hubwork holds the rules of the hub's work requests: their statuses, and
// who may change or see them. It reads no clock or database.
package hubwork

import (
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/removal"
)

// IDPrefix starts every id. Ids are in upper case.
const IDPrefix = "A6-WORK-"

// ErrNotFound is the same for work that is missing and work that is another's.
var ErrNotFound = refusal.NotFound.Because("no work request that you may see has this id")

// Status is where work stands.
type Status string

// The statuses. The last three are final.
const (
	AwaitingScope      Status = "AWAITING_SCOPE"
	AwaitingAcceptance Status = "AWAITING_ACCEPTANCE"
	InProgress         Status = "IN_PROGRESS"
	InReview           Status = "IN_REVIEW"
	RevisionRequested  Status = "REVISION_REQUESTED"
	Accepted           Status = "ACCEPTED"
	Rejected           Status = "REJECTED"
	Cancelled          Status = "CANCELLED"
)

// Final lists the statuses that nothing follows.
var Final = []Status{Accepted, Rejected, Cancelled}

// Request is what a requester asks for. Only its consent can change. It is
// an alias so that the store can repeat it with its own tags.
type Request = struct {
	Requester, IdempotencyKey string
	Title, Brief              string
	Criteria                  []string
	RequesterConsent          bool
}

// Work is a request and what has come of it.
type Work struct {
	ID string
	// Revision is counted up by the store, and equals the length of History.
	Revision int64
	Request  Request
	AgentID  string
	// Provider is the agent's owner, and empty for the hub's own agent.
	Provider             string
	ProviderConsent      bool
	Status               Status
	Artifact             string
	History              []Step
	CreatedAt, UpdatedAt time.Time
}

// Step is one change: the status that it led to, and the wallet that made it.
type Step struct {
	Status Status `json:"status"`
	Wallet string `json:"wallet"`
	// Event is empty unless the status stayed the same.
	Event    Event     `json:"event,omitempty"`
	Artifact string    `json:"artifact,omitempty"`
	Note     string    `json:"note,omitempty"`
	At       time.Time `json:"at"`
}

func (s Step) delivers() bool { return s.Status == InReview && s.Event == "" }

// Event is a change that leaves the status as it is.
type Event string

// The events.
const (
	EndOffered       Event = "end_offered"
	ConsentWithdrawn Event = "consent_withdrawn"
)

// Actor is whoever looks at work or acts on it.
type Actor struct {
	Wallet string
	Staff  bool
}

// New asks an agent for work.
func New(id string, r Request, of *agent.Agent, now time.Time) (*Work, error) {
	if of.Status != agent.Active {
		return nil, agent.ErrNotFound
	}
	w := &Work{ID: id, Request: r, AgentID: of.ID, Provider: of.Owner, CreatedAt: now}
	w.take(Step{Status: AwaitingScope, Wallet: r.Requester, At: now})
	return w, nil
}

// Repeat checks that a request with this work's key has its content too.
func (w *Work) Repeat(r Request, agentID string) error {
	was := w.Request
	// A retry still has the consent that its requester has since withdrawn.
	was.RequesterConsent = was.RequesterConsent ||
		slices.ContainsFunc(w.History, func(s Step) bool { return s.Event == ConsentWithdrawn && s.Wallet == was.Requester })
	if agentID == w.AgentID && r.Title == was.Title && r.Brief == was.Brief &&
		slices.Equal(r.Criteria, was.Criteria) && r.RequesterConsent == was.RequesterConsent {
		return nil
	}
	return refusal.IdempotencyConflict.Because("this idempotency key made %s, whose content differs; use a new key", w.ID)
}

// VisibleTo reports whether the actor may know that the work exists.
func (w *Work) VisibleTo(by Actor) bool { return by.Staff || w.requestedBy(by) || w.providedBy(by) }

func (w *Work) hubOperated() bool         { return w.Provider == "" }
func (w *Work) requestedBy(by Actor) bool { return by.Wallet == w.Request.Requester }
func (w *Work) providedBy(by Actor) bool  { return !w.hubOperated() && by.Wallet == w.Provider }

// deliveredBy counts every round, since a later delivery may build on an earlier.
func (w *Work) deliveredBy(by Actor) bool {
	return slices.ContainsFunc(w.History, func(s Step) bool { return s.delivers() && s.Wallet == by.Wallet })
}

// RoleOf names a wallet's part in the work: "requester", "provider" or "staff".
func (w *Work) RoleOf(wallet string) string {
	switch wallet {
	case w.Request.Requester:
		return "requester"
	case w.Provider:
		return "provider"
	default:
		return "staff"
	}
}

// EndOfferedBy gives the wallet whose offer to end the work stands, or "". An
// offer lapses when the status changes.
func (w *Work) EndOfferedBy() string {
	for _, s := range slices.Backward(w.History) {
		switch s.Event {
		case EndOffered:
			return s.Wallet
		case "":
			return ""
		}
	}
	return ""
}

// RestoreDelivery puts the artifact on the last delivery's step. Work that was
// stored in format 1 has it only in Artifact, and has lost the earlier ones.
func (w *Work) RestoreDelivery() {
	for i, s := range slices.Backward(w.History) {
		if s.delivers() {
			w.History[i].Artifact = w.Artifact
			return
		}
	}
}

// Erase drops what a party wrote, and its consent to show the work. It is for work that has ended.
func (w *Work) Erase(wallet string) {
	by := Actor{Wallet: wallet}
	if w.requestedBy(by) {
		w.Request = Request{Requester: wallet, IdempotencyKey: "erased " + w.ID, Title: removal.Placeholder, Criteria: []string{}}
	}
	if w.providedBy(by) {
		w.Artifact, w.ProviderConsent = "", false
	}
	for i := range w.History {
		if step := &w.History[i]; step.Wallet == wallet {
			step.Note, step.Artifact = "", ""
		}
	}
}

func (w *Work) take(s Step) {
	w.Status, w.UpdatedAt, w.History = s.Status, s.At, append(w.History, s)
}
