package sales_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402/simulator"
)

// commission is 2.5% of the price.
const commission = 250

// escrowBoard has no posting fee, and takes a commission.
type escrowBoard struct {
	board
	faults *facilitatortest.Faults
	owner  party.Party
}

func withEscrow(t *testing.T, tune ...func(*server.Config)) escrowBoard {
	b := escrowBoard{faults: new(facilitatortest.Faults), owner: party.New()}
	b.board = start(t, append(tune, b.faults.Use, func(c *server.Config) { c.PostFee, c.CommissionBps, c.PayTo = "0", 250, b.owner.Address })...)
	return b
}

func escrowed(g *task) {
	g.RewardAmount, g.Escrow, g.MaxAttempts = new("10000"), new(true), new(int32(3))
}

// claimed gives the parties of an escrowed gig whose buyer has signed nothing yet.
func (b escrowBoard) claimed(terms ...party.Term) (buyer, worker party.Party) {
	buyer = b.PostAs(party.New(), append(terms, escrowed)...)
	return buyer, b.claimAny(buyer.Gig)
}

// fund signs the challenge of a claim with a new salt.
func (b escrowBoard) fund(buyer party.Party) error {
	return errOf(b.TryAuthorize(buyer, b.Pay(buyer.Key, b.Challenge(b.TryAuthorize(buyer, nil)))))
}

// is checks a gig as "STATE REWARD ESCROW", once the sweeper has had its turn.
func (b escrowBoard) is(p party.Party, want string) {
	b.t.Helper()
	b.Advance(0)
	b.Advance(0)
	g := b.seenBy(p)
	if got := strings.TrimSpace(wire.Name(g.GetLifecycleState()) + " " + wire.Name(g.GetRewardStatus()) + " " + wire.Name(g.GetEscrowState())); got != want {
		b.t.Fatalf("the gig is %s, want %s", got, want)
	}
}

func (b escrowBoard) payments(req *pb.ListPaymentsRequest) []*pb.Payment {
	listed, err := b.ListPayments(party.Bearer(b.Ctx, b.SignIn(b.Operator, pb.Scope_SCOPE_HUB_OPERATE)), req)
	b.OK(err)
	return listed.GetPayments()
}

func TestAnEscrowPaysTheWorkerInFullAfterTheBuyerEmptiesItsWallet(t *testing.T) {
	b := withEscrow(t)
	buyer, worker := b.claimed()
	offer := b.Challenge(b.TryAuthorize(buyer, nil)).GetAccepts()[0]
	if offer.GetScheme() != "auth-capture" || offer.GetAmount() != "10250" || offer.GetMaxTimeoutSeconds() != 120 || b.Gig(buyer.Gig).GetCommissionAmount() != "250" {
		t.Errorf("the offer is %v", offer)
	}
	funded, err := b.TryAuthorize(buyer, b.Pay(buyer.Key, b.Challenge(b.TryAuthorize(buyer, nil))))
	if b.OK(err); funded.GetPaymentInfo().GetReceiver() != worker.Address || b.seenBy(worker).GetPaymentInfo() != nil {
		t.Errorf("the buyer got %v", funded)
	}
	b.is(buyer, "TUNNEL_GRANTED AUTHORIZED FUNDED")
	rest := simulator.StartingBalance - price - commission
	dear := b.Sell(func(o *terms) { o.PriceAmount = strconv.Itoa(rest) })
	b.BuyAs(party.Of(buyer.Key), dear.Purchase("1"))
	b.deliver(b.Take(dear), "1")

	b.deliver(worker, "5")
	b.OK(errOf(b.Result(buyer)))
	b.Act(buyer, accept)
	b.is(buyer, "CLOSED PAID CAPTURED")
	b.gained(buyer, -simulator.StartingBalance)
	b.gained(worker, price)
	b.gained(b.owner, commission)

	receipt, err := b.GetGigReceipt(b.Ctx, &pb.GetGigReceiptRequest{Id: buyer.Gig})
	b.OK(err)
	if c := receipt.GetClaims(); c.GetReward().GetAmount() != "10000" || c.GetCommission().GetAmount() != "250" || c.GetFee() != nil ||
		c.GetEscrow().GetFundingTransaction() == "" || c.GetEscrow().GetClosingTransaction() != c.GetReward().GetTransaction() {
		t.Errorf("the receipt is %v", c)
	}
	income, err := b.GetStatement(b.WithToken(b.managing(b.owner)), &pb.GetStatementRequest{})
	if b.OK(err); income.GetTotals().GetCommissionReceivedAmount() != "250" || b.record(worker).GetEarnedAmount() != "10000" || b.record(buyer).GetSpentAmount() != "100000000" {
		t.Errorf("the board's statement is %v, and the records %v and %v", income, b.record(worker), b.record(buyer))
	}
}

