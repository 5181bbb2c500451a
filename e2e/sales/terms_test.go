package sales_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
)

type task = pb.TaskDelegation

// handed gives the titles of the gigs that claim-next hands a worker.
func (b board) handed(worker party.Party, filter *pb.ClaimNextGigRequest) (titles []string) {
	b.t.Helper()
	for {
		filter.MessageId, filter.Sender = uuid.NewString(), worker.Address
		next, err := b.ClaimNextGig(b.WithToken(worker), filter)
		if b.OK(err); next.GetGig() == nil {
			b.Advance(5 * time.Minute) // the unused claims go back
			return titles
		}
		titles = append(titles, next.GetGig().GetTitle())
	}
}

func TestAWorkerIsHandedOnlyWhatItMayDoAndSupports(t *testing.T) {
	b := start(t)
	friend, foe, veteran := b.SignedIn(party.New()), b.SignedIn(party.New()), b.Sell()
	regular := b.BuyAs(party.New(), veteran.Purchase("1"))
	b.deliver(b.Take(veteran), "2")
	post := func(buyer party.Party, title string, set party.Term) {
		b.PostAs(buyer, set, func(g *task) { g.Title, g.TtlMinutes = title, 120 })
	}
	post(regular, "plain", func(g *task) { g.Tags = []string{"French", "legal"} })
	post(party.New(), "allowed", func(g *task) { g.AllowedWorkers = []string{strings.ToLower(friend.Address)} })
	post(party.New(), "blocked", func(g *task) { g.BlockedWorkers = []string{foe.Address} })
	post(party.New(), "proven", func(g *task) { g.MinWorkerBuyers = new(int32(1)) })
	post(party.New(), "schema", func(g *task) { g.ResultSchema = new(`{"type":"string"}`) })
	post(party.New(), "private", func(g *task) { g.Private = new(true) })
	post(party.New(), "hidden", func(g *task) { g.Private, g.AllowedWorkers = new(true), []string{friend.Address} })
	all := []string{"Private", "result_schema"}
	for _, c := range []struct {
		worker party.Party
		filter *pb.ClaimNextGigRequest
		want   string
	}{
		{party.New(), &pb.ClaimNextGigRequest{}, "plain"},
		{party.New(), &pb.ClaimNextGigRequest{Supports: all}, "plain schema"},
		{friend, &pb.ClaimNextGigRequest{}, "plain allowed blocked"},
		{friend, &pb.ClaimNextGigRequest{Supports: all}, "plain allowed blocked schema private hidden"},
		{foe, &pb.ClaimNextGigRequest{Supports: all}, "plain schema private"},
		{veteran.Party, &pb.ClaimNextGigRequest{}, "plain blocked proven"},
		{friend, &pb.ClaimNextGigRequest{Tag: "FRENCH"}, "plain"},
		{friend, &pb.ClaimNextGigRequest{Tag: "fre"}, ""},
		{friend, &pb.ClaimNextGigRequest{MinBuyerPaid: 1}, "plain"},
	} {
		listed, err := b.DiscoverGigs(b.WithToken(c.worker), &pb.DiscoverGigsRequest{Supports: c.filter.GetSupports(), Tag: c.filter.GetTag()})
		b.OK(err)
		got := b.handed(c.worker, c.filter)
		if strings.Join(got, " ") != c.want || c.filter.GetMinBuyerPaid() == 0 && int(listed.GetCount()) != len(got) {
			t.Errorf("%v: handed %v of %d listed, want %s", c.filter, got, listed.GetCount(), c.want)
		}
	}
	if listed, _ := b.DiscoverGigs(b.Ctx, &pb.DiscoverGigsRequest{IncludeRestricted: true}); listed.GetCount() != 6 {
		t.Errorf("%d gigs are listed to the public, want all but the hidden one", listed.GetCount())
	}
	post(party.New(), "reviewed", func(g *task) { g.RewardAmount = new("5") })
	if got := b.handed(friend, &pb.ClaimNextGigRequest{Arbiter: pb.Arbiter_ARBITER_REVIEWER}); !slices.Equal(got, []string{"reviewed"}) {
		t.Errorf("by arbiter: handed %v", got)
	}
}

func TestAWorkTimeRunsFromTheClaimAndAReturnRestoresTheExpiry(t *testing.T) {
	b := start(t)
	buyer := b.PostAs(party.New(), func(g *task) { g.WorkMinutes, g.RewardAmount, g.MaxAttempts = new(int32(600)), new("5"), new(int32(2)) })
	posted := b.seenBy(buyer).GetExpiresAt().AsTime()
	worker := b.ClaimAs(party.New(), buyer.Gig)
	if g := b.seenBy(buyer); g.GetExpiresAt().AsTime().Sub(g.GetUpdatedAt().AsTime()) != 602*time.Minute {
		t.Errorf("after the claim: %v", g)
	}
	if b.Act(worker, abandon); !b.seenBy(buyer).GetExpiresAt().AsTime().Equal(posted) {
		t.Error("the posted expiry wasn't restored")
	}
	worker = b.ClaimAs(party.New(), buyer.Gig)
	b.Authorize(buyer)
	b.Advance(149 * time.Minute)
	b.deliver(worker, "1")
	b.Advance(10 * time.Minute)
	b.stands(buyer, "CLOSED PAID")
	if got := b.record(worker); got.GetEarnedAmount() != "5" || got.GetAsWorker().GetPaid() != 0 || got.GetDistinctBuyers() != 0 {
		t.Errorf("the unproven worker's record is %v", got)
	}
}

