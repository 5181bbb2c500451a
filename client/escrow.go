package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/x402"
)

const (
	featureEscrow = "escrow"
	// maxCommissionBps is 20%, in hundredths of a percent.
	maxCommissionBps = 2000
	// fundingWait covers the 5 minutes that a board gives the chain to show an escrow funded.
	fundingWait = 5*time.Minute + 30*time.Second
	// captureMargin is how long an escrow stays locked after the last possible decision.
	captureMargin = 48 * time.Hour
)

// Escrow is what a wallet has signed to lock a reward. It holds no signature, and is all
// that the wallet needs to take the money back without the board.
type Escrow struct {
	// Network is the chain, in CAIP-2 form.
	Network string
	// Hash is the escrow's name in the contract.
	Hash string
	// Info is worked out from what was signed, and owes nothing to a board's reply.
	Info *pb.PaymentInfo
	// Board is the host that was given the payment.
	Board string
	// GigID is set for a gig's reward, and OfferingID for a purchase.
	GigID, OfferingID string
	SignedAt          time.Time
}

// EscrowTerms are what a buyer agrees to lock. The zero value stands for no escrow.
type EscrowTerms struct {
	// Reward goes to the worker, and Commission is the most that the board gets on top of it.
	// Both are atomic units.
	Reward     uint64 `json:"reward"`
	Commission uint64 `json:"commission"`
	// LockFor is the longest time from a signature to the escrow's deadline.
	LockFor time.Duration `json:"lock_for"`
}

// EscrowTerms gives what a task would lock for each worker at the board's present
// commission. For a task without Escrow it gives the zero value, and asks nothing.
func (c *Client) EscrowTerms(ctx context.Context, task *pb.TaskDelegation) (EscrowTerms, error) {
	if !task.GetEscrow() {
		return EscrowTerms{}, nil
	}
	reward, err := strconv.ParseUint(task.GetRewardAmount(), 10, 63)
	if err != nil || reward == 0 {
		return EscrowTerms{}, errors.New("an escrow needs a reward to lock, in atomic units")
	}
	board, err := c.readBoard(ctx)
	if err := cmp.Or(err, lacking(board, featureEscrow)); err != nil {
		return EscrowTerms{}, err
	}
	bps := board.GetCommissionBps()
	if bps < 0 || bps > maxCommissionBps {
		return EscrowTerms{}, fmt.Errorf("%w: the board's commission is %g%%, and at most 20%% is paid", ErrOutsideBudget, float64(bps)/100)
	}
	return EscrowTerms{reward, uint64(money.Amount(reward).Share(bps)), longestGig(task) + captureMargin}, nil
}

// RequireEscrow is for a buyer that [Client.Resume] gave. With the terms that
// [Client.EscrowTerms] gave when the gig was posted, the party signs an escrow within
// them, and no cheque. Without them it signs no escrow.
func (p *Party) RequireEscrow(terms EscrowTerms) { p.escrow.Store(&terms) }

// longestGig is how long a task's terms can take from a claim to the last decision.
func longestGig(task *pb.TaskDelegation) time.Duration {
	const defaultReviewMinutes = 10
	work := time.Duration(cmp.Or(task.GetWorkMinutes(), task.GetTtlMinutes())) * time.Minute
	review := time.Duration(cmp.Or(task.GetReviewMinutes(), defaultReviewMinutes)) * time.Minute
	return longestRounds(work+review, task.GetMaxRevisions(), task.GetAutoAccept())
}

// Cost gives the atomic units that one purchase of an offering takes: its price, and the
// commission if the offering is escrowed or the buyer wants that. A commission of over
// 20% is an error.
func Cost(offering *pb.Offering, escrow bool) (uint64, error) {
	price, err := strconv.ParseUint(offering.GetPriceAmount(), 10, 64)
	if err != nil {
		return 0, errNoOffering
	}
	if !isEscrowed(offering, escrow) {
		return price, nil
	}
	if offering.CommissionAmount == nil {
		return 0, errNoEscrow
	}
	most := min(uint64(money.Amount(price).Share(maxCommissionBps)), math.MaxUint64-price)
	commission, err := commissionUpTo(offering.GetCommissionAmount(), most)
	return price + commission, err
}

func isEscrowed(offering *pb.Offering, wanted bool) bool {
	return (wanted || offering.GetEscrow()) && money.AmountOf(offering.GetPriceAmount()) > 0
}

// commissionUpTo reads a commission_amount.
func commissionUpTo(shown string, most uint64) (uint64, error) {
	commission, err := strconv.ParseUint(shown, 10, 64)
	if err != nil || commission > most {
		return 0, fmt.Errorf("%w: the board shows a commission of %.30q atomic units, and at most %d is paid", ErrOutsideBudget, shown, most)
	}
	return commission, nil
}

// limits gives the only escrow that may be signed on these terms.
func (t EscrowTerms) limits(payTo string) paymentLimits {
	return paymentLimits{amount: strconv.FormatUint(t.Reward+t.Commission, 10), payTo: payTo, validFor: x402.FundingWindow, escrow: t}
}

// allow gives the objection to what an escrow's offer adds to a cheque's. Negative
// numbers must not pass, since they would be signed without their sign.
func (t EscrowTerms) allow(offer *pb.PaymentRequirements, now time.Time) error {
	extra := offer.GetExtra()
	deadline, bps := extra.GetCaptureDeadline(), extra.GetMaxFeeBps()
	switch latest := now.Add(t.LockFor); {
	case deadline <= now.Unix() || deadline > latest.Unix() || extra.GetRefundDeadline() != deadline:
		return fmt.Errorf("the board asks for an escrow whose deadlines are %d and %d in Unix time, and the terms need one, between now and %d",
			deadline, extra.GetRefundDeadline(), latest.Unix())
	case extra.GetMinFeeBps() != 0 || bps < 0 || bps > maxCommissionBps || uint64(money.Amount(t.Reward).Share(bps)) != t.Commission:
		// The contract lets that share be taken out of the whole, and so from the worker.
		return fmt.Errorf("the board asks for %d to %d hundredths of a percent of the escrow, and its commission is %d atomic units",
			extra.GetMinFeeBps(), bps, t.Commission)
	}
	for _, address := range []string{extra.GetCaptureAuthorizer(), extra.GetReceiverAuthorizer(), extra.GetFeeRecipient()} {
		if !common.IsHexAddress(address) {
			return fmt.Errorf("%.50q in the board's offer is not an EVM address", address)
		}
	}
	return nil
}

// awaitFunding repeats a request while the board doesn't know whether its escrow is funded.
// That may outlast [Config.RetryFor].
func awaitFunding[T any](ctx context.Context, c *Client, try func() (T, error)) (T, error) {
	if c.config.RetryFor < 0 {
		return try()
	}
	return retryFor(ctx, c, fundingWait, isHeld, try)
}

// fundingEndsSoon reports whether a payment is an escrow that could expire before its next try.
func fundingEndsSoon(payment *pb.PaymentPayload) bool {
	const margin = 30 * time.Second
	signed, err := x402.Decode(payment)
	return err == nil && x402.IsEscrow(payment.GetAccepted()) && time.Until(signed.Expiry()) < margin
}

func isHeld(reason pb.ErrorReason) bool { return reason == pb.ErrorReason_ERROR_REASON_PAYMENT_HELD }
