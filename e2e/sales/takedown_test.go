package sales_test

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/natstest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func (b board) operator() context.Context {
	return party.Bearer(b.Ctx, b.SignIn(b.Operator, pb.Scope_SCOPE_HUB_OPERATE))
}

func (b board) takeDown(gig string) *pb.Gig {
	b.t.Helper()
	got, err := b.TakeDownGig(b.operator(), &pb.TakeDownGigRequest{Id: gig, Reason: "It leaks an address."})
	b.OK(err)
	return got.GetGig()
}

func (b board) decisions(action string) []*pb.AuditEntry {
	trail, err := b.ListAudit(b.operator(), &pb.ListAuditRequest{Action: &action})
	b.OK(err)
	return trail.GetEntries()
}

// receipt gives the claims of a receipt whose signature it has checked.
func (b board) receipt(gig string) *pb.ReceiptClaims {
	b.t.Helper()
	got, err := b.GetGigReceipt(b.Ctx, &pb.GetGigReceiptRequest{Id: gig})
	b.OK(err)
	keys, err := b.GetReceiptKeys(b.Ctx, &pb.GetReceiptKeysRequest{})
	b.OK(err)
	var key jose.JSONWebKey
	b.OK(key.UnmarshalJSON([]byte(keys.GetKeys()[0])))
	signed, err := jose.ParseSignedCompact(got.GetReceipt(), []jose.SignatureAlgorithm{jose.EdDSA})
	b.OK(err)
	b.OK(errOf(signed.Verify(key.Key.(ed25519.PublicKey))))
	return got.GetClaims()
}

func openly(g *task) {
	g.Title, g.Description, g.TaskParams = marker+"title", "About "+marker+"about", markedJSON("openparams")
	g.Tags, g.ResultSchema, g.RewardAmount = []string{marker + "tag"}, new(`{"title":"`+marker+`schema"}`), new("5")
}

func markedOffering(o *terms) {
	schema := `{"title":"` + marker + `offeredschema"}`
	o.Name, o.Title, o.Description, o.Tags = marker+"name", marker+"offered", marker+"pitch", []string{marker + "offeredtag"}
	o.InputSchema, o.ResultSchema, o.Example = &schema, &schema, &pb.OfferingExample{Input: markedJSON("example"), Result: "1"}
}

// withLeaks adds public gigs and an offering to the private gigs, and gives the ids of all the gigs.
func (s *secrets) withLeaks() (gigs []string, shop party.Seller) {
	s.finish()
	ruled := s.PostAs(s.buyer, openly, func(g *task) { g.Files = s.upload(s.WithToken(s.buyer), "openinput") })
	worker := s.claimAny(ruled.Gig)
	s.Authorize(ruled)
	s.OK(s.tryDeliver(worker, markedJSON("openresult"), s.upload(s.WithGrant(worker), "openfile")...))
	s.OK(s.answer(ruled, dispute, 0, marker+"opendispute"))
	s.OK(errOf(s.RuleOnDispute(s.WithToken(s.outsiders["a reviewer"].Party), &pb.RuleOnDisputeRequest{Id: ruled.Gig, Decision: pb.Ruling_RULING_PAY, Note: marker + "openruling"})))
	ordered := s.payOrder(&pb.CreateOrderRequest{ContextId: marker + "context", Task: party.GigRequest("", openly).GetPayload()})
	gigs = []string{ruled.Gig, ordered.GetGig().GetGigId(), s.PostAs(s.buyer, openly).Gig}
	for _, d := range s.deals() {
		gigs = append(gigs, d.buyer.Gig)
	}
	shop = s.Sell(markedOffering)
	s.BuyAs(s.buyer, shop.Purchase("1"))
	s.deliver(s.Take(shop), "2")
	s.BuyAs(s.buyer, shop.Purchase("3"))
	return gigs, shop
}

