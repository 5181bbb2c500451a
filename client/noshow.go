package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// ErrNoShows is wrapped, beside [ErrOutsideBudget], by the error of a call that
// [Budget.MaxNoShows] has stopped.
var ErrNoShows = errors.New("too many no-shows")

const (
	// DefaultMaxNoShows is the default of [Budget.MaxNoShows].
	DefaultMaxNoShows = 3
	// noShowMemory is how long a void cheque counts, so that strangers can't stop a buyer for good.
	noShowMemory = time.Hour
	// noShowLookups bounds the gigs that are looked up for one signature, beyond the limit itself.
	noShowLookups = 16
)

// checkNoShows gives an error if the latest cheques on this board have all become void. Those
// whose workers are still busy are passed over. signing is the gig that wants a cheque
// now, if any. The board is trusted here, since a lie can't raise the budget.
func (c *Client) checkNoShows(ctx context.Context, signing *pb.Gig) error {
	limit := c.payer.budget.MaxNoShows
	spending, err := c.payer.budget.Ledger.Read()
	if err != nil || limit < 0 {
		return err
	}
	cheques := slices.DeleteFunc(spending.Open, func(p SignedPayment) bool {
		return p.GigID == "" || p.Board != c.config.SignInHost || time.Since(p.SignedAt) > noShowMemory
	})
	// later has, for each gig, its version at the next cheque.
	later := map[string]int32{signing.GetGigId(): signing.GetLifecycleVersion()}
	void := 0
	for i, cheque := range slices.Backward(cheques) {
		if void+i+1 < limit || len(later)-noShowLookups > limit {
			break
		}
		version, replaced := later[cheque.GigID]
		later[cheque.GigID] = cheque.GigVersion
		if replaced && version == cheque.GigVersion {
			continue // signed twice for one claim
		}
		if !replaced {
			gig, err := c.Gig(ctx, cheque.GigID)
			switch {
			case ReasonOf(err) == pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND:
				continue
			case err != nil:
				return err
			case wasDelivered(gig):
				return nil
			case gig.GetRewardStatus() != pb.RewardStatus_REWARD_STATUS_VOID && isAmong(gig.GetWorkerPubkey(), cheque.PayTo):
				continue
			}
		}
		if void++; void == limit {
			wait := time.Until(cheque.SignedAt.Add(noShowMemory))
			return fmt.Errorf("%w: %w: %d cheques in a row became void, as when workers claim and walk away, so none is signed for up to %.0f minutes",
				ErrOutsideBudget, ErrNoShows, void, max(wait.Minutes(), 1))
		}
	}
	return nil
}

func wasDelivered(gig *pb.Gig) bool {
	return gig.GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_BOUNCED || slices.Contains([]pb.LifecycleState{
		pb.LifecycleState_LIFECYCLE_STATE_DELIVERED, pb.LifecycleState_LIFECYCLE_STATE_COMPLETED, pb.LifecycleState_LIFECYCLE_STATE_CLOSED,
	}, gig.GetLifecycleState())
}
