package faults

import (
	"context"
	"crypto/ecdsa"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

// Buyers share wallets, so that one's hold or credit meets another's request.
const (
	buyers  = 16
	wallets = 24
)

// scenario is a buyer's wish for one gig. Its choices come from the seed and its number.
type scenario struct {
	*run
	luck     *rand.Rand
	key      *ecdsa.PrivateKey
	req      *pb.CreateGigRequest
	rewarded bool
	// posted is the last acknowledgement.
	posted *pb.CreateGigResponse
}

// buy retries until the board acknowledges a gig, and hires for it if it has a reward.
func (r *run) buy(ctx context.Context, number uint64) error {
	e := &scenario{run: r, luck: rand.New(rand.NewPCG(*seed, number)), rewarded: number%rewardEvery == 0}
	e.key = r.wallets[e.luck.IntN(wallets)]
	if e.rewarded {
		// A bounced cheque bars its wallet, which must not stop other scenarios.
		e.key = servertest.NewKey()
	}
	if err := e.startOver(); err != nil {
		return err
	}
	for ctx.Err() == nil {
		err := e.send(ctx)
		if errors.Is(err, errDown) {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		// One acknowledgement in ten is lost on its way, so the buyer asks again.
		if err == nil && e.luck.IntN(10) > 0 {
			if e.rewarded {
				return e.hire(ctx)
			}
			return nil
		}
		time.Sleep(time.Duration(e.luck.Int64N(int64(boardPatience))))
		if err := e.prepareRetry(); err != nil {
			return err
		}
	}
	return fmt.Errorf("scenario %d never got its gig: %w", number, context.Cause(ctx))
}

func (e *scenario) prepareRetry() error {
	switch roll := e.luck.IntN(10); {
	case roll < 3:
		e.tally.add("retry: same header")
		return nil
	case roll < 8:
		e.tally.add("retry: fresh signature")
		return e.sign()
	default:
		e.tally.add("retry: new message_id")
		return e.startOver()
	}
}

func (e *scenario) startOver() error {
	e.tally.add("requests")
	e.req = servertest.Gig(servertest.Address(e.key))
	e.req.MessageId = fmt.Sprintf("%016x%016x", e.luck.Uint64(), e.luck.Uint64())
	// The title ties a gig to its request without the journal's word for it.
	e.req.Payload.Title = e.req.GetMessageId()
	if task := e.req.GetPayload(); e.rewarded {
		task.RewardAmount, task.MaxAttempts, task.ReviewMinutes = new(rewardAmount), new(int32(maxAttempts)), new(int32(60))
		task.MaxRevisions = new(int32(1))
	}
	return e.sign()
}

func (e *scenario) sign() (err error) {
	e.req.Payment, err = e.pay(e.challenge, func(h *history, nonce string) { h.signedFor[nonce] = e.req.GetMessageId() })
	return err
}

// pay answers a challenge with a nonce that comes from the seed, and has it noted.
func (e *scenario) pay(challenge *pb.PaymentRequired, note func(h *history, nonce string)) (*pb.PaymentPayload, error) {
	return party.Payment(e.key, challenge, time.Now(), func(a *x402.Authorization) {
		a.Nonce = crypto.Keccak256Hash(binary.BigEndian.AppendUint64(nil, e.luck.Uint64()))
		e.note(func(h *history) { note(h, a.Nonce.Hex()) })
	})
}

func (e *scenario) send(ctx context.Context) error {
	if e.luck.IntN(8) == 0 {
		var hangUp context.CancelFunc
		ctx, hangUp = context.WithTimeout(ctx, time.Duration(e.luck.Int64N(int64(40*time.Millisecond))))
		defer hangUp()
	}
	reply, err := pb.NewLifecycleServiceClient(e.board).CreateGig(ctx, e.req)
	switch {
	case errors.Is(err, errDown):
		return err
	case err == nil:
		e.tally.add("answer: gig")
		e.posted = reply
		e.saw(reply.GetGig())
		e.note(func(h *history) {
			h.receipts = append(h.receipts, receipt{e.req.GetMessageId(), reply.GetGig().GetGigId(), reply.GetSettlement().GetTransaction()})
		})
	case fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD):
		e.tally.add("answer: held")
		if fault.From(err).Challenge != nil {
			e.t.Errorf("a hold came with a challenge, which invites a second payment: %v", err)
		}
	case fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED):
		e.tally.add("answer: unverified")
	case fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID), fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED):
		e.tally.add("answer: refused")
	case ctx.Err() != nil:
		e.tally.add("answer: none, buyer hung up")
	default:
		e.tally.add("answer: none, board killed")
		e.tolerate(ctx, "posting a gig", err)
	}
	e.tally.add("sends")
	return err
}
