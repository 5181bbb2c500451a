package billing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// escrows settles a reward by locking it on the ledger, and then having it captured or returned.
type escrows struct{ *Service }

func (s escrows) offer(g *gig.Gig) *pb.PaymentRequirements {
	return s.config.Asset.EscrowOffer((g.Terms.RewardAmount + g.Terms.Commission()).Units(), common.HexToAddress(g.Payee()), x402.EscrowTerms{
		Operator: cmp.Or(s.config.Processor.EscrowOperators...), Authorizer: s.config.Keys.Offered().EscrowAddress(),
		Deadline: g.CaptureDeadline(s.config.Store.Now()), CommissionTo: s.config.PayTo, CommissionBps: g.Terms.CommissionBps,
	})
}

func (s escrows) secure(tx *store.Tx, g *gig.Gig, t *attempt) error {
	key, err := s.config.Keys.ForNewEscrow(tx.View, authorizerOf(t.offer()))
	if err != nil {
		return err
	} else if key == nil {
		t.flaw, t.offer().Extra.ReceiverAuthorizer = x402.ReasonRequirements, new(s.config.Keys.Offered().EscrowAddress().Hex())
		return t.rejection()
	}
	release := t.authorization.Release(t.offer())
	info := release.GetPayload().GetPaymentInfo()
	hash, err := x402.EscrowHash(t.offer().GetNetwork(), info)
	t.entry.Transfer.Amount, t.entry.Escrow = g.Terms.RewardAmount.Units(), journal.Escrow{
		Commission: g.Terms.Commission(), CommissionTo: info.GetFeeReceiver(), Deadline: time.Unix(info.GetAuthorizationExpiry(), 0),
		Hash: hash.Hex(), Terms: string(wire.Marshal(release)),
	}
	t.entry.Fund(g.ID, t.seal(key), tx.Now)
	return err
}

// judge asks nobody, since the money is locked. But the board's key or its facilitator may have changed since.
func (s escrows) judge(_ context.Context, e *journal.Entry) reward.Verdict {
	offer := releaseOf(e).GetAccepted()
	if s.config.Keys.Releasing(authorizerOf(offer)) == nil ||
		!slices.Contains(s.processorOf(e).EscrowOperators, common.HexToAddress(offer.GetExtra().GetCaptureAuthorizer())) {
		return reward.Unsure
	}
	return reward.Good
}

// authorizerOf gives the address of the board's key that an offer of an escrow names.
func authorizerOf(offer *pb.PaymentRequirements) common.Address {
	return common.HexToAddress(offer.GetExtra().GetReceiverAuthorizer())
}

// adoptKey changes an offer to the key that a client signed for, if that takes escrows.
// The challenge may be from before a rotation, or from a node that learned of one first.
func (s escrows) adoptKey(ctx context.Context, offer, accepted *pb.PaymentRequirements) error {
	if authorizerOf(accepted) == authorizerOf(offer) {
		return nil
	}
	key, err := s.config.Keys.ForNewEscrow(s.config.Store.View(ctx), authorizerOf(accepted))
	if key != nil {
		offer.Extra.ReceiverAuthorizer = new(key.EscrowAddress().Hex())
	}
	return err
}

// releaseOf gives the unsigned void that an escrow's entry keeps. It is empty for any other entry.
func releaseOf(e *journal.Entry) *pb.PaymentPayload {
	release := new(pb.PaymentPayload)
	_ = wire.UnmarshalReply([]byte(e.Escrow.Terms), release)
	return release
}

// settleDue sends an escrow's step, reads the ledger and records what that shows. It
// waits as long as any request does, and the work goes on after that.
func (s escrows) settleDue(ctx context.Context, ref entryRef) error {
	ctx = context.WithoutCancel(ctx)
	var (
		taken *journal.Entry
		step  journal.EscrowStep
		due   bool
	)
	err := s.config.Store.Update(ctx, func(tx *store.Tx) (err error) {
		if taken, err = tx.Payment(ref.id); err != nil {
			return err
		}
		if step, due = taken.TakeUp(tx.Now); !due {
			return nil
		}
		return tx.SavePayment(taken)
	})
	if err != nil || !due {
		return err
	}
	done := make(chan error, 1)
	s.settling.Go(func() {
		calls, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		answer := s.send(calls, taken, step)
		taken.Sent(step, answer)
		shown := s.holding(calls, taken)
		done <- s.observe(ctx, ref, func(e *journal.Entry, now time.Time) {
			e.Sent(step, answer)
			e.Observe(shown, now)
		})
	})
	patience := time.NewTimer(s.config.Timeout)
	defer patience.Stop()
	select {
	case err := <-done:
		return err
	case <-patience.C:
		return s.observe(ctx, ref, func(*journal.Entry, time.Time) {})
	}
}

