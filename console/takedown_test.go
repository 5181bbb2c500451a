package console_test

import (
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestAnOperatorTakesThingsDownAndErasesFromTheirPages(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	operator, reviewer := staffOf(t, s)
	buyer, shop := s.PostAs(party.New()), s.Sell()
	const takedown, erasure = "/workspace/staff/takedown?kind=", "/workspace/staff/erasure"
	for kind, c := range map[string]struct{ id, page, title string }{
		"Gig":      {buyer.Gig, "/gigs/" + buyer.Gig, "Add two numbers"},
		"Offering": {shop.Offering.GetOfferingId(), "/offerings/" + shop.Offering.GetOfferingId(), "Shout"},
		"File":     {id: s.Upload(s.WithToken(shop.Party), "a.txt", "1")},
	} {
		path := takedown + strings.ToLower(kind) + "&id=" + c.id
		if c.page != "" {
			operator.shows(c.page, "is gone for good", c.title, strings.ReplaceAll(path, "&", "&amp;"))
		}
		if body := operator.ok(path, operator.formIn(operator.ok(path), "TakeDown"+kind, "reason", "Spam.")...); !strings.Contains(body, "is taken down.") {
			t.Errorf("the answer is %s", body)
		}
		if c.page != "" {
			reviewer.shows(c.page, c.title, "An operator took this down")
		}
	}
	operator.shows(takedown+"gig&id=none", "Buyer", "No gig that you can see")
	operator.shows("/workspace/staff/audit", "take_down_gig<", "Gig taken down", "Spam.")

	atWork := s.PostAs(party.New())
	s.ClaimAs(party.New(), atWork.Gig)
	if body := operator.ok(erasure, operator.formIn(operator.ok(erasure), "EraseWallet", "address", atWork.Address, "reason", "Asked.")...); !strings.Contains(body, atWork.Gig) {
		t.Errorf("the answer lacks the gig that was left: %s", body)
	}
	if p := reviewer.visit(erasure, "none"); strings.Contains(p.body, "EraseWallet") {
		t.Errorf("a reviewer gets %s", p.body)
	}
}
