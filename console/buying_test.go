package console_test

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/x402"
)

// shopper is a signed-in browser with its wallet.
type shopper struct {
	*browser
	key *ecdsa.PrivateKey
}

func newShopper(t *testing.T, s *servertest.Server) shopper {
	key := servertest.NewKey()
	return shopper{open(t, s).signIn(s.SignIn(key, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_GIG_MANAGE)), key}
}

var anyHiddenInput = regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)"`)

// checkoutIn gives the fields of a page's checkout.
func (b shopper) checkoutIn(body string) (fields []string) {
	b.t.Helper()
	_, form, found := strings.Cut(body, `class="card checkout`)
	if !found {
		b.t.Fatalf("there is no checkout in %s", body)
	}
	form, _, _ = strings.Cut(form, "</form>")
	for _, input := range anyHiddenInput.FindAllStringSubmatch(form, -1) {
		fields = append(fields, html.UnescapeString(input[1]), html.UnescapeString(input[2]))
	}
	return fields
}

// signedCheckout gives a checkout's form as its button would send it.
func (b shopper) signedCheckout(body string) []string {
	b.t.Helper()
	fields := b.checkoutIn(body)
	var draft pb.PaymentPayload
	b.OK(x402.DecodeHeader(between(body, `name="draft" value="`, `"`), &draft))
	draft.Payload.Signature = "0x00"
	signed := must(must(x402.Decode(&draft)).Sign(b.key, new(pb.PaymentRequired), draft.GetAccepted()))
	return append(fields, "signature", signed.GetPayload().GetSignature())
}

// order sends a page's form for buying or posting.
func (b shopper) order(path, action string, fields ...string) page {
	b.t.Helper()
	return b.visit(path, "same-origin", b.formIn(b.ok(path), action, fields...)...)
}

func (b shopper) spent(want int) {
	b.t.Helper()
	balance := must(pb.NewPaymentServiceClient(b.Conn).GetSimulatorBalance(b.t.Context(), &pb.GetSimulatorBalanceRequest{Address: servertest.Address(b.key)}))
	if balance.GetBalance() != fmt.Sprint(100_000_000-want) {
		b.t.Errorf("the balance is %s, and %d should have been spent", balance.GetBalance(), want)
	}
}

func (b shopper) reads(body string, parts ...string) string {
	b.t.Helper()
	for _, part := range parts {
		if !strings.Contains(html.UnescapeString(body), part) {
			b.t.Fatalf("%q is not in %s", part, body)
		}
	}
	return body
}

func gigOn(body string) string { return between(body, `</h1><p class="mono">`, "</p>") }

func deliverResult(s *servertest.Server, worker party.Party, result string) {
	worker.Result = &result
	s.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
}

func offeringPath(seller party.Seller) string { return "/offerings/" + seller.Offering.GetOfferingId() }

func TestACheckoutThatIsSignedAgainAndAgainBuysOnce(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	seller, b := s.Sell(), newShopper(t, s)
	path := offeringPath(seller)
	form := b.formIn(b.ok(path), "BuyOffering", "whole", markup+"\r\nsecond line")
	first := b.signedCheckout(b.reads(b.ok(path, form...), "Sign and pay 0.01 USDC", "no real money moves"))
	s.Advance(80 * time.Second) // a person reads before signing
	placed := b.reads(b.ok(path, first...), "Your order is placed", markup+"\nsecond line")
	s.Advance(time.Second)
	for _, again := range [][]string{first, b.signedCheckout(b.ok(path, form...))} {
		if got := gigOn(b.ok(path, again...)); got != gigOn(placed) {
			t.Errorf("a repeat led to gig %q, not %q", got, gigOn(placed))
		}
	}
	deliverResult(s, s.Take(seller), fmt.Sprintf("%q", markup))
	if body := b.reads(b.ok("/gigs/"+gigOn(placed)), "You paid 0.01 USDC", markup); strings.Contains(body, "<x-evil") || strings.Contains(body, "Bounty") {
		t.Errorf("the page has markup or a bounty: %s", body)
	}
	b.reads(b.ok(path, b.signedCheckout(b.ok(path, form...))...), "It was placed once")
	b.spent(10_000)

	changed := b.visit(path, "same-origin", append([]string{"whole", "other"}, b.signedCheckout(b.ok(path, form...))...)...)
	b.reads(changed.body, "already placed another order")
	b.spent(10_000)
}

