package cashier

import (
	"cmp"
	"context"
	"strings"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/caller"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/journal"
	"github.com/automata-board/automata/internal/secret"
	"github.com/automata-board/automata/internal/x402"
)

// tender is a payment that a client has sent, held against our own offer.
type tender struct {
	till          Till
	payment       *pb.PaymentPayload
	authorization x402.Authorization
	challenge     *pb.PaymentRequired
	// entry is what the journal would hold. It has no status yet.
	entry *journal.Entry
	// flaw is the reason why the payment can't be settled, or "".
	flaw string
	// proven is set if the payer is known to have signed.
	proven bool
}

func (t *tender) offer() *pb.PaymentRequirements { return t.challenge.GetAccepts()[0] }

// receive decodes a payment and checks its terms, but not yet its signature.
func (c *Cashier) receive(ctx context.Context, till Till, purpose journal.Purpose, challenge *pb.PaymentRequired, sent *pb.PaymentPayload) (*tender, error) {
	a, err := x402.Decode(sent)
	if err != nil {
		return nil, fault.New(pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED, "the payment can't be decoded: %v", err)
	}
	t := &tender{till: till, authorization: a, challenge: challenge}
	offer := t.offer()
	t.flaw = x402.Mismatch(sent, a, offer, c.config.Store.Now())
	// Nothing of the client's copy goes on to the facilitator but what it signed.
	t.payment = a.Payload(challenge, offer)
	t.entry = &journal.Entry{
		ID: uuid.Must(uuid.NewV7()).String(), Purpose: purpose, Simulated: till.Simulated, ValidBefore: a.Expiry(),
		Transfer: journal.Transfer{
			Network: offer.GetNetwork(), Asset: offer.GetAsset(), Payer: a.From.Hex(), Nonce: a.Nonce.Hex(),
			PayTo: offer.GetPayTo(), Amount: offer.GetAmount(),
		},
		Origin: journal.Origin{Signature: secret.Sum(string(a.Signature)), Address: caller.From(ctx).Address},
	}
	return t, nil
}

// verify asks the facilitator about a tender whose terms are right.
func (c *Cashier) verify(ctx context.Context, t *tender) {
	if t.flaw != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	flaw, err := t.till.Verify(ctx, t.payment, t.offer())
	if err != nil {
		c.config.Log.WarnContext(ctx, "the facilitator did not verify", "error", err)
		flaw = x402.ReasonVerifyError
	}
	t.flaw = flaw
	// A retry only has to prove the wallet, so neither an empty balance nor an
	// absent facilitator may stand between a payer and what it paid for.
	t.proven = flaw == "" || (err != nil || strings.Contains(flaw, "insufficient")) && t.authorization.SignedByKey(t.offer())
}

// rejection refuses a tender that was never submitted, with a new challenge.
func (t *tender) rejection() error {
	flaw := cmp.Or(t.flaw, x402.ReasonNonceUsed)
	return challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID, t.challenge, flaw,
		"the payment was not accepted, and nothing was charged: "+flaw)
}

func challenged(reason pb.ErrorReason, challenge *pb.PaymentRequired, code, message string) *fault.Error {
	challenge.Error = &code
	return &fault.Error{Reason: reason, Message: message, Challenge: challenge}
}
