// Package gig holds the rules of the board: a gig's states, the table of its
// transitions, its deadlines and its grants. It does no I/O and reads no clock.
package gig

import (
	"slices"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/removal"
	"github.com/automata-board/automata/internal/domain/reward"
)

// State is where a gig stands.
type State string

// The states, in the order of the plain path, and then the three other ends.
const (
	Posted        State = "POSTED"
	Discoverable  State = "DISCOVERABLE"
	Claimed       State = "CLAIMED"
	TunnelGranted State = "TUNNEL_GRANTED"
	InProgress    State = "IN_PROGRESS"
	Delivered     State = "DELIVERED"
	Completed     State = "COMPLETED"
	Closed        State = "CLOSED"
	Cancelled     State = "CANCELLED"
	Expired       State = "EXPIRED"
	Failed        State = "FAILED"
)

// Final reports whether nothing follows the state.
func (s State) Final() bool { return slices.Contains([]State{Closed, Cancelled, Expired, Failed}, s) }

// Status gives the older, coarser name of the state.
func (s State) Status() string {
	switch s {
	case Posted, Discoverable, Claimed:
		return "ACTIVE"
	case TunnelGranted, InProgress, Delivered:
		return "IN_PROGRESS"
	case Completed, Closed:
		return "COMPLETED"
	default:
		return "EXPIRED"
	}
}

// Why the rules refuse a command.
const (
	ErrNotFound     refusal.Reason = "GIG_NOT_FOUND"
	ErrTaken        refusal.Reason = "GIG_TAKEN"
	ErrExpired      refusal.Reason = "GIG_EXPIRED"
	ErrOwn          refusal.Reason = "OWN_GIG"
	ErrGrantInvalid refusal.Reason = "GRANT_INVALID"
	ErrGrantSpent   refusal.Reason = "GRANT_SPENT"
	ErrUnclaimed    refusal.Reason = "GIG_UNCLAIMED"
	ErrPolicy       refusal.Reason = "POLICY_UNMET"
	ErrUnauthorized refusal.Reason = "REWARD_UNAUTHORIZED"
	ErrBounced      refusal.Reason = "REWARD_BOUNCED"
	ErrBarred       refusal.Reason = "WALLET_BARRED"
	ErrEnded        refusal.Reason = "GIG_ENDED"
)

// Gig is all that the board knows of one gig. Commands change it in place, and
// after a refusal it must be thrown away.
type Gig struct {
	ID string
	// Revision counts saves, with or without a transition.
	Revision int64
	Brief    Brief
	Terms    Terms
	Posting
	Purchase Purchase
	Progress
	Buyer, Worker Party
	Tunnel
	Setbacks
	Cheque Cheque
	Outcome
	Revisions
	Times
	// Changes are the transitions since the gig was loaded, and Effects what they bring.
	Changes []Change
	Effects Effects
}

// Posting is what is kept of the request that made a gig.
type Posting struct {
	// Request digests what was posted, to tell a retry from another request.
	Request secret.Digest
	// FreeKey is the idempotency key on a free board. The journal keeps the others.
	FreeKey secret.Digest
	// Ledger is where the gig's cheque, or else its fee, was verified.
	Ledger Ledger
	// BuyerPaid counts the rewards that the buyer had paid before.
	BuyerPaid int32
	// SaltedBrief is the digest that a private gig's receipt shows. Any other gig
	// gets it, with an empty salt, when its text is removed.
	SaltedBrief string
	// Removal is set once the gig's text and files are gone.
	Removal removal.Kind
}

// Progress is where a gig and its reward stand.
type Progress struct {
	State  State
	Reward reward.Status
	// Version counts the transitions.
	Version int32
	// Public is set once the gig has been on the board. Until then nobody sees it.
	Public bool
}

// Tunnel is what the relay needs to know of a gig.
type Tunnel struct {
	// Round counts the claims that have ended.
	Round int32
	// Closing tells the parties why the last claim ended.
	Closing string
	// Host is the node that relays the gig's tunnel, if the board has several.
	Host string
}

// Setbacks are the claims that came to nothing.
type Setbacks struct {
	// Attempts counts the workers that gave up or fell silent, and Ignored those
	// that got no cheque.
	Attempts, Ignored int32
	Abandoners        Abandoners
}