// seen gives the markers that the buyer and the operator can find on a node.
func (s *secrets) seen(node board, ids ...string) string {
	var all strings.Builder
	buyer, operator := prober{board: node, Party: s.buyer, readOnly: true}, s.outsiders["an operator"]
	operator.board, operator.readOnly = node, true
	for _, id := range ids {
		fmt.Fprint(&all, buyer.about(id), buyer.page("/offerings/"+id), operator.page("/workspace/staff/takedown?kind=gig&id="+id))
	}
	for _, id := range s.files {
		fmt.Fprint(&all, buyer.ask(http.MethodGet, "/v1/files/"+id, "", "Authorization", authorization(s.buyer.Token)))
	}
	fmt.Fprint(&all, buyer.about(""), operator.about(""), buyer.rpc("/a2a", "GetTask", map[string]any{"id": s.order}))
	for _, path := range []string{"/v1/gigs/discover?include_restricted=true&q=", "/v1/offerings?q="} {
		fmt.Fprint(&all, buyer.ask(http.MethodGet, path+marker, "").body)
	}
	return markers(all.String())
}

func (s *secrets) takeAllDown(node board) {
	gigs, shop := s.withLeaks()
	ids := append(slices.Clone(gigs), shop.Offering.GetOfferingId())
	before := strings.Fields(s.seen(node, ids...))
	for what := range strings.FieldsSeq("title about tag schema openinput openfile opendispute openruling description result name offered pitch example") {
		if !slices.Contains(before, what) && (len(s.files) > 0 || what != "openinput" && what != "openfile") {
			s.t.Errorf("the probes don't find the %s while it is there", what)
		}
	}
	receipts := map[string]*pb.ReceiptClaims{gigs[0]: s.receipt(gigs[0]), s.bought.buyer.Gig: s.receipt(s.bought.buyer.Gig)}
	for range 2 {
		for _, id := range gigs {
			if g := s.takeDown(strings.ToUpper(id)); g.GetRemoval() != pb.Removal_REMOVAL_TAKEN_DOWN || g.GetTitle() != "[removed]" {
				s.t.Errorf("what remains is %v", g)
			}
		}
		s.OK(errOf(s.TakeDownOffering(s.operator(), &pb.TakeDownOfferingRequest{Id: shop.Offering.GetOfferingId(), Reason: "Fraud."})))
	}
	if after := s.seen(node, ids...); after != "" {
		s.t.Errorf("after the takedowns, the markers %q can be found", after)
	}
	for id, want := range receipts {
		if got := s.receipt(id); !proto.Equal(got, want) {
			s.t.Errorf("the receipt is %v, and was %v", got, want)
		}
	}
	if trail := s.decisions("take_down_gig"); len(trail) != len(gigs) || trail[0].GetNote() != "It leaks an address." {
		s.t.Errorf("the trail is %v", trail)
	}
}

func TestWhatIsTakenDownIsInNoReplyAndNoFile(t *testing.T) {
	s := withSecrets(t, servertest.OnSQLite)
	s.takeAllDown(s.board)
	s.Advance(11 * time.Second) // a reader may have been in the way of emptying the log
	s.shows("the data folder", s.stored(), "")
	if strings.Contains(s.stored(), marker[3:]) {
		t.Error("the data folder has the end of the marker, as an index stores it")
	}
}

func TestWhatIsTakenDownIsGoneFromAnotherNode(t *testing.T) {
	database, nats := pgtest.Database(t), natstest.Start(t)
	s := withSecrets(t, func(c *server.Config) { c.Database, c.SecretKey, c.NATS = database, servertest.SecretKey, nats.URL })
	s.takeAllDown(board{s.Twin(), t})
}

