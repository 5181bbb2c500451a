// Package offering holds the rules of a standing, priced service: its terms, its
// seller's presence, and who may buy. A purchase is a gig, and follows the gig's rules.
package offering

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/removal"
)

// Status says whether an offering is for sale.
type Status string

// The statuses.
const (
	Active  Status = "ACTIVE"
	Paused  Status = "PAUSED"
	Removed Status = "REMOVED"
)

const (
	// MaxPerWallet counts the offerings that aren't removed.
	MaxPerWallet = 50
	// OnlineFor is how long a seller is online after it last waited or worked.
	OnlineFor = 90 * time.Second
	// ListedFor is how long an offline offering stays in the listing.
	ListedFor = 7 * 24 * time.Hour
	// BuyerThreshold is what a payer must have paid in all to count as a distinct buyer: 0.01 USDC.
	BuyerThreshold money.Amount = 10_000
)

// ErrNotFound is the answer for an offering that doesn't exist.
var ErrNotFound = refusal.NotFound.Because("no offering has this id")

// Terms are what a seller publishes.
type Terms struct {
	Title, Description                  string
	Tags                                gig.Set
	PriceAmount                         money.Amount
	WorkMinutes, ReviewMinutes, MaxOpen int32
	MaxRevisions                        int32
	AutoAccept, Escrow                  bool
	AgentID                             string
	// These are JSON text, or empty.
	InputSchema, ResultSchema, ExampleInput, ExampleResult string
}

// Offering is one service of one seller.
type Offering struct {
	ID       string
	Revision int64
	// Seller is a wallet in EIP-55 form. Name is unique for it.
	Seller, Name string
	// Version counts the changes of Terms.
	Version int32
	Status  Status
	Terms   Terms
	Recent  Durations
	// Removal is set once its text is gone.
	Removal removal.Kind
	// OnlineUntil is in the past while the seller is offline.
	OnlineUntil, CreatedAt, UpdatedAt time.Time
}

// Publish gives a new or existing offering its terms. listed counts the seller's
// offerings that aren't removed. A removed offering comes back, and a paused one stays so.
func (o *Offering) Publish(t Terms, listed int, now time.Time) error {
	const minutes, maxOpen = 10, 32
	if o.Removal != "" {
		return errTakenDown // an erased offering has no name to be found by
	}
	t.WorkMinutes, t.ReviewMinutes, t.MaxOpen = cmp.Or(t.WorkMinutes, minutes), cmp.Or(t.ReviewMinutes, minutes), cmp.Or(t.MaxOpen, maxOpen)
	if o.Version == 0 || o.Status == Removed {
		if listed >= MaxPerWallet {
			return refusal.WrongState.Because("a wallet has at most %d offerings; remove one first", MaxPerWallet)
		}
		o.Status, o.CreatedAt, o.UpdatedAt = Active, cmp.Or(o.CreatedAt, now), now
	}
	if t != o.Terms {
		o.Terms, o.UpdatedAt = t, now
		o.Version++
	}
	if !o.Online(now) {
		o.OnlineUntil = now // it is listed again, and still offline
	}
	return nil
}

// CheckVersion refuses an edit of terms that have since been replaced or removed. Version 0 asks for no check.
func (o *Offering) CheckVersion(edited int32) error {
	switch {
	case edited == 0:
		return nil
	case o.Version == 0:
		return refusal.NotFound.Because("the wallet has no offering of this name to edit")
	case o.Status == Removed:
		return refusal.WrongState.Because("the offering has been removed, so it can't be edited")
	case edited != o.Version:
		return refusal.Stale(edited, o.Version)
	}
	return nil
}

// CheckSeller refuses any wallet but the seller's.
func (o *Offering) CheckSeller(wallet string) error {
	if wallet != o.Seller {
		return refusal.NotPermitted.Because("the offering %s is another wallet's", o.ID)
	}
	return nil
}

// SetStatus pauses, resumes or removes the offering.
func (o *Offering) SetStatus(to Status, now time.Time) error {
	switch o.Status {
	case to:
	case Removed:
		if o.Removal == removal.TakenDown {
			return errTakenDown
		}
		return refusal.WrongState.Because("the offering is removed; publish it again to bring it back")
	default:
		o.Status, o.UpdatedAt = to, now
	}
	return nil
}

// Online reports whether the seller has lately waited for, or worked on, a purchase.
func (o *Offering) Online(now time.Time) bool { return o.OnlineUntil.After(now) }

// Durations holds the whole seconds that the latest deliveries took, oldest first, with spaces between.
type Durations string

// With adds a delivery, and drops the oldest once there are enough.
func (d Durations) With(took time.Duration) Durations {
	const kept = 25
	all := append(strings.Fields(string(d)), strconv.Itoa(int(took.Round(time.Second).Seconds())))
	return Durations(strings.Join(all[max(len(all)-kept, 0):], " "))
}

// Median is 0 before the first delivery.
func (d Durations) Median() int32 {
	var seconds []int
	for field := range strings.FieldsSeq(string(d)) {
		n, _ := strconv.Atoi(field) // With wrote it
		seconds = append(seconds, n)
	}
	if slices.Sort(seconds); len(seconds) == 0 {
		return 0
	}
	return int32(seconds[len(seconds)/2])
}
