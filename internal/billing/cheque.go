package billing

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// cheques settles a reward by an authorization that the board keeps sealed until it is owed.
type cheques struct{ *Service }

func (s cheques) offer(g *gig.Gig) *pb.PaymentRequirements {
	validFor := g.ChequeDeadline().Sub(s.config.Store.Now())
	return s.config.Asset.Offer(g.Terms.RewardAmount.Units(), common.HexToAddress(g.Payee()), max(validFor, feeWindow))
}

// judge takes the facilitator's word that a cheque is good, and only the ledger's that it is bad.
func (s cheques) judge(ctx context.Context, e *journal.Entry) reward.Verdict {
	t, err := s.unseal(e)
	if err != nil {
		return reward.Unsure
	}
	if s.verify(ctx, t); t.flaw == "" {
		return reward.Good
	}
	s.config.Log.WarnContext(ctx, "a cheque was not verified", "payment", e.ID, "reason", t.flaw)
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	if s.unfunded(ctx, e) {
		return reward.Bad
	}
	return s.lookUp(ctx, e).Verdict()
}

func (s cheques) secure(tx *store.Tx, g *gig.Gig, t *attempt) error {
	key, err := s.config.Keys.Current(tx.View)
	if err != nil {
		return err
	}
	t.entry.Keep(g.ID, t.seal(key), tx.Now)
	return nil
}

func (s cheques) settleDue(ctx context.Context, e entryRef) error {
	return s.cash(context.WithoutCancel(ctx), e.id, (*journal.Entry).Cash)
}

// seal encrypts the payment, and notes the key in its entry.
func (t *attempt) seal(key *keyring.Key) []byte {
	t.entry.KeyID = key.ID()
	return key.Seal(t.entry.ID, wire.Marshal(t.payment))
}

// unseal makes a kept cheque an attempt again.
func (s *Service) unseal(e *journal.Entry) (*attempt, error) {
	plain, err := s.config.Keys.Open(e.ID, e.Sealed)
	if err != nil {
		return nil, err
	}
	t := &attempt{processor: s.processorOf(e), entry: e, payment: new(pb.PaymentPayload)}
	if err := wire.UnmarshalReply(plain, t.payment); err != nil {
		return nil, err
	}
	// The offer in a sealed cheque is our own, not the client's copy.
	t.challenge = &pb.PaymentRequired{Accepts: []*pb.PaymentRequirements{t.payment.GetAccepted()}}
	t.authorization, err = x402.Decode(t.payment)
	return t, err
}

func (s *Service) cash(ctx context.Context, id string, begin func(*journal.Entry, time.Time) bool) error {
	var t *attempt
	err := s.config.Store.Update(ctx, func(tx *store.Tx) error {
		t = nil
		e, err := tx.Payment(id)
		if err != nil || !begin(e, tx.Now) {
			return err
		}
		if t, err = s.unseal(e); err != nil {
			// A node that has missed a rotation must leave the cheque to the others.
			if _, err := s.config.Keys.Current(tx.View); err != nil {
				return err
			}
			s.config.Log.ErrorContext(ctx, "a cheque can't be opened, so it is held", "payment", e.ID, "error", err)
			t, e.Sealed = nil, nil
			_, err = s.record(tx, e, unknown)
			return err
		}
		if settled, err := settleAtOnce(tx, t); err != nil {
			return err
		} else if !settled {
			return s.save(tx, e)
		}
		g, err := tx.AnyGig(e.Subject)
		if err != nil {
			return err
		}
		return s.saveConcluded(tx, e, g)
	})
	if err == nil && t != nil && t.entry.Status.Open() {
		s.settle(ctx, t)
	}
	return err
}

// mustLast finds a flaw in a cheque that would lapse before a deadline. An escrow has a deadline of its own.
func (t *attempt) mustLast(deadline time.Time) {
	if t.flaw == "" && !x402.IsEscrow(t.offer()) && t.entry.ValidBefore.Before(deadline.Add(-journal.ChequeSlack)) {
		t.flaw = x402.ReasonValidBefore
	}
}
