package board

import (
	"strconv"
	"testing"

	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
)

// rounds is how often a race between two calls is run.
const rounds = 15

// oneWinner checks that one call succeeded and the rest were refused, and gives
// the winner's index.
func (c *client) oneWinner(errs []error, losers ...refusal) int {
	c.T.Helper()
	var winners []int
	for i, err := range errs {
		if err == nil {
			winners = append(winners, i)
		} else {
			c.refused(err, losers...)
		}
	}
	if len(winners) != 1 {
		c.T.Fatalf("%d of %d calls won, want 1", len(winners), len(errs))
	}
	return winners[0]
}

func TestFiftyClaimersGiveOneWinnerWhileASettlementIsSlow(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		gig := b.post().Gig
		stall := f.StallNextSettle(t, nil)
		slow := b.createInBackground(b.Signed(newBuyer()))
		stall.Reached(b.Ctx)

		workers, errs := make([]party.Party, 50), make([]error, 50)
		atOnce(len(errs), func(i int) { workers[i], errs[i] = b.tryClaim(party.ClaimRequest(gig, "worker "+strconv.Itoa(i))) })
		winner := workers[b.oneWinner(errs, gigTaken)]
		b.wantState(gig, tunnelGranted, 3)
		equal(t, "worker_pubkey", b.Gig(gig).GetWorkerPubkey(), winner.Address)
		b.JoinAs(winner)

		stall.Release()
		b.OK(<-slow)
	})
}

func TestGrantPresentedTwentyTimesAtOnceJoinsOnce(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		peers, errs := make([]*party.Peer, 20), make([]error, 20)
		atOnce(len(errs), func(i int) { peers[i], errs[i] = b.TryJoin(worker) })
		peers[b.oneWinner(errs, grantSpent)].Say("still here")
		b.JoinAs(buyer).Hear("still here")
		b.wantState(buyer.Gig, inProgress, 4)
	})
}

func TestConcurrentReconnectsLeaveOneLiveGrant(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		_, old := b.gigIn(inProgress)
		fresh, errs := make([]party.Party, 10), make([]error, 10)
		atOnce(len(errs), func(i int) { fresh[i], errs[i] = b.TryReconnect(old, old.Reconnection()) })
		b.JoinAs(fresh[b.oneWinner(errs, grantInvalid)])
		b.wantDead(old)
	})
}

func TestReconnectAgainstDeliveryLeavesTheNewGrantAliveAndTheOldDead(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		for round := range rounds {
			_, old := b.gigIn(inProgress)
			var fresh party.Party
			var reconnectErr, deliveryErr error
			atOnce(2, func(i int) {
				if i == round%2 {
					fresh, reconnectErr = b.TryReconnect(old, old.Reconnection())
				} else {
					deliveryErr = b.TryAct(old, deliver)
				}
			})
			b.OK(reconnectErr)
			if deliveryErr != nil {
				b.refused(deliveryErr, grantInvalid)
				b.Act(fresh, deliver)
			}
			b.wantDead(old)
			b.JoinAs(fresh).Leave()
			b.wantState(old.Gig, delivered, 5)
		}
	})
}

func TestClaimAgainstCancelAlwaysEndsCancelled(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		for round := range rounds {
			buyer := b.post()
			req := party.ClaimRequest(buyer.Gig, "worker")
			var worker party.Party
			var claimErr, cancelErr error
			atOnce(2, func(i int) {
				if i == round%2 {
					worker, claimErr = b.tryClaim(req)
				} else {
					cancelErr = b.TryAct(buyer, cancel)
				}
			})
			b.OK(cancelErr)
			version := int32(2)
			if claimErr == nil {
				version = 4
				b.wantDead(worker)
			} else {
				b.refused(claimErr, gigExpired)
			}
			b.refused(errOf(b.tryClaim(req)), gigExpired, gigTaken)
			b.wantState(buyer.Gig, cancelled, version)
		}
	})
}

func TestTakeoverAgainstJoinLeavesNoSocketOnTheOldGrant(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		for round := range rounds {
			_, old := b.gigIn(tunnelGranted)
			req := old.Reconnection()
			req.Takeover = true
			var fresh party.Party
			var stale *party.Peer
			var reconnectErr, joinErr error
			atOnce(2, func(i int) {
				if i == round%2 {
					fresh, reconnectErr = b.TryReconnect(old, req)
				} else {
					stale, joinErr = b.TryJoin(old)
				}
			})
			b.OK(reconnectErr)
			if joinErr == nil {
				stale.ClosedWith(4001)
			} else {
				b.refused(joinErr, grantInvalid)
			}
			b.JoinAs(fresh).Flush()
		}
	})
}