// send gives the facilitator's word on a step, which decides nothing.
func (s escrows) send(ctx context.Context, e *journal.Entry, step journal.EscrowStep) journal.Outcome {
	if step == "" {
		return unknown
	}
	ctx, cancel := context.WithTimeout(ctx, journal.SettleLimit)
	defer cancel()
	var reply *pb.SettlementResponse
	payload, err := s.payload(e, step)
	if err == nil {
		reply, err = s.processorOf(e).Settle(ctx, payload, payload.GetAccepted())
	}
	if err != nil {
		s.config.Log.WarnContext(ctx, "the facilitator did not settle", "payment", e.ID, "step", step, "error", err)
	}
	return classify(reply, err, payload.GetAccepted())
}

func (s escrows) payload(e *journal.Entry, step journal.EscrowStep) (*pb.PaymentPayload, error) {
	if step == journal.StepFund {
		t, err := s.unseal(e)
		if err != nil {
			return nil, err
		}
		return t.payment, nil
	}
	release := releaseOf(e)
	if step == journal.StepCapture {
		x402.MakeCapture(release, e.Escrow.Commission)
	}
	key := s.config.Keys.Releasing(authorizerOf(release.GetAccepted()))
	if key == nil {
		return nil, errors.New("the escrow is tied to a key that --secret-key lacks")
	}
	return release, x402.SignRelease(key.Escrow, release)
}

// observe changes an escrow's entry and has its gig follow, in one transaction.
func (s escrows) observe(ctx context.Context, ref entryRef, change func(*journal.Entry, time.Time)) error {
	return s.config.Store.Update(ctx, func(tx *store.Tx) error {
		g, err := tx.AnyGig(ref.gigID)
		if g == nil {
			return err
		}
		// A timer that has fired may have let the escrow go, which the entry must know first.
		if len(g.Changes) > 0 {
			if err := tx.SaveGig(g); err != nil {
				return err
			}
		}
		e, err := tx.Payment(ref.id)
		if err != nil {
			return err
		}
		was := e.Escrow.State
		change(e, tx.Now)
		if err := s.saveEscrow(tx, e, was, g.Purchase.Offering); err != nil {
			return err
		}
		followed := g.Cheque.Escrow
		if err := g.FollowEscrow(e, tx.Now); err != nil || len(g.Changes) == 0 && g.Cheque.Escrow == followed {
			return err
		}
		return tx.SaveGig(g)
	})
}

// saveEscrow also journals the commission of an escrow that has just been captured, and counts both.
func (s escrows) saveEscrow(tx *store.Tx, e *journal.Entry, was reward.EscrowState, offeringID string) error {
	if e.Escrow.State == was {
		return tx.SavePayment(e)
	}
	if e.Escrow.State == reward.Lapsed {
		tx.After(func(ctx context.Context) {
			s.config.Log.ErrorContext(ctx, "an escrow has lapsed", "payment", e.ID, "gig", e.Subject, "was", was, "reason", e.Reason)
		})
	}
	if err := s.save(tx, e); err != nil || e.Escrow.State != reward.Captured {
		return err
	}
	if err := tx.CountPayment(e, ledgerName(e.Simulated), offeringID); err != nil || e.Escrow.Commission == 0 {
		return err
	}
	commission := e.CommissionEntry(uuid.Must(uuid.NewV7()).String(), tx.Now)
	commission.Conclude(journal.Outcome{Status: journal.Settled, Transaction: e.Transaction, By: e.DecidedBy}, tx.Now)
	if err := s.save(tx, commission); err != nil {
		return err
	}
	return tx.CountPayment(commission, ledgerName(e.Simulated), "")
}