func TestACheckoutIsOnlyForItsWalletAndItsTerms(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	seller, b, other := s.Sell(), newShopper(t, s), newShopper(t, s)
	path := offeringPath(seller)
	checkout := b.order(path, "BuyOffering", "whole", "typed once").body
	b.reads(other.visit(path, "same-origin", b.signedCheckout(checkout)...).body, "for another wallet")
	b.reads(b.ok(path, shopper{b.browser, other.key}.signedCheckout(checkout)...), "isn't this wallet's signature", "typed once")
	b.reads(b.ok(path, append(b.signedCheckout(checkout), "edit", "true")...), "typed once</textarea>")

	s.Publish(seller.Party, func(o *pb.PublishOfferingRequest) { o.PriceAmount = "20000" })
	b.reads(b.visit(path, "same-origin", b.signedCheckout(checkout)...).body, "has changed this offering", "0.02 USDC", "typed once</textarea>")

	limited := shopper{open(t, s).signIn(s.SignIn(b.key, pb.Scope_SCOPE_ACCOUNT_MANAGE)), b.key}
	b.reads(limited.order(path, "BuyOffering", "whole", "x").body, "isn't allowed")
	b.spent(0)
}

func TestTheFormOfASchemaGivesWhatWasTypedAndMistakesStandByTheirField(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	b := newShopper(t, s)
	const object = `{"type":"object","required":["text"],"properties":{"text":{"type":"string","maxLength":5},"count":{"type":"integer","minimum":1},` +
		`"tone":{"enum":["warm",2]},"loud":{"type":"boolean"},"words":{"type":"array","items":{"type":"string","minLength":2}},"more":{"type":"object"}}}`
	for i, c := range []struct {
		schema       string
		typed        []string
		input        string
		field, words string
	}{
		{schema: object, typed: []string{"input.text", "<é>", "input.count", " +009007199254740993.0 ", "input.tone", "2", "input.loud", "No", "input.words", "ab\r\n\r\ncd", "input.more", `{ "a": 1.50 }`},
			input: `{"text":"<é>","count":9007199254740993.0,"tone":2,"loud":false,"words":["ab","cd"],"more":{"a":1.50}}`},
		{schema: object, typed: []string{"input.text", "\uFEFFa"}, input: `{"text":"a"}`},
		{schema: object, field: "input.text", words: "This is required."},
		{schema: object, typed: []string{"input.text", "too long"}, field: "input.text", words: "at most 5 characters"},
		{schema: object, typed: []string{"input.text", "a", "input.count", "1,5"}, field: "input.count", words: "must be a number"},
		{schema: object, typed: []string{"input.text", "a", "input.count", "-."}, field: "input.count", words: "must be a number"},
		{schema: object, typed: []string{"input.text", "a", "input.count", "1.5"}, field: "input.count", words: "a whole number"},
		{schema: object, typed: []string{"input.text", "a", "input.count", "0"}, field: "input.count", words: "at least 1"},
		{schema: object, typed: []string{"input.text", "a", "input.words", "x"}, field: "input.words", words: "at least 2 characters"},
		{schema: object, typed: []string{"input.text", "a", "input.more", "{"}, field: "input.more", words: "isn't JSON"},
		{schema: `{"type":"number"}`, typed: []string{"whole", "-.5"}, input: `-0.5`},
		{schema: `{"type":["array","null"]}`, typed: []string{"whole", "[1, 2]"}, input: `[1,2]`},
		{schema: `{"oneOf":[{"required":["a"]}]}`, typed: []string{"whole", "{}"}, field: "whole", words: "missing property"},
		{schema: `{"type":"object","properties":{"a b":{}}}`, typed: []string{"whole", `{"a b":1}`}, input: `{"a b":1}`},
		{typed: []string{"whole", "3"}, input: `"3"`},
		{typed: []string{"whole", "3", "as_json", "true"}, input: `3`},
	} {
		seller := s.Sell(func(o *pb.PublishOfferingRequest) {
			if o.PriceAmount = "0"; c.schema != "" {
				o.InputSchema = &c.schema
			}
		})
		got := b.order(offeringPath(seller), "BuyOffering", c.typed...)
		if c.field != "" {
			if help := between(got.body, `<div class="help" id="BuyOffering-`+seller.Offering.GetOfferingId()+"-"+c.field+`-help">`, "</div>"); !strings.Contains(help, c.words) {
				t.Errorf("%d: beside %s stands %q, not %q", i, c.field, help, c.words)
			}
			continue
		}
		b.reads(got.body, "It is free")
		if _, gig, err := s.TryTake(seller, 0); err != nil || gig.GetPayloadJson() != `{"input":`+c.input+`}` {
			t.Errorf("%d: the seller got %s (%v), not %s", i, gig.GetPayloadJson(), err, c.input)
		}
	}
}

