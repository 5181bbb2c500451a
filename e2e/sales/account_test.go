package sales_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/wire"
)

// managing gives the party with a gig:manage token.
func (b board) managing(p party.Party) party.Party {
	p.Token = b.SignIn(p.Key, pb.Scope_SCOPE_GIG_MANAGE)
	return p
}

// statement reads a page at a time. It gives each entry as "purpose paid received title", and then the totals.
func (b board) statement(p party.Party, from, to string) string {
	b.t.Helper()
	var lines, totals []string
	for req, ctx := (&pb.GetStatementRequest{From: from, To: to, Limit: new(int32(2))}), b.WithToken(b.managing(p)); ; {
		page, err := b.GetStatement(ctx, req)
		b.OK(err)
		for _, e := range page.GetEntries() {
			lines = append(lines, strings.TrimSpace(fmt.Sprintln(wire.Name(e.GetPurpose()), e.GetPaidAmount(), e.GetReceivedAmount(), e.GetTitle())))
		}
		sum := page.GetTotals()
		totals = append(totals, fmt.Sprintf("paid %s (%s) got %s (%s)", sum.GetPaidAmount(), sum.GetFeesPaidAmount(), sum.GetReceivedAmount(), sum.GetFeesReceivedAmount()))
		if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
			return strings.Join(append(lines, slices.Compact(totals)...), "; ")
		}
	}
}

func (b board) wantStatement(p party.Party, from, to, want string) {
	b.t.Helper()
	if got := b.statement(p, from, to); got != want {
		b.t.Errorf("from %q to %q:\n got %s\nwant %s", from, to, got, want)
	}
}

func titled(title string) party.Term { return func(g *task) { g.Title = title } }

func TestAnAccountListsTheGigsWhereItIsProven(t *testing.T) {
	b := start(t)
	me, seller := b.SignedIn(party.New()), b.Sell()
	b.PostAs(me, titled("posted"))
	b.Act(b.PostAs(me, titled("cancelled")), cancel)
	b.BuyAs(party.Of(me.Key), seller.Purchase("1"))
	b.ClaimAs(me, b.PostAs(party.New(), titled("worked")).Gig)
	b.ClaimAs(party.Of(me.Key), b.PostAs(party.New(), titled("claimed with no token")).Gig)
	b.PostAs(party.Party{Address: me.Address, Key: party.NewKey()}, titled("posted in my name"))
	sponsored := b.PostAs(party.New(), titled("sponsored"), func(g *task) { g.RewardAmount = new("5") })
	b.ClaimAs(party.New(), sponsored.Gig)
	sponsored.Key = me.Key
	b.Authorize(sponsored)
	b.ClaimAs(me, b.PostAs(party.Party{Address: "another name", Key: me.Key}, titled("both sides")).Gig)

	ctx := b.WithToken(b.managing(me))
	for want, req := range map[string]*pb.ListAccountGigsRequest{
		"both sides, sponsored, worked, Shout, cancelled, posted": {},
		"both sides, sponsored, Shout, cancelled, posted":         {Role: pb.Role_ROLE_BUYER},
		"both sides, worked": {Role: pb.Role_ROLE_WORKER},
		"Shout, posted":      {State: pb.LifecycleState_LIFECYCLE_STATE_DISCOVERABLE},
		"":                   {Role: pb.Role_ROLE_WORKER, State: pb.LifecycleState_LIFECYCLE_STATE_CANCELLED},
	} {
		var titles []string
		for req.Limit = new(int32(2)); ; {
			page, err := b.ListAccountGigs(ctx, req)
			b.OK(err)
			for _, g := range page.GetGigs() {
				titles = append(titles, g.GetTitle())
			}
			if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
				break
			}
		}
		if got := strings.Join(titles, ", "); got != want {
			t.Errorf("%v: got %s, want %s", req, got, want)
		}
	}
	b.refused(errOf(b.ListAccountGigs(ctx, &pb.ListAccountGigsRequest{PageToken: "?"})), "INVALID_REQUEST")
}