func TestAnEscrowThatIsNotOwedIsReturnedWhole(t *testing.T) {
	for want, end := range map[string]func(b escrowBoard, buyer, worker party.Party){
		"DISCOVERABLE OFFERED":  func(b escrowBoard, _, worker party.Party) { b.Act(worker, abandon) },
		"EXPIRED VOID RETURNED": func(b escrowBoard, _, _ party.Party) { b.Advance(31 * time.Minute) },
		"FAILED VOID RETURNED": func(b escrowBoard, buyer, worker party.Party) {
			b.deliver(worker, "6")
			b.OK(b.answer(buyer, dispute, 0, "Wrong."))
			b.Advance(25 * time.Hour)
		},
	} {
		t.Run(want, func(t *testing.T) {
			b := withEscrow(t)
			buyer, worker := b.claimed()
			b.OK(b.fund(buyer))
			b.JoinAs(worker)
			b.gained(buyer, -price-commission)
			end(b, buyer, worker)
			b.is(buyer, want)
			for _, p := range []party.Party{buyer, worker, b.owner} {
				b.gained(p, 0)
			}
		})
	}
}

func TestRetriesWithNewSaltsFundOneEscrow(t *testing.T) {
	b := withEscrow(t)
	buyer, worker := b.claimed(func(g *task) { g.WorkMinutes = new(int32(1)) })
	b.faults.LoseRequests.Store(true)
	b.refused(b.fund(buyer), "PAYMENT_HELD")
	b.refused(b.fund(buyer), "PAYMENT_HELD")
	b.refused(b.tryDeliver(worker, "5"), "REWARD_UNAUTHORIZED")
	b.Advance(60 * time.Second)
	b.Restart()
	b.is(buyer, "TUNNEL_GRANTED OFFERED FUNDING")
	b.faults.LoseReplies.Store(true)
	b.faults.LoseRequests.Store(false)
	b.Advance(25 * time.Second)
	b.is(buyer, "TUNNEL_GRANTED AUTHORIZED FUNDED")
	b.gained(buyer, -price-commission)
	if g := b.seenBy(worker); g.GetExpiresAt().AsTime().Sub(g.GetUpdatedAt().AsTime()) != time.Minute {
		t.Errorf("the worker's minute doesn't start with the funding: %v", g)
	}
	b.deliver(worker, "5")
	b.Act(buyer, accept)
	b.is(buyer, "CLOSED PAID CAPTURED")
	b.gained(worker, price)
}

func TestFundingThatNeverLandsEndsTheClaimWithNoMark(t *testing.T) {
	b := withEscrow(t)
	buyer, _ := b.claimed()
	b.faults.LoseRequests.Store(true)
	b.refused(b.fund(buyer), "PAYMENT_HELD")
	b.Advance(121 * time.Second)
	b.is(buyer, "DISCOVERABLE OFFERED")
	if found := b.payments(&pb.ListPaymentsRequest{EscrowState: new(pb.EscrowState_ESCROW_STATE_UNFUNDED)}); len(found) != 1 || b.record(buyer).GetAsBuyer().GetAbandoned() != 0 {
		t.Errorf("the journal has %v, and the record is %v", found, b.record(buyer))
	}
	b.faults.LoseRequests.Store(false)
	b.claimAny(buyer.Gig)
	b.OK(b.fund(buyer))
	b.gained(buyer, -price-commission)
}