func TestOfferingsAreSearchedAndTheirTextStaysText(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	schema := fmt.Sprintf(`{"type":"object","properties":{"a":{"title":%q,"description":%[1]q,"enum":[%[1]q]}}}`, markup)
	seller := s.Sell(func(o *pb.PublishOfferingRequest) {
		o.Title, o.Description, o.InputSchema, o.PriceAmount, o.Tags = "Translate "+markup, markup, &schema, "2000000", []string{"french"}
	})
	s.Sell()
	for _, b := range []*browser{open(t, s), newShopper(t, s).browser} {
		b.shows(offeringPath(seller), "<x-evil", "&lt;x-evil", "2 USDC")
		b.shows("/offerings", "<x-evil", "Translate", "Shout")
		b.shows("/offerings?q=TRANSL&tag=french", "Shout", "Translate")
		b.shows("/offerings?usdc:max_price_amount=0.5", "Translate", "Shout")
	}
	if got := open(t, s).visit("/offerings?usdc:max_price_amount=much", "none"); got.status != http.StatusBadRequest || !strings.Contains(got.body, `value="much"`) {
		t.Errorf("a bad filter gave %d %s", got.status, got.body)
	}
}

func TestHeldFundingWaitsShowsHowToReclaimAndGoesOn(t *testing.T) {
	t.Parallel()
	var faults facilitatortest.Faults
	s := servertest.Start(t, faults.Use, func(c *server.Config) { c.CommissionBps = 250 })
	seller, b := s.Sell(), newShopper(t, s)
	path := offeringPath(seller)
	signed := b.signedCheckout(b.reads(b.order(path, "BuyOffering", "whole", "x", "escrow", "true").body, "0.00025 USDC", "Sign and lock 0.01025 USDC"))
	faults.LoseRequests.Store(true)
	b.ok(path, signed...)
	held := b.reads(b.ok(path, signed...), "data-held", "Waiting for your payment", `"maxAmount": "10250"`)
	faults.LoseRequests.Store(false)
	s.Advance(40 * time.Second)
	b.reads(b.ok(path, b.checkoutIn(held)...), "0.01025 USDC is locked in escrow", `"authorizationExpiry"`)
	b.spent(10_250)
}

var aGig = []string{"title", "Translate", "description", "Into French.", "ttl_minutes", "30", "usdc:reward_amount", "2"}

// postAndClaim posts a gig with a reward of 2 USDC, and gives its page and its worker.
func (b shopper) postAndClaim(terms ...string) (string, party.Party) {
	b.t.Helper()
	id := gigOn(b.reads(b.ok("/post", b.signedCheckout(b.order("/post", "CreateGig", append(terms, aGig...)...).body)...), "its fee is paid"))
	worker := party.New()
	claim := party.ClaimRequest(id, worker.Address)
	claim.Supports = []string{"revisions"}
	return "/gigs/" + id, worker.In(id, must(pb.NewLifecycleServiceClient(b.Conn).ClaimGig(b.t.Context(), claim)).GetTunnelGrant())
}

func TestAHeldFeeWaitsAndPostsOnce(t *testing.T) {
	t.Parallel()
	var faults facilitatortest.Faults
	s := servertest.Start(t, faults.Use)
	b := newShopper(t, s)
	b.reads(b.order("/post", "CreateGig", "title", "Kept", "usdc:reward_amount", "0,5").body, `value="Kept"`, "such as 0.05")
	signed := b.signedCheckout(b.reads(b.order("/post", "CreateGig", aGig...).body, "2.01 USDC", "Sign and pay 0.01 USDC"))
	faults.LoseReplies.Store(true)
	held := b.reads(b.ok("/post", signed...), "data-held")
	faults.LoseReplies.Store(false)
	s.Advance(2 * time.Minute)
	b.reads(b.ok("/post", b.checkoutIn(held)...), "Waiting for a worker")
	b.spent(10_000)
}

