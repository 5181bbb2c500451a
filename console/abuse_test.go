package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestAStrangersReportsLeadStaffToWhatFits(t *testing.T) {
	s, people := startHubPeople(t)
	stranger, buyer, seller := open(t, s), s.PostAs(party.New()), s.Sell()
	for _, path := range []string{"/gigs/" + buyer.Gig, "/agents/scout", "/workspace/meatsuit/walk", offeringPath(seller)} {
		stranger.isRefused(http.StatusBadRequest, "Correct what is marked", path, stranger.formIn(stranger.ok(path), "CreateReport"))
		stranger.reads(stranger.press(path, "CreateReport", "reason", markup), "Your report waits")
	}
	const queue = "/workspace/staff/reports"
	body := people.operator.ok(queue)
	people.operator.reads(body, markup, "/workspace/staff/takedown?kind=gig&id="+buyer.Gig, "takedown?kind=offering",
		"/workspace/staff/bans?address="+seller.Address, "/agents/scout#SuspendAgent-scout-note", "#WithdrawMission-", "your own case")
	if strings.Contains(body, "<x-evil") || strings.Contains(people.reviewer.ok(queue), "Ban its owner") {
		t.Errorf("a reason became markup, or a reviewer is offered a ban: %s", body)
	}
	people.reviewer.reads(people.reviewer.press(queue, "ResolveReport", "decision", "dismiss", "reason", "It is fine."), "The report is dismissed.")
	people.operator.reads(people.operator.ok(queue+"?status=dismissed"), "It is fine.")
}

func TestABannedBrowserIsToldWhyAndLedToItsData(t *testing.T) {
	t.Parallel()
	s, p := servertest.Start(t), party.New()
	operator, _ := staffOf(t, s)
	user := open(t, s).signIn(s.SignIn(p.Key, own...))
	const bans, reason = "/workspace/staff/bans", "Sends SPAM_MAIL."
	operator.reads(operator.ok(bans+"?address="+p.Address), `value="`+p.Address)
	operator.reads(operator.press(bans, "BanWallet", "address", strings.ToLower(p.Address), "reason", reason), p.Address+" is banned.")

	user.isRefused(http.StatusForbidden, reason, "/workspace", nil)
	asked := user.ok("/signin", "do", "SignInChallenge", "wallet", p.Address)
	user.visit("/signin", "same-origin", user.signed(asked, "SignIn", p.Key)...)
	user.isRefused(http.StatusForbidden, "export or erase its data", "/workspace/hub/register", nil)
	user.ok("/workspace/purchases")
	user.ok("/workspace/sales")

	operator.reads(operator.press(bans, "UnbanWallet", "reason", "A mistake."), "no longer banned")
	operator.reads(operator.ok("/workspace/staff/audit"), "Wallet banned", "Ban lifted")
	user.ok("/workspace/hub/register")
}
