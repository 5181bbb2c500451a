package offering

import (
	"strings"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// Why a purchase is refused.
const (
	ErrOffline     refusal.Reason = "SELLER_OFFLINE"
	ErrUnavailable refusal.Reason = "OFFERING_UNAVAILABLE"
	ErrFull        refusal.Reason = "OFFERING_FULL"
	ErrChanged     refusal.Reason = "OFFERING_CHANGED"
)

// ErrSpent is the one answer to a signature that has been used. Signatures
// become public, so it must tell nothing of the purchase.
var ErrSpent = refusal.Reason("PAYMENT_SPENT").Because("this signature has been used; send the request again without it, and sign the new challenge")

// unclaimedFor is how long a purchase waits for its seller to take it up.
const unclaimedFor = time.Hour

// Request is a wish to buy.
type Request struct {
	Offering string
	// Input is JSON text.
	Input string
	// Files has the owners that the caller has proven, and not yet the payer.
	Files file.Request
	// Version is 0 for whichever is current.
	Version int32
	Queue   bool
	// Escrow asks for that even if the offering doesn't.
	Escrow bool
	// MessageID and Identifier, which is x402's, each name the purchase among its payer's. Either may be empty.
	MessageID, Identifier string
	// Payer is empty until a payment or a token names it.
	Payer string
	// Address is the client's network address, and Grant the digest of the grant that the reply will carry.
	Address string
	Grant   secret.Digest
}

// Content digests what is bought.
func (r Request) Content() secret.Digest {
	return secret.Sum(r.Offering, r.Input, strings.ToLower(strings.Join(r.Files.IDs, " ")))
}

// Keys digests the ids. An absent one stays empty.
func (r Request) Keys() (messageID, identifier secret.Digest) {
	if r.MessageID != "" {
		messageID = secret.Sum(r.MessageID)
	}
	if r.Identifier != "" {
		identifier = secret.Sum(r.Identifier)
	}
	return messageID, identifier
}

// MayReplay reports whether a request that brings a used signature is the buyer's
// own retry of the purchase. Only an id that can't be guessed shows that.
func (r Request) MayReplay(g *gig.Gig) bool {
	messageID, identifier := r.Keys()
	return g.Bought() && g.Request == r.Content() &&
		(gig.Unguessable(r.MessageID) && g.Buyer.MessageID.Is(messageID) || gig.Unguessable(r.Identifier) && g.Purchase.Identifier.Is(identifier))
}

// IsAskedAs reports whether an unpaid request is challenged on the terms of a purchase
// that it resembles. admitted says whether it could make a new one. It then gets the
// present terms if it names their version, or if it has no message id and that
// purchase is over. A signature on either terms proves the wallet of a retry.
func (r Request) IsAskedAs(likely *gig.Gig, admitted bool) bool {
	wantsNew := r.Version != 0 && r.Version != likely.Purchase.Version || r.MessageID == "" && !likely.Uncollected()
	return likely.Terms.RewardAmount > 0 && (!admitted || !wantsNew)
}

// Repeat gives the buyer of an earlier purchase a new grant for it.
func (r Request) Repeat(earlier *gig.Gig) error {
	if earlier.Request != r.Content() {
		return refusal.IdempotencyConflict.Because("this message_id or payment identifier was used for another purchase")
	}
	earlier.Buyer.Regrant(r.Grant)
	return nil
}

// Load is how busy an offering is.
type Load struct {
	// Open counts its unfinished purchases, less those that wait for a ruling, which
	// anyone could pile up for a day. OfPayer counts all of the request's payer.
	Open, OfPayer int32
	// Known is set if that payer has paid the seller this price, or BuyerThreshold.
	Known bool
}

// Admit says why the offering can't be bought now, or gives nil.
func (o *Offering) Admit(r Request, load Load, now time.Time) error {
	switch share := max(o.Terms.MaxOpen/4, 1); {
	case o.Status != Active:
		return ErrUnavailable.Because("the offering is %s", o.Status)
	case r.Version != 0 && r.Version != o.Version:
		return ErrChanged.Because("the offering is at version %d, not %d: read its terms again", o.Version, r.Version)
	case r.Payer == o.Seller:
		return refusal.NotPermitted.Because("a seller can't buy its own offering")
	case !o.Online(now) && !r.Queue:
		return ErrOffline.Because("the seller is offline; try later, or set queue to wait up to an hour for it")
	case load.Open >= o.Terms.MaxOpen:
		return ErrFull.Because("the offering has %d unfinished purchases, which is its max_open; try again soon", load.Open)
	case load.OfPayer >= share && !load.Known:
		return ErrFull.Because("a payer that has never paid this seller may have %d unfinished purchases; wait for one to end", share)
	}
	return nil
}

// Escrows reports whether a purchase would be escrowed.
func (o *Offering) Escrows(r Request) bool {
	return o.Terms.PriceAmount > 0 && (o.Terms.Escrow || r.Escrow)
}

// Draft makes the gig of a purchase, still unpaid. arbitrated says whether the board has reviewers.
func (o *Offering) Draft(id string, r Request, arbitrated bool, now time.Time) *gig.Gig {
	t := o.Terms
	brief := gig.Brief{
		Title: t.Title, Description: "A purchase of " + o.Name + ".", TaskType: "custom", Params: `{"input":` + r.Input + `}`, ResultSchema: t.ResultSchema,
	}
	terms := gig.Terms{
		RewardAmount: t.PriceAmount, WorkMinutes: t.WorkMinutes, ReviewMinutes: t.ReviewMinutes, AutoAccept: t.AutoAccept, MaxRevisions: t.MaxRevisions,
		Private: true, AllowedWorkers: gig.Set(o.Seller),
	}.WithDefaults(1, arbitrated)
	g := gig.New(id, brief, terms, unclaimedFor, gig.Request{Sender: r.Payer, Proof: gig.WorkerProof{Wallet: r.Payer}, Address: r.Address, Grant: r.Grant}, now)
	g.Request, g.Purchase = r.Content(), gig.Purchase{Offering: o.ID, Version: o.Version, Queued: r.Queue}
	g.Buyer.MessageID, g.Purchase.Identifier = r.Keys()
	g.AwaitSeller(o.OnlineUntil)
	return g
}