// Outcome is what the worker delivered, and what was said against it.
type Outcome struct {
	// ResultDigest is set while a delivered result counts.
	ResultDigest string
	// SaltedResult is the digest that a private gig's receipt shows.
	SaltedResult string
	ResultFiles  FileDigests
	// Reason is why a party last declined, abandoned, cancelled, disputed or asked for a revision.
	Reason string
	// RulingNote is why a reviewer ruled as it did.
	RulingNote string
}

// Times are a gig's dates and deadlines.
type Times struct {
	CreatedAt, UpdatedAt, ExpiresAt time.Time
	// PostedExpiry is what a return to the board restores, for a gig with a work time.
	PostedExpiry time.Time
	// MissedAt is when a purchase that waits for its seller gives up.
	MissedAt time.Time
	// ClaimEndsAt is when a worker that stays silent for ClaimTimeout loses the gig.
	ClaimEndsAt  time.Time
	ClaimTimeout time.Duration
	// AnswerBy is when the cheque, the review or the ruling that is awaited is overdue.
	AnswerBy time.Time
	// DueAt is when the next timer fires, or zero.
	DueAt time.Time
}

// Brief is what the buyer asks for. Only a removal changes it, and leaves it no title.
// A private gig's description and params are kept apart, as its Content.
type Brief struct {
	Title, Description, TaskType string
	// Params is JSON text.
	Params     string
	BountySats int32
	// ResultSchema is JSON text, or empty.
	ResultSchema string
	InputFiles   FileDigests
}

// Change is one transition.
type Change struct {
	From, To State
	Reward   reward.Status
	Version  int32
	Cause    Cause
	At       time.Time
	// Parties are those that the gig had as the transition began, so a worker that it sends away is among them.
	Parties Parties
}

// Parties are a gig's proven wallets, in EIP-55 form. Each may be empty.
type Parties struct {
	// Signer has signed the cheque, and is empty if that was the buyer. A purchase's
	// seller is its Worker from the start.
	Buyer, Signer, Worker string
}

// Has reports whether a wallet is one of them.
func (p Parties) Has(wallet string) bool {
	return wallet != "" && (wallet == p.Buyer || wallet == p.Signer || wallet == p.Worker)
}

func (g *Gig) parties() Parties {
	p := Parties{Buyer: g.Buyer.Wallet, Worker: g.Worker.Wallet}
	if g.Cheque.Signer != p.Buyer {
		p.Signer = g.Cheque.Signer
	}
	if g.Bought() {
		p.Worker = g.Payee()
	}
	return p
}

// New makes a gig that waits for its fee.
func New(id string, brief Brief, terms Terms, ttl time.Duration, buyer Request, now time.Time) *Gig {
	g := &Gig{
		ID: id, Brief: brief, Terms: terms, Progress: Progress{State: Posted}, Buyer: buyer.party(),
		Revisions: Revisions{RevisionsLeft: terms.MaxRevisions},
		Times:     Times{CreatedAt: now, UpdatedAt: now, ExpiresAt: now.Add(ttl), PostedExpiry: now.Add(ttl)},
	}
	if terms.RewardAmount > 0 {
		g.Reward = reward.Offered
	}
	if terms.Private {
		g.conceal()
	}
	g.schedule()
	return g
}

// Notice is what waiters and tunnels need to know of a change. It describes
// the whole gig, so one that comes late or twice does no harm.
type Notice struct {
	ID       string
	Revision int64
	State    State
	Version  int32
	Round    int32
	Closing  string
	Host     string
	// The generations of the parties' current grants.
	Buyer, Worker int32
	Reward        reward.Status
	Listing       Listing
	// Removed is set once the gig's text is gone.
	Removed bool
}

// Notice describes the gig as it is now.
func (g *Gig) Notice() Notice {
	return Notice{
		ID: g.ID, Revision: g.Revision, State: g.State, Version: g.Version, Round: g.Round, Closing: g.Closing, Host: g.Host,
		Buyer: g.Buyer.Generation, Worker: g.Worker.Generation, Reward: g.Reward,
		Listing: g.listing(), Removed: g.Removal != "",
	}
}

// IsAddress reports whether a sender is an EVM address.
func IsAddress(sender string) bool {
	return len(sender) == 42 && strings.EqualFold(sender[:2], "0x") && strings.Trim(sender[2:], "0123456789abcdefABCDEF") == ""
}

// Canonical spells a sender so that equal senders are equal strings.
func Canonical(sender string) string {
	if IsAddress(sender) {
		return strings.ToLower(sender)
	}
	return sender
}
