// Package abuse holds the rules of reports and of bans. It does no I/O and reads no clock.
package abuse

import (
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
)

// Kind is what a report is about.
type Kind string

// The kinds.
const (
	Gig      Kind = "gig"
	Offering Kind = "offering"
	Agent    Kind = "agent"
	Mission  Kind = "mission"
)

// Status says where a report is.
type Status string

// The statuses.
const (
	Open      Status = "open"
	Upheld    Status = "upheld"
	Dismissed Status = "dismissed"
)

// These bound the open reports, however many addresses send them.
const (
	MaxOpenOnSubject = 20
	MaxOpen          = 10_000
)

const errFull refusal.Reason = "LIMIT_REACHED"

// Report is someone's complaint about what is on the board.
type Report struct {
	ID   string
	Kind Kind
	// Subject is the id of what is reported, as the board spells it.
	Subject, Reason string
	// Reporter is empty unless a wallet had signed in.
	Reporter               string
	Status                 Status
	ResolvedBy, Resolution string
	CreatedAt, ResolvedAt  time.Time
}

// Queue is what a new report is held against.
type Queue struct {
	// OnSubject holds the open reports with the same subject, and Open counts all.
	OnSubject []*Report
	Open      int64
}

// Admit gives the open report that r repeats, or nil if r is new and the queue has room.
func (q Queue) Admit(r *Report) (*Report, error) {
	for _, earlier := range q.OnSubject {
		if earlier.Reporter == r.Reporter && earlier.Reason == r.Reason {
			return earlier, nil
		}
	}
	switch {
	case len(q.OnSubject) >= MaxOpenOnSubject:
		return nil, errFull.Because("%d reports on this %s wait for staff already; if it is still here after they have looked, report it again", MaxOpenOnSubject, r.Kind)
	case q.Open >= MaxOpen:
		return nil, errFull.Because("%d reports wait for staff, which is the most that the board keeps; try again later", MaxOpen)
	}
	return nil, nil
}

// Resolve takes the report off the queue.
func (r *Report) Resolve(to Status, by, reason string, now time.Time) error {
	switch {
	case by == r.Reporter:
		return refusal.NotPermitted.Because("the report is your own, so another member of staff has to resolve it")
	case r.Status != Open:
		return refusal.WrongState.Because("the report has been %s already", r.Status)
	}
	r.Status, r.ResolvedBy, r.Resolution, r.ResolvedAt = to, by, reason, now
	return nil
}
