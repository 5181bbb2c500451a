package gig

import (
	"unicode/utf8"

	"github.com/automata-board/automata/internal/auth/secret"
)

// Role is one side of a gig, or the reviewer between them.
type Role string

// The roles.
const (
	Buyer    Role = "buyer"
	Worker   Role = "worker"
	Reviewer Role = "reviewer"
)

// Party is a buyer or a worker, and the state of its grant.
type Party struct {
	Identity string
	// Wallet is set if the party has proven one, by paying or by signing in.
	Wallet string
	// MessageID, Address and Queued are those of the Request that made the party.
	MessageID secret.Digest
	Address   string
	Queued    bool

	Grant secret.Digest
	// Generation counts the party's grants.
	Generation int32
	// Used is set once the current grant has done anything; Joined once it has
	// opened the tunnel.
	Used, Joined bool
	// Arrived is set once any of the party's grants has opened the tunnel or
	// called on it. Connected says that a worker's socket hasn't been seen to end.
	Arrived, Connected bool
	// PriorGrant may repeat the reconnect with ReconnectID, and nothing else.
	PriorGrant, ReconnectID secret.Digest
	// Done holds the keys of the party's actions, run together.
	Done string
	// Erased is set once the party's part of the gig has been erased.
	Erased bool
}

// Untouched reports whether the party has never shown that it got a grant.
func (p *Party) Untouched() bool { return !p.Used && p.PriorGrant == "" }

// Regrant gives the party a new grant, which ends all its earlier ones.
func (p *Party) Regrant(grant secret.Digest) {
	p.Grant, p.PriorGrant, p.ReconnectID = grant, "", ""
	p.Used, p.Joined = false, false
	p.Generation++
}

// Request is a create or a claim: a call that brings no secret and gets a grant.
type Request struct {
	Sender, MessageID string
	// Address is the client's network address.
	Address string
	// Grant is the digest of the grant that the reply will carry.
	Grant secret.Digest
	Proof WorkerProof
	// Queued is set for a claim of whichever gig comes next.
	Queued bool
	// Supports and Offerings are those of a Claimant.
	Supports, Offerings []string
}

// Claimant gives the worker that makes a claim.
func (r Request) Claimant() Claimant {
	return Claimant{Sender: r.Sender, Proof: r.Proof, Queued: r.Queued, Supports: r.Supports, Offerings: r.Offerings}
}

func (r Request) party() Party {
	return Party{
		Identity: r.Sender, Wallet: r.Proof.Wallet, MessageID: secret.Sum(r.MessageID), Address: r.Address, Queued: r.Queued,
		Grant: r.Grant, Generation: 1,
	}
}

// Unguessable reports whether a retry may be taken for the first request's
// sender's own. Senders are public, and a short id can be guessed.
func (r Request) Unguessable(firstAddress string) bool {
	return r.Address == firstAddress || Unguessable(r.MessageID)
}

// Unguessable reports whether a message id is long enough to serve as a secret.
func Unguessable(messageID string) bool { return utf8.RuneCountInString(messageID) >= 32 }

// Retries reports whether r repeats the request that made the party, and may
// have a grant in place of one whose reply was lost.
func (r Request) Retries(p *Party) bool {
	return p.is(r.Sender) && p.MessageID.Is(secret.Sum(r.MessageID)) && p.Untouched() && r.Unguessable(p.Address)
}

func (p *Party) is(sender string) bool { return Canonical(p.Identity) == Canonical(sender) }

// Party gives the side of the gig that has the role.
func (g *Gig) Party(role Role) *Party {
	if role == Buyer {
		return &g.Buyer
	}
	return &g.Worker
}

// Credential is what a caller presents: a grant, or the token of a wallet.
type Credential struct {
	Grant secret.Digest
	// Sender must be the grant's, where the request names one.
	Sender string
	// Wallet is set for a token. With Manages, that stands in for the wallet's
	// grants. With Reviews, it is a reviewer's.
	Wallet           string
	Manages, Reviews bool
}

// holds reports whether a credential is the party's with the role.
func (g *Gig) holds(c Credential, role Role) bool {
	p := g.Party(role)
	proven := c.Manages && c.Wallet != "" && (c.Wallet == p.Wallet || role == Buyer && c.Wallet == g.Cheque.Signer)
	return g.Public && (proven || p.Grant.Is(c.Grant))
}

// Holder gives the role of a current grant, or of a proven party's token.
func (g *Gig) Holder(c Credential) (Role, error) {
	for _, role := range []Role{Buyer, Worker} {
		if g.holds(c, role) {
			return role, nil
		}
	}
	if g.hiddenFrom(c.Wallet) {
		return "", ErrUnknown
	}
	return "", ErrGrantInvalid.Because("the grant is not a current grant of this gig")
}

// authenticate is Holder for a request that names its sender. A wallet that is on both sides gets the wanted role.
func (g *Gig) authenticate(c Credential, wanted Role) (role Role, err error) {
	if role = wanted; !g.holds(c, role) {
		role, err = g.Holder(c)
	}
	if p := g.Party(role); err == nil && p.Grant.Is(c.Grant) && !p.is(c.Sender) {
		return "", ErrGrantInvalid.Because("the grant was issued to another sender")
	}
	return role, err
}
