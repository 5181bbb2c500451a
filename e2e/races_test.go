package e2e

import (
	"strconv"
	"testing"
)

// rounds is how often a race between two calls is run.
const rounds = 15

// oneWinner checks that one call succeeded and the rest were refused, and gives
// the winner's index.
func (c *client) oneWinner(errs []error, losers ...refusal) int {
	c.t.Helper()
	var winners []int
	for i, err := range errs {
		if err == nil {
			winners = append(winners, i)
		} else {
			c.refused(err, losers...)
		}
	}
	if len(winners) != 1 {
		c.t.Fatalf("%d of %d calls won, want 1", len(winners), len(errs))
	}
	return winners[0]
}

func TestFiftyClaimersGiveOneWinnerWhileASettlementIsSlow(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		gig := b.post().gig
		stall := f.stallNextSettle(t)
		slow := b.createInBackground(b.signed(newBuyer()))
		stall.reached(b.client)

		workers, errs := make([]party, 50), make([]error, 50)
		atOnce(len(errs), func(i int) { workers[i], errs[i] = b.tryClaim(claimRequest(gig, "worker "+strconv.Itoa(i))) })
		winner := workers[b.oneWinner(errs, gigTaken)]
		b.wantState(gig, tunnelGranted, 3)
		equal(t, "worker_pubkey", b.gig(gig).GetWorkerPubkey(), winner.identity)
		b.join(winner)

		stall.release()
		b.ok(<-slow)
	})
}

func TestGrantPresentedTwentyTimesAtOnceJoinsOnce(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		peers, errs := make([]*peer, 20), make([]error, 20)
		atOnce(len(errs), func(i int) { peers[i], errs[i] = b.tryJoin(worker) })
		peers[b.oneWinner(errs, grantSpent)].say("still here")
		b.join(buyer).hear("still here")
		b.wantState(buyer.gig, inProgress, 4)
	})
}

func TestConcurrentReconnectsLeaveOneLiveGrant(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		_, old := b.gigIn(inProgress)
		fresh, errs := make([]party, 10), make([]error, 10)
		atOnce(len(errs), func(i int) { fresh[i], errs[i] = b.tryReconnect(old, old.reconnection()) })
		b.join(fresh[b.oneWinner(errs, grantInvalid)])
		b.wantDead(old)
	})
}

func TestReconnectAgainstDeliveryLeavesTheNewGrantAliveAndTheOldDead(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		for round := range rounds {
			_, old := b.gigIn(inProgress)
			var fresh party
			var reconnectErr, deliveryErr error
			atOnce(2, func(i int) {
				if i == round%2 {
					fresh, reconnectErr = b.tryReconnect(old, old.reconnection())
				} else {
					deliveryErr = b.tryAct(old, deliver)
				}
			})
			b.ok(reconnectErr)
			if deliveryErr != nil {
				b.refused(deliveryErr, grantInvalid)
				b.act(fresh, deliver)
			}
			b.wantDead(old)
			b.join(fresh).leave()
			b.wantState(old.gig, delivered, 5)
		}
	})
}

func TestClaimAgainstCancelAlwaysEndsCancelled(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		for round := range rounds {
			buyer := b.post()
			req := claimRequest(buyer.gig, "worker")
			var worker party
			var claimErr, cancelErr error
			atOnce(2, func(i int) {
				if i == round%2 {
					worker, claimErr = b.tryClaim(req)
				} else {
					cancelErr = b.tryAct(buyer, cancel)
				}
			})
			b.ok(cancelErr)
			version := int32(2)
			if claimErr == nil {
				version = 4
				b.wantDead(worker)
			} else {
				b.refused(claimErr, gigExpired)
			}
			b.refused(errOf(b.tryClaim(req)), gigExpired, gigTaken)
			b.wantState(buyer.gig, cancelled, version)
		}
	})
}

func TestTakeoverAgainstJoinLeavesNoSocketOnTheOldGrant(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		for round := range rounds {
			_, old := b.gigIn(tunnelGranted)
			req := old.reconnection()
			req.Takeover = true
			var fresh party
			var stale *peer
			var reconnectErr, joinErr error
			atOnce(2, func(i int) {
				if i == round%2 {
					fresh, reconnectErr = b.tryReconnect(old, req)
				} else {
					stale, joinErr = b.tryJoin(old)
				}
			})
			b.ok(reconnectErr)
			if joinErr == nil {
				stale.closedWith(4001)
			} else {
				b.refused(joinErr, grantInvalid)
			}
			b.join(fresh).flush()
		}
	})
}