func TestFundingThatLandsAfterACancellationIsReturned(t *testing.T) {
	b := withEscrow(t)
	buyer, _ := b.claimed()
	stall, payment := b.faults.StallNextSettle(t, nil), b.Pay(buyer.Key, b.Challenge(b.TryAuthorize(buyer, nil)))
	answered := make(chan error)
	go func() { answered <- errOf(b.TryAuthorize(buyer, payment)) }()
	stall.Reached(b.Ctx)
	b.Act(buyer, cancel)
	b.is(buyer, "CANCELLED VOID RETURNING")
	stall.Release()
	b.OK(<-answered)
	b.Advance(time.Minute)
	b.is(buyer, "CANCELLED VOID RETURNED")
	b.gained(buyer, 0)
}

func TestAnEscrowThatCannotBeCapturedIsReportedAndThenLapses(t *testing.T) {
	b := withEscrow(t)
	buyer, worker := b.claimed()
	b.OK(b.fund(buyer))
	b.deliver(worker, "5")
	b.faults.LoseRequests.Store(true)
	b.Act(buyer, accept)
	b.is(buyer, "COMPLETED HELD CAPTURING")
	b.OK(errOf(b.Result(buyer)))
	for _, stage := range []struct {
		after    time.Duration
		warnings int
	}{{14 * time.Minute, 0}, {2 * time.Minute, 1}, {50 * time.Hour, 2}} {
		b.Advance(stage.after)
		health, err := b.GetHealth(b.Ctx, &pb.GetHealthRequest{})
		b.OK(err)
		atRisk := b.payments(&pb.ListPaymentsRequest{AtRisk: new(true)})
		if strings.Count(fmt.Sprint(health.GetWarnings()), "escrows") != stage.warnings || len(atRisk) != min(stage.warnings, 1) ||
			len(atRisk) > 0 && (!atRisk[0].GetEscrow().GetStuck() || atRisk[0].GetEscrow().GetNearDeadline() != (stage.warnings == 2)) {
			t.Errorf("after %v more: %v and %v", stage.after, health.GetWarnings(), atRisk)
		}
	}
	b.Advance(24 * time.Hour)
	b.faults.LoseRequests.Store(false)
	b.Advance(6 * time.Minute)
	b.is(buyer, "CLOSED BOUNCED LAPSED")
	b.gained(buyer, 0)
	if record := b.record(buyer); record.GetRewardsBarred() || record.GetAsBuyer().GetBounced() > 0 || len(b.payments(&pb.ListPaymentsRequest{AtRisk: new(true)})) > 0 {
		t.Errorf("the buyer's record is %v", record)
	}
}

func TestAnEscrowIsTakenOnlyOnTermsThatTheBoardCouldHaveOffered(t *testing.T) {
	b := withEscrow(t)
	buyer, _ := b.claimed()
	other := new(party.New().Address)
	signed := func(change func(*pb.PaymentRequirements)) error {
		challenge := b.Challenge(b.TryAuthorize(buyer, nil))
		change(challenge.GetAccepts()[0])
		return errOf(b.TryAuthorize(buyer, b.Pay(buyer.Key, challenge)))
	}
	earlier := func(seconds int64) func(*pb.PaymentRequirements) {
		return func(o *pb.PaymentRequirements) {
			o.Extra.CaptureDeadline = new(o.GetExtra().GetCaptureDeadline() - seconds)
			o.Extra.RefundDeadline = o.GetExtra().CaptureDeadline
		}
	}
	for _, change := range []func(*pb.PaymentRequirements){
		func(o *pb.PaymentRequirements) { o.Scheme = "exact" },
		func(o *pb.PaymentRequirements) { o.Amount = "10000" },
		func(o *pb.PaymentRequirements) { o.PayTo = *other },
		func(o *pb.PaymentRequirements) { o.MaxTimeoutSeconds = 86400 },
		func(o *pb.PaymentRequirements) { o.Extra.CaptureAuthorizer = other },
		func(o *pb.PaymentRequirements) { o.Extra.ReceiverAuthorizer = other },
		func(o *pb.PaymentRequirements) { o.Extra.FeeRecipient = other },
		func(o *pb.PaymentRequirements) { o.Extra.MaxFeeBps = new(int32(0)) },
		earlier(601), earlier(-601),
	} {
		b.refused(signed(change), "PAYMENT_INVALID")
	}
	b.gained(buyer, 0)
	b.OK(signed(earlier(599)))
}