func TestATakedownEndsMoneyAsARevocationDoesAndMarksNobody(t *testing.T) {
	for name, c := range map[string]struct {
		reach func(b escrowBoard, buyer, worker party.Party)
		want  string
		paid  int
	}{
		"at work":   {func(escrowBoard, party.Party, party.Party) {}, "FAILED VOID RETURNED", 0},
		"delivered": {func(b escrowBoard, _, worker party.Party) { b.deliver(worker, "5") }, "FAILED VOID RETURNED", 0},
		"accepted, with its payment under way": {func(b escrowBoard, buyer, worker party.Party) {
			b.deliver(worker, "5")
			b.faults.LoseNextSettle(false)
			b.Act(buyer, accept)
		}, "CLOSED PAID CAPTURED", price},
	} {
		t.Run(name, func(t *testing.T) {
			b := withEscrow(t)
			buyer, worker := b.claimed()
			b.OK(b.fund(buyer))
			c.reach(b, buyer, worker)
			records := fmt.Sprint(b.record(buyer), b.record(worker))
			if g := b.takeDown(buyer.Gig); g.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_CLOSED {
				t.Fatal("the payment wasn't under way")
			}
			b.Advance(2 * time.Minute)
			b.is(buyer, c.want)
			b.gained(worker, c.paid)
			b.gained(buyer, -c.paid-c.paid*commission/price)
			if now := fmt.Sprint(b.record(buyer), b.record(worker)); c.paid == 0 && now != records {
				t.Errorf("the records are %s, and were %s", now, records)
			}
		})
	}
}

func TestAHeldFeeOfAGigThatIsTakenDownBecomesACredit(t *testing.T) {
	var faults facilitatortest.Faults
	b := escrowBoard{board: start(t, faults.Use)}
	faults.LoseNextSettle(true)
	if _, err := b.TryPost(party.New(), openly); err == nil {
		t.Fatal("the fee wasn't held")
	}
	held := b.payments(&pb.ListPaymentsRequest{})[0]
	id := b.takeDown(held.GetSubject()).GetGigId()
	b.OK(errOf(b.ResolvePayment(b.operator(), &pb.ResolvePaymentRequest{
		Id: held.GetId(), Decision: pb.Resolution_RESOLUTION_PAID, Transaction: "0x" + strings.Repeat("1", 64), Note: "Seen.",
	})))
	if fee := b.payments(&pb.ListPaymentsRequest{})[0]; fee.GetStatus() != pb.PaymentStatus_PAYMENT_STATUS_SETTLED || fee.GetCredit() != pb.CreditStatus_CREDIT_STATUS_AVAILABLE {
		t.Errorf("the fee is %v", fee)
	}
	b.refused(errOf(b.GetGig(b.Ctx, &pb.GetGigRequest{Id: id})), "GIG_NOT_FOUND")
}

func TestAnOfferingThatIsTakenDownStaysDownAndLeavesBuyersTheirResults(t *testing.T) {
	b := start(t)
	shop := b.Sell()
	served := b.BuyAs(party.New(), shop.Purchase("1"))
	b.deliver(b.Take(shop), "2")
	waiting := b.BuyAs(party.New(), shop.Purchase("3"))
	worker, receipt := b.Take(shop), b.receipt(served.Gig)

	b.OK(errOf(b.TakeDownOffering(b.operator(), &pb.TakeDownOfferingRequest{Id: shop.Offering.GetOfferingId(), Reason: "Fraud."})))
	b.stands(waiting, "FAILED VOID")
	b.refused(b.tryDeliver(worker, "4"), "GIG_ENDED")
	b.gained(waiting, 0)
	if result, err := b.Result(served); err != nil || result.GetResult() != "2" || !proto.Equal(b.receipt(served.Gig), receipt) {
		t.Errorf("the buyer that had paid gets %v, %v", result, err)
	}
	b.refused(errOf(b.TryBuy(party.New(), shop.Purchase("5"))), "OFFERING_UNAVAILABLE")
	b.erase(shop.Party)
	b.refused(errOf(b.PublishOffering(b.WithToken(shop.Party), party.OfferingRequest())), "NOT_PERMITTED", "took this offering down")
	b.refused(errOf(b.ResumeOffering(b.WithToken(shop.Party), &pb.ResumeOfferingRequest{Id: shop.Offering.GetOfferingId()})), "NOT_PERMITTED")
	if o := b.offering(shop); o.GetRemoval() != pb.Removal_REMOVAL_TAKEN_DOWN || o.GetRecord().GetMissed()+o.GetRecord().GetDeclined() > 0 {
		t.Errorf("the offering is %v", o)
	}
	b.Publish(party.New()) // the name is refused to its seller alone
}