func TestAnAnswerIsForTheDeliveryThatWasShown(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	b := newShopper(t, s)
	path, worker := b.postAndClaim("max_revisions", "1", "tags", "French, prose")
	open(t, s).shows(path, "AuthorizeReward", "sign for the reward")
	b.reads(b.ok(path, b.signedCheckout(b.reads(b.ok(path), "goes back on the board", worker.Address))...), "No money has moved yet")
	deliverResult(s, worker, `"salut"`)
	open(t, s).shows(path, "salut", "Delivered")
	first := b.reads(b.ok(path), "salut", "this delivery is accepted and the worker is paid")
	b.reads(b.ok(path, b.formIn(first, "ReviseGig", "reason", "More formal.")...), "sent the delivery back")
	deliverResult(s, worker, `"bonjour"`)
	second := b.reads(b.visit(path, "same-origin", b.formIn(first, "AcceptGig")...).body, "A newer result", "bonjour", "More formal.")
	b.spent(10_000)
	b.reads(b.ok(path, b.formIn(second, "AcceptGig")...), "You accepted the delivery. The worker is paid.")
	b.spent(2_010_000)
}

func TestAResultIsWithheldWhileItsChequeIsInDoubtAndWhenItBounces(t *testing.T) {
	t.Parallel()
	var faults facilitatortest.Faults
	s := servertest.Start(t, faults.Use)
	b := newShopper(t, s)
	var paths []string
	for range 2 {
		path, worker := b.postAndClaim("usdc:reward_amount", "60")
		b.ok(path, b.signedCheckout(b.ok(path))...)
		deliverResult(s, worker, `"bonjour"`)
		paths = append(paths, path)
	}
	faults.NextVerify(func(context.Context) (string, error) { return "", errors.New("the facilitator is down") })
	b.shows(paths[0], "bonjour", "withheld", "review time has stopped", "data-polls")
	b.ok(paths[0], b.formIn(b.reads(b.ok(paths[0]), "bonjour"), "AcceptGig")...)
	b.shows(paths[1], "bonjour", "your payment bounced", ">Bounced<", ">Failed<")
}

func TestAFreeBoardPostsAtOnceAndItsBuyerMayCancel(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, func(c *server.Config) { c.PostFee = "0" })
	b := newShopper(t, s)
	posted := b.reads(b.order("/post", "CreateGig", append([]string{"usdc:reward_amount", "0", "escrow", "true"}, aGig...)...).body, "Your gig is posted.")
	b.reads(b.ok("/gigs/"+gigOn(posted), b.formIn(posted, "CancelGig", "reason", "No longer needed.")...), "You cancelled the gig.", "No longer needed.")
}

func TestARulingsNoteReachesThePartiesAlone(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	b := newShopper(t, s)
	path, worker := b.postAndClaim()
	b.ok(path, b.signedCheckout(b.ok(path))...)
	deliverResult(s, worker, `"salut"`)
	b.reads(b.ok(path, b.formIn(b.ok(path), "DisputeGig", "reason", "Too informal.")...), "A reviewer will rule on it.")
	reviewer := open(t, s).signIn(s.SignIn(s.Reviewer, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_REVIEW))
	const queue = "/workspace/staff/disputes"
	reviewer.ok(queue, reviewer.formIn(reviewer.ok(queue), "RuleOnDispute", "decision", "void", "note", "It isn't a greeting for a letter.")...)
	b.shows(path, "AcceptGig", "greeting for a letter", "ruled for the buyer", "2 USDC stays yours")
	open(t, s).shows(path, "greeting for a letter", "ruled for the buyer")
	b.spent(10_000)
}

func TestABoardThatRequiresEscrowTakesRewardsAndOlderOfferingsFromABrowser(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	seller := s.Sell()
	s.Restart(func(c *server.Config) { c.Escrow = "required" })
	b := newShopper(t, s)
	b.postAndClaim()
	b.reads(b.ok(offeringPath(seller)), "--escrow")
	b.reads(b.ok(offeringPath(seller), b.signedCheckout(b.order(offeringPath(seller), "BuyOffering", "whole", "x").body)...), "went into escrow")
}
