// Package boardkey holds the rules of a board's secret keys: what each is still used
// for, and when it can go. It sees only their public halves.
package boardkey

import (
	"fmt"
	"strings"
	"time"
)

const (
	// OfferGrace is how long a replaced key still takes new escrows. A buyer may be
	// signing a challenge that names it.
	OfferGrace = 10 * time.Minute
	// LeastKept is how long a replaced key is kept in any case. It outlasts a
	// transaction that began within OfferGrace, on a node whose clock is behind.
	LeastKept = OfferGrace + time.Minute
)

// Status is what a key is used for.
type Status string

// The statuses, in the order that a key passes through them.
const (
	Next     Status = "next"
	Current  Status = "current"
	Previous Status = "previous"
	Retired  Status = "retired"
)

// Key is what the database records of a secret key.
type Key struct {
	ID string
	// ReceiptKey is the Ed25519 public key that verifies its receipts.
	ReceiptKey []byte
	// EscrowAddress signs the releases of its escrows. It is in EIP-55 form.
	EscrowAddress string

	CurrentSince, ReplacedAt, RetiredAt time.Time
}

// Status says what the key is used for.
func (k Key) Status() Status {
	switch {
	case !k.RetiredAt.IsZero():
		return Retired
	case !k.ReplacedAt.IsZero():
		return Previous
	case !k.CurrentSince.IsZero():
		return Current
	default:
		return Next
	}
}

// TakesEscrows reports whether a new escrow may be tied to the key.
func (k Key) TakesEscrows(now time.Time) bool {
	return k.Status() == Current || k.Status() == Previous && now.Before(k.ReplacedAt.Add(OfferGrace))
}

// Needs counts what only one key can unseal or release.
type Needs struct{ Cheques, Escrows, Orders int32 }

// None reports whether nothing stored needs the key.
func (n Needs) None() bool { return n == Needs{} }

// String lists the counts, as in "1 cheque and 2 escrows".
func (n Needs) String() string {
	var parts []string
	add := func(count int32, name string) {
		if count == 1 {
			parts = append(parts, "1 "+name)
		} else if count > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", count, name))
		}
	}
	add(n.Cheques, "cheque")
	add(n.Escrows, "escrow")
	add(n.Orders, "A2A task")
	return strings.Join(parts, " and ")
}

// WhyNeeded says why the board can't do without the key's secret, or gives "" if it can.
func (k Key) WhyNeeded(needs Needs, now time.Time) string {
	switch until := k.ReplacedAt.Add(LeastKept); {
	case k.Status() == Current:
		return "it is the current key"
	case k.Status() != Previous:
		return ""
	case !needs.None():
		return fmt.Sprintf("it is needed for %s under way", needs)
	case now.Before(until):
		return "a buyer may still be signing for it until " + until.Add(time.Second-1).Format(time.RFC3339)
	default:
		return ""
	}
}