func TestAFileThatIsTakenDownStopsOnlyTheGigsThatNeedIt(t *testing.T) {
	b := start(t)
	owner := b.managing(party.New())
	takeDown := func(id string) []string {
		got, err := b.TakeDownFile(b.operator(), &pb.TakeDownFileRequest{Id: id, Reason: "Malware."})
		b.OK(err)
		b.refused(errOf(b.Download(b.WithToken(owner), id)), "NOT_FOUND")
		return got.GetGigIds()
	}
	atWork := func(files ...string) (buyer, worker party.Party) {
		buyer = b.PostAs(owner, func(g *task) { g.RewardAmount, g.Files, g.MaxRevisions = new("5"), files, new(int32(1)) })
		worker = b.claimAny(buyer.Gig)
		b.Authorize(buyer)
		return buyer, worker
	}
	input := b.Upload(b.WithToken(owner), "in.txt", "1")
	needing, _ := atWork(input)
	done, worker := atWork(input)
	b.deliver(worker, "2")
	b.Act(done, accept)
	if first, again := takeDown(input), takeDown(input); len(first) != 2 || len(again) != 0 || len(b.decisions("take_down_file")) != 1 {
		t.Errorf("the file was taken from %v, and then from %v", first, again)
	}
	b.stands(needing, "FAILED VOID")
	b.stands(done, "CLOSED PAID")

	reviewing, worker := atWork()
	draft, final := b.Upload(b.WithGrant(worker), "draft.txt", "3"), b.Upload(b.WithGrant(worker), "final.txt", "4")
	b.OK(b.tryDeliver(worker, "3", draft))
	b.OK(b.answer(reviewing, revise, 0, "Again."))
	b.OK(b.tryDeliver(worker, "4", final))
	takeDown(draft)
	b.stands(reviewing, "DELIVERED AUTHORIZED")
	takeDown(final)
	b.stands(reviewing, "FAILED VOID")
	b.refused(errOf(b.TakeDownFile(b.operator(), &pb.TakeDownFileRequest{Id: "none", Reason: "Malware."})), "NOT_FOUND")
}

func TestAnOperatorTakesDownNothingOfItsOwn(t *testing.T) {
	b := start(t)
	own := b.managing(party.Of(b.Operator))
	const why = "It is mine."
	b.refused(errOf(b.TakeDownGig(b.operator(), &pb.TakeDownGigRequest{Id: b.PostAs(own).Gig, Reason: why})), "NOT_PERMITTED")
	b.refused(errOf(b.TakeDownOffering(b.operator(), &pb.TakeDownOfferingRequest{Id: b.Publish(own).Offering.GetOfferingId(), Reason: why})), "NOT_PERMITTED")
	b.refused(errOf(b.TakeDownFile(b.operator(), &pb.TakeDownFileRequest{Id: b.Upload(b.WithToken(own), "a.txt", "1"), Reason: why})), "NOT_PERMITTED")
	b.refused(errOf(b.EraseWallet(b.operator(), &pb.EraseWalletRequest{Address: strings.ToLower(own.Address), Reason: why})), "NOT_PERMITTED")
	// A sender is only a label, so naming the operator shields no gig.
	shielded := b.PostAs(party.New(), func(g *task) { g.RewardAmount = new("5") })
	b.ClaimAs(party.Party{Address: own.Address}, shielded.Gig)
	b.takeDown(shielded.Gig)
}
