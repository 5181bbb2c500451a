// Package mission holds the rules of missions: unpaid work that a person claims
// without a wallet. It reads no clock or database.
package mission

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// ErrNotFound is the refusal for an unknown mission.
var ErrNotFound = refusal.NotFound.Because("no mission has this id or slug")

// Status is where a mission stands.
type Status string

// The statuses.
const (
	Open      Status = "open"
	Claimed   Status = "claimed"
	InReview  Status = "review"
	Completed Status = "completed"
	// Withdrawn is never shown: such a mission is not found.
	Withdrawn Status = "withdrawn"
)

// Brief is what a person is asked to do. It is an alias so
// that the store can repeat it with its own tags.
type Brief = struct {
	Title, Category, Text, Deliverable string
	Criteria                           []string
}

// Mission is a brief and what has come of it.
type Mission struct {
	ID       string
	Revision int64
	Slug     string
	Brief    Brief
	// CategoryKey is the category in the form in which it is compared.
	CategoryKey string
	// Publisher is the operator's wallet.
	Publisher string
	WorkID    string
	Status    Status
	// Claim and Review are the latest, or nil. A claim is kept after it has
	// ended, so that its holder can learn why.
	Claim  *Claim
	Review *Review
	// Ended has the claims before the latest, oldest first.
	Ended []Ending
	// Withdrawal is the reason, once the status is Withdrawn.
	Withdrawal string
	// LapsesAt is zero unless the status is Claimed.
	LapsesAt             time.Time
	CreatedAt, UpdatedAt time.Time
}

// Claim is one person's turn at a mission.
type Claim struct {
	Token       secret.Digest `json:"token"`
	DisplayName string        `json:"displayName"`
	ClaimedAt   time.Time     `json:"claimedAt"`
	Artifact    string        `json:"artifact,omitempty"`
	SubmittedAt time.Time     `json:"submittedAt,omitzero"`
	ReleasedAt  time.Time     `json:"releasedAt,omitzero"`
}

// Verdict is a reviewer's choice.
type Verdict string

// The verdicts.
const (
	Accept Verdict = "accept"
	Reopen Verdict = "reopen"
)

// Review is a decision on the claim that Token belongs to.
type Review struct {
	Token   secret.Digest `json:"token"`
	Verdict Verdict       `json:"verdict"`
	Note    string        `json:"note,omitempty"`
	At      time.Time     `json:"at"`
}

var idForm = regexp.MustCompile(`^a6-m[0-9]+$`)

// New publishes the hub's nth mission.
func New(n int64, slug string, b Brief, publisher string, now time.Time) (*Mission, error) {
	slug = strings.ToLower(slug)
	if idForm.MatchString(slug) {
		return nil, refusal.Invalid("slug", "must not look like a mission's id")
	}
	return &Mission{
		ID: fmt.Sprintf("A6-M%03d", n), Slug: slug, Brief: b, CategoryKey: CategoryKey(b.Category), Publisher: publisher,
		Status: Open, CreatedAt: now, UpdatedAt: now,
	}, nil
}

// CategoryKey gives the form in which categories are compared.
func CategoryKey(category string) string { return strings.ToLower(strings.TrimSpace(category)) }

// Digest identifies the mission with its brief. No claim or review changes it.
func (m *Mission) Digest() string {
	b := m.Brief
	return "sha256:" + string(secret.Sum(append([]string{m.ID, b.Title, b.Category, b.Text, b.Deliverable}, b.Criteria...)...))
}

// Reader is whoever looks at a mission. The zero Reader is the public.
type Reader struct {
	Staff bool
	Token secret.Digest
}

// SeenBy gives a copy without what the reader may not see.
func (m *Mission) SeenBy(r Reader) Mission {
	seen := *m
	if !r.Staff {
		seen.WorkID = ""
	}
	if m.Claim != nil && !m.Claim.Token.Is(r.Token) {
		claim := *m.Claim
		if !r.Staff && m.Status != Completed {
			claim.Artifact = ""
		}
		seen.Claim = &claim
		if m.Status == Open {
			seen.Claim = nil
		}
	}
	if m.Review != nil && !r.Staff && !m.Review.Token.Is(r.Token) {
		seen.Review = &Review{Verdict: m.Review.Verdict, At: m.Review.At}
	}
	return seen
}