func TestAPurchaseIsHiddenUntilItsEscrowIsFunded(t *testing.T) {
	b := withEscrow(t)
	seller, buyer := b.Sell(), party.New()
	req := seller.Purchase(`"hello"`)
	req.Escrow, req.MessageId = new(true), uuid.NewString()
	b.faults.LoseRequests.Store(true)
	b.refused(errOf(b.TryBuy(buyer, req)), "PAYMENT_HELD")
	b.Advance(121 * time.Second) // that one is never funded, and its id is free again
	for range 2 {
		if _, g, err := b.TryTake(seller, 0); g != nil || err != nil {
			t.Fatalf("the seller got %v, %v", g, err)
		}
		b.refused(errOf(b.TryBuy(buyer, req)), "PAYMENT_HELD")
	}
	b.faults.LoseRequests.Store(false)
	b.Advance(3 * time.Second)
	b.deliver(b.Take(seller), `"HELLO"`)
	b.Advance(72 * time.Minute)
	bought, err := b.TryBuy(buyer, req)
	if b.OK(err); bought.GetResult() != `"HELLO"` || bought.GetPaymentInfo().GetMaxAmount() != "10250" || !bought.GetSettlement().GetSuccess() {
		t.Errorf("the retry got %v", bought)
	}
	b.gained(buyer, -price-commission)
	b.gained(seller.Party, price)
}

func TestABuyerCannotTurnASellersEscrowOff(t *testing.T) {
	b := withEscrow(t)
	seller := b.Sell(func(o *terms) { o.Escrow = new(true) })
	b.Sell()
	req := seller.Purchase("1")
	req.Escrow = new(false)
	buyer := b.BuyAs(party.New(), req)
	b.is(buyer, "DISCOVERABLE AUTHORIZED FUNDED")
	b.Act(b.Take(seller), decline)
	b.is(buyer, "CANCELLED VOID RETURNED")
	b.gained(buyer, 0)
	for _, scheme := range []string{"exact", "auth-capture"} {
		listed, err := b.ListDiscoveryResources(b.Ctx, &pb.ListDiscoveryResourcesRequest{Scheme: scheme})
		if b.OK(err); listed.GetPagination().GetTotal() != 1 || listed.GetItems()[0].GetAccepts()[0].GetScheme() != scheme {
			t.Errorf("the Bazaar lists %v for %s", listed, scheme)
		}
	}
}

func TestTheBoardsSettingSaysWhichGigsItTakes(t *testing.T) {
	b := withEscrow(t)
	cheque := func(g *task) { g.RewardAmount = new("10000") }
	b.PostAs(party.New(), cheque)
	id := b.PostAs(party.New(), escrowed).Gig
	b.refused(errOf(b.TryPost(party.New(), func(g *task) { g.Escrow = new(true) })), "INVALID_REQUEST", "needs a reward")
	listed, err := b.DiscoverGigs(b.Ctx, &pb.DiscoverGigsRequest{Escrow: true})
	b.OK(err)
	next, err := b.ClaimNextGig(b.Ctx, &pb.ClaimNextGigRequest{MessageId: uuid.NewString(), Sender: party.New().Address, Escrow: true})
	if b.OK(err); listed.GetCount() != 1 || next.GetGigId() != id {
		t.Errorf("the filter gave %v and %v", listed, next)
	}
	seller := b.Sell()
	b.Restart(func(c *server.Config) { c.Escrow = "Required" })
	b.refused(errOf(b.TryPost(party.New(), cheque)), "INVALID_REQUEST", "payload.escrow", "must be true")
	b.refused(errOf(b.TryBuy(party.New(), seller.Purchase("1"))), "INVALID_REQUEST", "escrow")
	b.PostAs(party.New())
	b.Restart(func(c *server.Config) { c.Escrow = "off" })
	b.refused(errOf(b.TryPost(party.New(), escrowed)), "INVALID_REQUEST", "no escrow")
	b.refused(errOf(b.PublishOffering(b.WithToken(seller.Party), party.OfferingRequest(func(o *terms) { o.Escrow = new(true) }))), "INVALID_REQUEST", "no escrow")
}