func TestAStatementHasWhatWasSettledInItsRangeAndAgreesWithTheRecord(t *testing.T) {
	house := party.New()
	b := start(t, func(c *server.Config) { c.PayTo = house.Address })
	me, other := b.Sell(func(o *terms) { o.Title, o.PriceAmount = "sold", "30000" }), b.Sell(func(o *terms) { o.Title = "bought" })
	b.BuyAs(party.New(), me.Purchase("1"))
	b.deliver(b.Take(me), "2")
	b.BuyAs(party.Of(me.Key), other.Purchase(`"declined"`))
	b.Act(b.Take(other), decline)
	b.BuyAs(party.Of(me.Key), other.Purchase("1"))
	b.deliver(b.Take(other), "2")
	hired := b.PostAs(me.Party, titled("hired"), func(g *task) { g.RewardAmount, g.WorkMinutes = new("7"), new(int32(10080)) })
	worker := b.ClaimAs(party.New(), hired.Gig)
	b.Authorize(hired)
	b.Advance(24 * time.Hour)
	signing, paying := b.Now().Add(-23*time.Hour).UTC().Format(time.RFC3339), b.Now().UTC().Format(time.DateOnly)
	b.deliver(worker, "1")
	b.Act(hired, accept)

	const earlier = "fee 10000 0 hired; reward 10000 0 bought; reward 0 30000 sold; "
	b.wantStatement(me.Party, "", "", "reward 7 0 hired; "+earlier+"paid 20007 (10000) got 30000 (0)")
	b.wantStatement(me.Party, "", signing, earlier+"paid 20000 (10000) got 30000 (0)")
	b.wantStatement(me.Party, signing, "", "reward 7 0 hired; paid 7 (0) got 0 (0)")
	b.wantStatement(worker, paying, "today", "reward 0 7 hired; paid 0 (0) got 7 (0)")
	b.wantStatement(house, "", "", "fee 0 10000; paid 0 (0) got 10000 (10000)")
	if r := b.record(me.Party); r.GetSpentAmount() != "20007" || r.GetEarnedAmount() != "30000" {
		t.Errorf("the record is %v", r)
	}

	b.Restart(func(c *server.Config) { c.GigRetention = 25 * time.Hour })
	b.Advance(26 * time.Hour)
	b.wantStatement(worker, "", "", "reward 0 7; paid 0 (0) got 7 (0)")
	ctx := b.WithToken(b.managing(worker))
	b.refused(errOf(b.GetStatement(ctx, &pb.GetStatementRequest{From: "3/4/2026"})), "INVALID_REQUEST", "from")
	b.refused(errOf(b.GetStatement(ctx, &pb.GetStatementRequest{PageToken: "x"})), "INVALID_REQUEST")
}

func TestAFeeKeepsItsDateWhenItIsUsedAsACredit(t *testing.T) {
	var faults facilitatortest.Faults
	b := start(t, faults.Use)
	me := party.New()
	faults.LoseNextSettle(true)
	b.refused(errOf(b.TryPost(me)), "PAYMENT_HELD")
	b.wantStatement(me, "", "", "paid 0 (0) got 0 (0)")
	b.Advance(10 * time.Minute)
	b.wantStatement(me, "", "", "fee 10000 0; paid 10000 (10000) got 0 (0)")
	closed := b.Now().Add(time.Minute).Format(time.RFC3339)
	b.Advance(time.Hour)
	b.PostAs(me, titled("on credit"))
	b.wantStatement(me, "", closed, "fee 10000 0 on credit; paid 10000 (10000) got 0 (0)")
}

func TestSimulatedMoneyIsInNoStatementOfALiveBoard(t *testing.T) {
	b := start(t)
	me := party.New()
	b.PostAs(me, titled("simulated"))
	b.wantStatement(me, "", "", "fee 10000 0 simulated; paid 10000 (10000) got 0 (0)")
	facilitator := facilitatortest.Start(t, httptest.NewServer)
	b.Restart(func(c *server.Config) {
		c.FacilitatorMode, c.FacilitatorURL, c.PayTo = "remote", facilitator.URL+"/x402", party.New().Address
	})
	b.wantStatement(me, "", "", "paid 0 (0) got 0 (0)")
}

func TestAStatementAsCSVIsWholeAndItsTitlesStayText(t *testing.T) {
	const gigs = 1001 // one more than a page can have
	b := start(t)
	me := b.managing(party.New())
	var posting errgroup.Group
	posting.SetLimit(16)
	for range gigs - 1 {
		posting.Go(func() error { return errOf(b.TryPost(me)) })
	}
	b.OK(posting.Wait())
	b.Advance(time.Second)
	b.PostAs(me, titled("=SUM(A1),\"é\"\r\n@A1;=A1"))

	get := func(query, accept, token string) answer {
		return b.ask(http.MethodGet, "/v1/account/statement"+query, "", "Accept", accept, "Authorization", "Bearer "+token)
	}
	file := get("?format=CSV&limit=1", "application/json", me.Token)
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(file.body, "\ufeff"))).ReadAll()
	if b.OK(err); len(rows) != gigs+2 || file.header.Get("Content-Type") != "text/csv; charset=utf-8" {
		t.Fatalf("%d rows, with %v", len(rows), file.header)
	}
	if got := rows[1][slices.Index(rows[0], "title")]; got != `'=SUM(A1),"é"  @A1;'=A1` {
		t.Errorf("the title is %q", got)
	}
	if got := strings.Join(rows[gigs+1][1:5], " "); got != "total 10.01 0 true" {
		t.Errorf("the last row is %s", got)
	}
	if get("", "text/csv", me.Token).body != file.body {
		t.Error("Accept gives another file")
	}
	for want, got := range map[string]answer{
		`200 "paid_amount":"10010000"`: get("?format=json", "text/csv", me.Token),
		`200 "entries":[]`:             get("?to=2001", "*/*", me.Token),
		"400 format":                   get("?format=xls", "", me.Token),
		"400 such as":                  get("?format=csv&from=soon", "", me.Token),
		"401 TOKEN_INVALID":            get("?format=csv", "", "unknown"),
	} {
		if fmt.Sprint(got.status) != want[:3] || !strings.Contains(got.body, want[4:]) {
			t.Errorf("got %d %.200s, want %s", got.status, got.body, want)
		}
	}
}
