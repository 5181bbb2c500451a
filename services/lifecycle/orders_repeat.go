package lifecycle

import (
	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/refusal"
	"github.com/automata-board/automata/internal/secret"
	"github.com/automata-board/automata/internal/store"
)

// repeatedOrder gives the order that a request made before, or nil if it is to
// make one.
//
// An order's id lets its holder act as the buyer, and an anonymous request can be
// rebuilt from the public listing by anyone at the same address. So if its
// message id can be guessed, the request never gets the earlier order: an unpaid
// one is replaced, and any other refused, so that only one can be paid for.
func repeatedOrder(tx *store.Tx, request secret.Digest, messageID string) (*store.Order, error) {
	o, err := tx.OrderByRequest(request)
	switch {
	case err != nil || o == nil || o.Wallet != "" || gig.Request{MessageID: messageID}.Unguessable("another address"):
		return o, err
	case o.GigID == "":
		return nil, tx.DropOrder(o)
	default:
		return nil, refusal.IdempotencyConflict.Because("this message has made a task already, and nothing was charged again. A task's id is given " +
			"twice only to a signed-in caller, or for a messageId of 32 characters or more. For another task, send a new random messageId")
	}
}