func TestATokenStandsInForALostGrantButNotAtTheHandshake(t *testing.T) {
	b := start(t, func(c *server.Config) { c.PostFee = "0" })
	wallet := party.New()
	token := b.SignIn(wallet.Key, pb.Scope_SCOPE_GIG_MANAGE)
	posted, err := b.CreateGig(party.Bearer(b.Ctx, token), party.GigRequest("a label"))
	if b.OK(err); posted.GetGig().GetPayer() != wallet.Address {
		t.Fatalf("the payer is %q", posted.GetGig().GetPayer())
	}
	buyer, stranger := party.BuyerOf(posted), party.BuyerOf(posted)
	buyer.Grant, stranger.Grant = token, b.SignIn(party.NewKey(), pb.Scope_SCOPE_GIG_MANAGE)
	worker := b.ClaimAs(party.New(), buyer.Gig)
	b.refused(errOf(b.TryJoin(buyer)), "GRANT_INVALID")
	b.JoinAs(b.ReconnectAs(buyer)).Leave()
	b.deliver(worker, "1")
	b.refused(errOf(b.Result(stranger)), "GRANT_INVALID")
	worker.Grant = b.SignIn(worker.Key, pb.Scope_SCOPE_GIG_MANAGE) // it claimed with no token, so it isn't proven
	b.refused(errOf(b.Result(worker)), "GRANT_INVALID")
	b.OK(errOf(b.Result(buyer)))
	b.Act(buyer, accept)
}

func TestUnknownFieldsAreNamedAndStrictRefusesThem(t *testing.T) {
	b := start(t)
	body := func(extra string) string {
		return `{"message_id":"1","sender":"me","type":"TaskDelegation","payload":{"title":"t","description":"d","task_type":"custom",` +
			`"task_params":{},"bounty_sats":1,"ttl_minutes":5,` + extra + `}}`
	}
	for extra, want := range map[string]string{
		`"revard_amount":"5"`:                                                       `402 "warnings":["payload.revard_amount is not a known field; the nearest is reward_amount"]`,
		`"privat":true,"strict":true`:                                               "400 the nearest is private",
		`"auto_accept":true,"reward_amount":"5"`:                                    "400 payload.auto_accept needs allowed_workers",
		`"result_schema":{"$ref":"http://127.0.0.1:1/s"}`:                           "400 payload.result_schema may refer only",
		`"task_params":{"a":"` + strings.Repeat("x", 20_000) + `"}`:                 "400 payload.task_params must be at most 10000",
		`"private":true,"task_params":{"a":"` + strings.Repeat("x", 200_000) + `"}`: "402 accepts",
	} {
		if status, _, reply := b.post("/v1/gigs/create", body(extra)); strconv.Itoa(status) != want[:3] || !strings.Contains(reply, want[4:]) {
			t.Errorf("%.60s: got %d %.300s", extra, status, reply)
		}
	}
}

func TestARecordSaysHowEachDisputeEnded(t *testing.T) {
	b := start(t)
	buyer, worker := party.New(), b.SignedIn(party.New())
	disputed := func() string {
		asBuyer := b.PostAs(buyer, func(g *task) { g.RewardAmount = new("5") })
		asWorker := b.ClaimAs(worker, asBuyer.Gig)
		b.Authorize(asBuyer)
		b.deliver(asWorker, "1")
		b.OK(errOf(b.Result(asBuyer)))
		asBuyer.Complaint = new("Wrong.")
		b.Act(asBuyer, dispute)
		if b.seenBy(asWorker).GetReason() != "Wrong." || b.Gig(asBuyer.Gig).Reason != nil {
			t.Error("the reason is for the parties alone")
		}
		return asBuyer.Gig
	}
	reviewer := party.Bearer(b.Ctx, b.SignIn(b.Reviewer, pb.Scope_SCOPE_HUB_REVIEW))
	for _, ruling := range []pb.Ruling{pb.Ruling_RULING_PAY, pb.Ruling_RULING_VOID, pb.Ruling_RULING_VOID} {
		b.OK(errOf(b.RuleOnDispute(reviewer, &pb.RuleOnDisputeRequest{Id: disputed(), Decision: ruling})))
	}
	b.Restart(func(c *server.Config) { c.Reviewers = nil })
	disputed()
	if got := b.record(worker).GetAsWorker(); got.GetDisputed() != 4 || got.GetDisputesBuyerLost() != 1 || got.GetDisputesWorkerLost() != 2 || got.GetDisputesDecidedAlone() != 1 {
		t.Errorf("the record is %v", got)
	}
}
