package sales_test

import (
	"context"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/fault"
)

func TestNobodyWorksOrReadsOnAnEscrowThatTheBoardCannotRelease(t *testing.T) {
	b := withEscrow(t)
	buyer, worker := b.claimed()
	b.OK(b.fund(buyer))
	seller := b.Sell(func(o *terms) { o.Escrow = new(true) })
	b.BuyAs(party.New(), seller.Purchase("1"))
	b.Restart(func(c *server.Config) { c.SecretKey, c.ReplaceLostKey = strings.Repeat("ab", 32), true })
	if _, g, err := b.TryTake(seller, 0); g != nil || err != nil {
		t.Errorf("the seller got %v, %v", g, err)
	}
	b.deliver(worker, "5")
	b.refused(errOf(b.Result(buyer)), "UNAVAILABLE")
}

func TestAWorkerThatWaitsForFundingIsNotMarkedAndIsKeptWaitingOnlyThreeTimes(t *testing.T) {
	b := withEscrow(t)
	buyer := b.PostAs(party.New(), escrowed)
	b.faults.LoseRequests.Store(true)
	for _, want := range []string{"DISCOVERABLE OFFERED", "DISCOVERABLE OFFERED", "FAILED VOID RETURNING"} {
		worker := b.claimAny(buyer.Gig)
		b.OK(errOf(b.GetGigStatus(b.WithGrant(worker), &pb.GetGigStatusRequest{Id: worker.Gig})))
		b.Advance(100 * time.Second)
		challenge := b.Challenge(b.TryAuthorize(buyer, nil))
		challenge.GetAccepts()[0].MaxTimeoutSeconds = 600 // so the ledger shows no outcome in time
		held := fault.From(errOf(b.TryAuthorize(buyer, b.Pay(buyer.Key, challenge))))
		if held.Settlement.GetPaymentInfo().GetReceiver() != worker.Address {
			t.Errorf("the buyer got %+v", held)
		}
		b.Advance(299 * time.Second)
		b.is(buyer, "TUNNEL_GRANTED OFFERED FUNDING")
		b.Advance(2 * time.Second)
		if b.is(buyer, want); b.record(worker).GetAsWorker().GetAbandoned()+b.record(buyer).GetAsBuyer().GetAbandoned() > 0 {
			t.Errorf("the records are %v and %v", b.record(worker), b.record(buyer))
		}
	}
}

func TestNoEscrowIsFundedOnceTheBoardHasNone(t *testing.T) {
	b := withEscrow(t)
	buyer, _ := b.claimed()
	b.Restart(facilitatortest.Start(t, httptest.NewServer).Use, func(c *server.Config) { c.CommissionBps = 0 })
	for range 2 {
		b.refused(errOf(b.TryAuthorize(buyer, nil)), "WRONG_STATE", "no longer")
		b.claimAny(buyer.Gig)
	}
	b.refused(errOf(b.TryAuthorize(buyer, nil)), "WRONG_STATE", "no longer")
	if b.is(buyer, "FAILED VOID"); b.record(buyer).GetAsBuyer().GetAbandoned() > 0 {
		t.Errorf("the buyer's record is %v", b.record(buyer))
	}
}

func TestARetryJustAfterFundingWasGivenUpBuysAfresh(t *testing.T) {
	var ahead atomic.Int64 // moves the clock without a sweep
	b := withEscrow(t, func(c *server.Config) {
		now := c.Now
		c.Now = func() time.Time { return now().Add(time.Duration(ahead.Load())) }
	})
	req, buyer := b.Sell().Purchase("1"), party.New()
	req.Escrow, req.MessageId, req.Queue = new(true), uuid.NewString(), true
	b.faults.LoseRequests.Store(true)
	b.refused(errOf(b.TryBuy(buyer, req)), "PAYMENT_HELD")
	ahead.Store(int64(301 * time.Second))
	b.refused(errOf(b.TryBuy(buyer, req)), "PAYMENT_HELD")
}

func TestAFundingThatTheSweeperSendsFirstIsNotReportedAsHeld(t *testing.T) {
	b := withEscrow(t)
	seller := b.Sell(func(o *terms) { o.Escrow = new(true) })
	var sweepers sync.WaitGroup
	defer sweepers.Wait()
	ctx, stop := context.WithCancel(b.Ctx)
	defer stop()
	sweepers.Go(func() {
		for ctx.Err() == nil {
			b.Advance(0)
		}
	})
	for range 20 {
		b.BuyAs(party.New(), seller.Purchase("1"))
	}
}
