package sales_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// erase has a wallet erase its own content.
func (b board) erase(p party.Party) *pb.Erasure {
	b.t.Helper()
	as := party.Bearer(b.Ctx, b.SignIn(p.Key, pb.Scope_SCOPE_ACCOUNT_MANAGE))
	got, err := b.EraseAccount(as, &pb.EraseAccountRequest{Address: strings.ToLower(party.Address(p.Key))})
	b.OK(err)
	return got.GetErasure()
}

func (b board) leaves(e *pb.Erasure, underWay ...string) {
	b.t.Helper()
	if slices.Sort(underWay); !slices.Equal(e.GetUnderWay(), underWay) || e.GetMore() {
		b.t.Errorf("the erasure is %v, want it to leave %v", e, underWay)
	}
}

// onTheHub gives the buyer an agent, a work request and a labelled token.
func (s *secrets) onTheHub() (work string) {
	s.Onboard(s.buyer.Key, "scout", marker+"capability")
	s.Onboard(s.seller.Key, "helper")
	asked, err := s.CreateChallenge(s.Ctx, &pb.CreateChallengeRequest{
		Wallet: s.buyer.Address, Label: marker + "label", TtlSeconds: 3600,
		Scopes: []pb.Scope{pb.Scope_SCOPE_WORK_REQUEST, pb.Scope_SCOPE_WORK_CANCEL, pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_GIG_MANAGE, pb.Scope_SCOPE_ACCOUNT_MANAGE},
	})
	s.OK(err)
	token, err := s.CreateToken(s.Ctx, &pb.CreateTokenRequest{ChallengeId: asked.GetChallengeId(), Signature: s.Sign(s.buyer.Key, asked.GetMessage())})
	s.OK(err)
	s.buyer.Token = token.GetToken()
	requested, err := s.RequestWork(s.WithToken(s.buyer), &pb.RequestWorkRequest{
		AgentId: "helper", Title: marker + "work", Brief: marker + "workbrief, at some length.", Criteria: []string{marker + "criterion"}, IdempotencyKey: marker + "key",
	})
	s.OK(err)
	return requested.GetWork().GetId()
}

func TestWhatIsErasedIsInNoReplyAndNoFile(t *testing.T) {
	s := withSecrets(t, servertest.OnSQLite)
	gigs, shop := s.withLeaks()
	work, receipt := s.onTheHub(), s.receipt(gigs[0])
	s.upload(s.WithToken(s.buyer), "unattached")
	s.OK(errOf(s.CreateOrder(s.WithToken(s.buyer), &pb.CreateOrderRequest{MessageId: "unpaid", Task: party.GigRequest("", openly).GetPayload()})))

	reported, err := s.CreateReport(s.WithToken(s.buyer), &pb.CreateReportRequest{Kind: pb.ReportKind_REPORT_KIND_AGENT, Subject: "helper", Reason: marker + "report"})
	s.OK(err)
	report := reported.GetReport().GetId()

	e := s.erase(s.buyer)
	if s.leaves(e, work, report); e.GetGigs() != 10 || e.GetFiles() != int32(len(s.files)) || e.GetHubItems() != 1 {
		t.Errorf("the erasure is %v", e)
	}
	s.OK(errOf(s.CancelWork(s.WithToken(s.buyer), &pb.CancelWorkRequest{Id: work, Revision: 1, Reason: new(marker + "cancelled")})))
	s.OK(errOf(s.ResolveReport(s.operator(), &pb.ResolveReportRequest{Id: report, Decision: pb.ReportDecision_REPORT_DECISION_DISMISS, Reason: "It is fine."})))
	s.leaves(s.erase(s.buyer))
	byOperator, err := s.EraseWallet(s.operator(), &pb.EraseWalletRequest{Address: shop.Address, Reason: "Its owner asked."})
	if s.OK(err); byOperator.GetErasure().GetOfferings() != 1 {
		t.Errorf("the seller's erasure is %v", byOperator)
	}
	// A wallet can't erase what staff wrote in the audit trail.
	if left := s.seen(s.board, append(gigs, work, "scout", shop.Offering.GetOfferingId())...); left != "openruling" {
		t.Errorf("the markers %q can be found", left)
	}
	s.Advance(11 * time.Second)
	s.shows("the data folder", s.stored(), "openruling")
	if !proto.Equal(s.receipt(gigs[0]), receipt) || s.Gig(gigs[2]).GetLifecycleState() != pb.LifecycleState_LIFECYCLE_STATE_CANCELLED {
		t.Errorf("the receipt is %v, and the gig that was open %v", s.receipt(gigs[0]), s.Gig(gigs[2]))
	}
	if again := s.erase(s.buyer); !proto.Equal(again, &pb.Erasure{Address: s.buyer.Address}) || len(s.decisions("erase_account")) != 2 || len(s.decisions("erase_wallet")) != 1 {
		t.Errorf("erasing nothing gave %v, and the trail is %v", again, s.decisions("erase_account"))
	}
	s.Publish(shop.Party, markedOffering) // an erased name is free
}

func TestAnErasureTakesNothingFromTheOtherParty(t *testing.T) {
	b := start(t, func(c *server.Config) { c.ResultRetention = time.Hour })
	buyer := b.PostAs(party.New(), func(g *task) { g.RewardAmount = new("5") })
	worker := b.claimAny(buyer.Gig)
	b.Authorize(buyer)
	result := b.Upload(b.WithToken(worker), "result.txt", "five")
	b.OK(b.tryDeliver(worker, "5", result))
	b.OK(errOf(b.Result(buyer)))
	b.leaves(b.erase(buyer), buyer.Gig)
	b.leaves(b.erase(worker), buyer.Gig)

	b.Advance(11 * time.Minute) // silence accepts
	b.Advance(0)
	b.gained(worker, 5)
	b.leaves(b.erase(worker), buyer.Gig)
	if text, err := b.Download(b.WithGrant(buyer), result); err != nil || text != "five" {
		t.Errorf("the buyer's download gave %q, %v", text, err)
	}
	b.Advance(time.Hour)
	if b.leaves(b.erase(worker)); b.Gig(buyer.Gig).GetTitle() != "Add two numbers" || b.record(worker).GetEarnedAmount() != "5" {
		t.Errorf("after its worker's erasure the gig is %v, and the record %v", b.Gig(buyer.Gig), b.record(worker))
	}
}

func TestASellerThatErasesItselfStillServesWhatItHasSold(t *testing.T) {
	b := start(t)
	shop := b.Sell()
	buyer := b.BuyAs(party.New(), shop.Purchase("1"))
	b.leaves(b.erase(shop.Party), buyer.Gig)
	b.refused(errOf(b.TryBuy(party.New(), shop.Purchase("2"))), "OFFERING_UNAVAILABLE")
	b.deliver(b.Take(shop), "3")
	b.gained(shop.Party, price)
	b.leaves(b.erase(shop.Party), buyer.Gig)
	if result, err := b.Result(buyer); err != nil || result.GetResult() != "3" || b.seenBy(buyer).GetTitle() != "[removed]" {
		t.Errorf("the buyer reads %v, %v of %v", result, err, b.seenBy(buyer))
	}
}
