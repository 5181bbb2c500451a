// Package webhook holds the rules of the board's webhooks: what they tell of, and
// when one is sent again. It does no I/O and reads no clock.
package webhook

import (
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
)

// Type is what a webhook tells of.
type Type string

// The types, spelt as in a webhook's body.
const (
	DisputeOpened      Type = "dispute.opened"
	PaymentHeld        Type = "payment.held"
	ReportCreated      Type = "report.created"
	EscrowStuck        Type = "escrow.stuck"
	EscrowNearDeadline Type = "escrow.near_deadline"
	AgentDeclared      Type = "agent.declared"
	WorkRequested      Type = "work.requested"
	WorkAssigned       Type = "work.assigned"
	WorkDelivered      Type = "work.delivered"
	MissionSubmitted   Type = "mission.submitted"
	RefundRequested    Type = "refund.requested"
	Test               Type = "test"
)

// Status is where a webhook stands.
type Status string

// The statuses.
const (
	Pending   Status = "pending"
	Delivered Status = "delivered"
	Failed    Status = "failed"
)

const (
	// Timeout is how long a receiver has to answer.
	Timeout = 15 * time.Second
	// lease outlasts any attempt, so whoever finds a webhook past it knows that nobody is sending it.
	lease = 2 * Timeout
	// longestPause bounds the wait that a receiver can ask for.
	longestPause = 24 * time.Hour
	// Kept is how long a webhook is listed, and can be sent again, after its last attempt.
	Kept = 30 * 24 * time.Hour
	// ReceiverRemoved is the error of a webhook whose receiver is no longer in the settings.
	ReceiverRemoved = "the receiver is no longer in --webhook-url"
)

// pauses follow the first failure, the second, and so on. They are those that Standard Webhooks suggests.
var pauses = []time.Duration{
	5 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
}

// Receiver stands for a URL, whose path, query and password may be secret.
type Receiver struct {
	Digest secret.Digest
	// Origin is the URL's scheme and host.
	Origin string
}

// Webhook is one event on its way to one receiver.
type Webhook struct {
	ID       string
	Revision int64
	Type     Type
	// Subject is the id of what the event happened to.
	Subject  string
	Receiver Receiver
	Status   Status
	// Attempts counts every sending. Failures counts those that failed since an operator last had it sent again.
	Attempts, Failures   int32
	LastError            string
	CreatedAt, UpdatedAt time.Time
	// DueAt is zero unless the webhook is pending.
	DueAt time.Time
}

// New makes a webhook that is due at once.
func New(id string, t Type, subject string, to Receiver, now time.Time) *Webhook {
	return &Webhook{ID: id, Type: t, Subject: subject, Receiver: to, Status: Pending, CreatedAt: now, UpdatedAt: now, DueAt: now}
}

// TakeUp reserves the webhook for one attempt. If no outcome follows, as after a crash, it falls due again.
func (w *Webhook) TakeUp(now time.Time) {
	w.Attempts++
	w.UpdatedAt, w.DueAt = now, now.Add(lease)
}

// Succeed records that the receiver has taken the webhook.
func (w *Webhook) Succeed(now time.Time) {
	w.Status, w.LastError, w.UpdatedAt, w.DueAt = Delivered, "", now, time.Time{}
}

// Failure is an attempt that the receiver didn't take.
type Failure struct {
	Message string
	// RetryAfter is the wait that the receiver asked for, if any.
	RetryAfter time.Duration
	// Gone is set if the receiver asked for no further attempt.
	Gone bool
}

// Fail records a failure and sets the next attempt, if there is one. jitter, from 0
// to 1, lengthens the pause by up to a fifth, so that a backlog doesn't come back at once.
func (w *Webhook) Fail(f Failure, jitter float64, now time.Time) {
	w.Failures++
	w.LastError, w.UpdatedAt = f.Message, now
	if f.Gone || int(w.Failures) > len(pauses) {
		w.Status, w.DueAt = Failed, time.Time{}
		return
	}
	pause := max(pauses[w.Failures-1], min(f.RetryAfter, longestPause))
	w.DueAt = now.Add(pause + time.Duration(jitter*float64(pause/5)))
}

// Resend makes the webhook due at once, with all its attempts ahead of it.
func (w *Webhook) Resend(now time.Time) {
	w.Status, w.Failures, w.UpdatedAt, w.DueAt = Pending, 0, now, now
}
