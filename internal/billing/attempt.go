package billing

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

// attempt is a payment that a client has sent, held against our own offer.
type attempt struct {
	processor     Processor
	payment       *pb.PaymentPayload
	authorization x402.Authorization
	challenge     *pb.PaymentRequired
	// entry is what the journal would hold. It has no status yet.
	entry *journal.Entry
	// flaw is the reason why the payment can't be settled, or "".
	flaw string
	// unanswered is set if the flaw is only that the facilitator gave no verdict.
	unanswered bool
	// proven is set if the payer is known to have signed.
	proven bool
}

func (t *attempt) offer() *pb.PaymentRequirements { return t.challenge.GetAccepts()[0] }

// receive decodes a payment and checks its terms, but not yet its signature.
func (s *Service) receive(ctx context.Context, processor Processor, purpose journal.Purpose, challenge *pb.PaymentRequired, sent *pb.PaymentPayload) (*attempt, error) {
	a, err := x402.Decode(sent)
	if err != nil {
		return nil, fault.New(pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED, "the payment can't be decoded: %v", err)
	}
	t := &attempt{processor: processor, authorization: a, challenge: challenge}
	offer := t.offer()
	if x402.IsEscrow(offer) {
		x402.AdoptEscrowTerms(offer, sent.GetAccepted(), processor.EscrowOperators)
		if err := (escrows{s}).adoptKey(ctx, offer, sent.GetAccepted()); err != nil {
			return nil, err
		}
	}
	t.flaw = x402.Mismatch(sent, a, offer, s.config.Store.Now())
	// Nothing of the client's copy goes on to the facilitator but what it signed.
	t.payment = a.Payload(challenge, offer)
	t.entry = &journal.Entry{
		ID: uuid.Must(uuid.NewV7()).String(), Purpose: purpose, Simulated: processor.Simulated, ValidBefore: a.Expiry(),
		Transfer: journal.Transfer{
			Money: money.Money{Network: offer.GetNetwork(), Asset: offer.GetAsset(), Amount: money.Units(offer.GetAmount())},
			Payer: a.From.Hex(), Nonce: a.Nonce.Hex(), PayTo: offer.GetPayTo(),
		},
		Origin: journal.Origin{Signature: secret.Sum(string(a.Signature)), Address: caller.From(ctx).Address},
	}
	return t, nil
}

// verify asks the facilitator about an attempt whose terms are right.
func (s *Service) verify(ctx context.Context, t *attempt) {
	if t.flaw != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	flaw, err := t.processor.Verify(ctx, t.payment, t.offer())
	if err != nil {
		s.config.Log.WarnContext(ctx, "the facilitator did not verify", "error", err)
		flaw = x402.ReasonVerifyError
	}
	t.flaw, t.unanswered = flaw, err != nil
}

// proven reports whether the payer is known to have signed an attempt that verify
// has seen. A retry only has to prove the wallet, so neither an empty balance nor
// an absent facilitator may stand between a payer and what it paid for.
func (s *Service) proven(ctx context.Context, t *attempt) bool {
	switch {
	case !t.unanswered && !strings.Contains(t.flaw, "insufficient"):
		return t.flaw == ""
	case t.authorization.SignedByKey(t.offer()):
		return true
	case t.processor.Simulated || s.config.Chain == nil:
		return false
	}
	hash, err := t.authorization.Hash(t.offer())
	if err != nil {
		return false
	}
	signed, err := s.config.Chain.Signed(ctx, t.authorization.From, hash, t.authorization.Signature)
	if err != nil {
		s.config.Log.WarnContext(ctx, "a contract wallet could not be asked", "error", err)
	}
	return signed
}

// rejection refuses an attempt that was never submitted, with a new challenge.
func (t *attempt) rejection() error {
	if t.unanswered {
		refused := challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED, t.challenge, t.flaw,
			"the facilitator couldn't check the payment, and nothing was charged; send the same request again later")
		refused.RetryAfter = 2 * time.Second
		return refused
	}
	flaw := cmp.Or(t.flaw, x402.ReasonNonceUsed)
	return challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID, t.challenge, flaw,
		"the payment was not accepted, and nothing was charged: "+flaw)
}

func challenged(reason pb.ErrorReason, challenge *pb.PaymentRequired, code, message string) *fault.Error {
	challenge.Error = &code
	return &fault.Error{Reason: reason, Message: message, Challenge: challenge}
}
