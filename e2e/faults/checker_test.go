package faults

import (
	"fmt"
	"slices"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// history is what each party to a run saw. A request is named by its
// message_id, which is also the title of its gig.
type history struct {
	// ledger is the truth about money, by nonce.
	ledger map[string]transfer
	// signedFor gives the request that each nonce was sent with.
	signedFor map[string]string
	receipts  []receipt
	// cheques gives the gig that each reward's nonce was signed for, and deals are by gig.
	cheques map[string]string
	deals   map[string]deal
	// signedToBuy gives the wish that each price's nonce was signed for, and purchases are by gig.
	signedToBuy map[string]string
	wishes      map[string]wish
	purchases   map[string]purchase
	seller      string
	// readings are all the times that a party read a delivery.
	readings []reading
	// held has the payments that the operator saw held, and received the ids of the webhooks that reached its receiver.
	held, received map[string]bool
	// webhooks are the board's, after the last kill.
	webhooks []*pb.Webhook
	// seen gives when anyone was first shown each gig.
	seen map[string]time.Time
	// The board's gigs by id and its journal by nonce, after the last kill.
	gigs    map[string]*pb.Gig
	journal map[string]*pb.Payment
}

// receipt is an acknowledged gig.
type receipt struct{ request, gig, transaction string }

// The rules, by the names that their breaches are reported under.
const (
	settledOnce   = "no request is settled twice"
	submittedOnce = "no authorization is submitted twice"
	accountedFor  = "every settlement is one gig or one credit"
	nothingLost   = "no acknowledged gig is lost"
	nothingUnpaid = "no unpaid gig is visible"
	rewardedOnce  = "no reward is paid twice"
	rightWorker   = "no earlier worker is paid"
	onlyAccepted  = "no reward is paid without acceptance"
	rewardKept    = "no accepted reward is lost"
	boughtOnce    = "no purchase is paid twice"
	paidForResult = "no purchase is paid without a result"
	shownIfPaid   = "no result is shown without payment"
	deliveryWhole = "a delivery is read as it was sent"
	holdAnnounced = "every hold is announced"
)

type reporter func(format string, args ...any)

var rules = map[string]func(*history, reporter){
	settledOnce:   (*history).checkRequests,
	submittedOnce: (*history).checkSubmissions,
	accountedFor:  (*history).checkSettlements,
	nothingLost:   (*history).checkReceipts,
	nothingUnpaid: (*history).checkSightings,
	rewardedOnce:  (*history).checkPayouts,
	rightWorker:   (*history).checkPayees,
	onlyAccepted:  (*history).checkAcceptances,
	rewardKept:    (*history).checkAcceptedRewards,
	boughtOnce:    (*history).checkWishes,
	paidForResult: (*history).checkDeliveries,
	shownIfPaid:   (*history).checkShownResults,
	deliveryWhole: (*history).checkReadings,
	holdAnnounced: (*history).checkWebhooks,
}

// check gives the breaches of each rule that was broken.
func (h *history) check() map[string][]string {
	breaches := map[string][]string{}
	for name, rule := range rules {
		rule(h, func(format string, args ...any) {
			breaches[name] = append(breaches[name], fmt.Sprintf(format, args...))
		})
	}
	return breaches
}

// bought gives the gig that the journal says a transfer paid for, or nil.
func (h *history) bought(t transfer) *pb.Gig { return h.gigs[h.journal[t.nonce].GetSubject()] }

// settlementsBy groups the fees that moved money, in the order of their submission.
func (h *history) settlementsBy(key func(transfer) string) map[string][]transfer {
	groups := map[string][]transfer{}
	for _, t := range h.ledger {
		if t.paid() && !h.isCheque(t.nonce) {
			groups[key(t)] = append(groups[key(t)], t)
		}
	}
	for _, group := range groups {
		slices.SortFunc(group, func(a, b transfer) int { return a.submitted[0].Compare(b.submitted[0]) })
	}
	return groups
}

func (h *history) settlementsByGig() map[string][]transfer {
	return h.settlementsBy(func(t transfer) string { return h.journal[t.nonce].GetSubject() })
}

// checkRequests lets a request be charged anew in one case only: its earlier
// fee had by then, as a credit, bought the gig of another request.
func (h *history) checkRequests(report reporter) {
	for request, fees := range h.settlementsBy(func(t transfer) string { return h.signedFor[t.nonce] }) {
		for i, later := range fees[1:] {
			g := h.bought(fees[i])
			if g == nil || g.GetTitle() == request || g.GetCreatedAt().AsTime().After(later.submitted[0]) {
				report("request %s was paid by %s and by %s", request, fees[i].nonce, later.nonce)
			}
		}
	}
	posted := map[string]string{}
	for id, g := range h.gigs {
		if other, ok := posted[g.GetTitle()]; ok {
			report("request %s has the gigs %s and %s", g.GetTitle(), other, id)
		}
		posted[g.GetTitle()] = id
	}
}

func (h *history) checkSubmissions(report reporter) {
	for nonce, t := range h.ledger {
		// A cheque is tried again after a refusal. A fee never is.
		if len(t.submitted) > 1 && (!h.isCheque(nonce) || len(t.submitted) > 1+t.refusals) {
			report("%s was submitted %d times", nonce, len(t.submitted))
		}
	}
}

func (h *history) checkSettlements(report reporter) {
	for nonce, t := range h.ledger {
		p, g := h.journal[nonce], h.bought(t)
		credit := p.GetCredit() == pb.CreditStatus_CREDIT_STATUS_AVAILABLE
		switch {
		case !t.paid(), h.isCheque(nonce):
		case p.GetStatus() != pb.PaymentStatus_PAYMENT_STATUS_SETTLED:
			report("%s moved money, and the journal has it as %s", nonce, p.GetStatus())
		case g == nil && !credit:
			report("%s bought nothing", nonce)
		case g != nil && credit:
			report("%s is both gig %s and a credit", nonce, g.GetGigId())
		case p.GetPayer() != t.payer, g != nil && g.GetBuyerPubkey() != t.payer:
			report("%s went to the good of another wallet", nonce)
		}
	}
	for id, fees := range h.settlementsByGig() {
		if h.gigs[id] != nil && len(fees) > 1 {
			report("gig %s took %d settlements", id, len(fees))
		}
	}
	for nonce, p := range h.journal {
		if p.GetStatus() == pb.PaymentStatus_PAYMENT_STATUS_SETTLED && !h.ledger[nonce].paid() {
			report("%s is journalled as settled, and moved no money", nonce)
		}
	}
}

func (h *history) checkReceipts(report reporter) {
	fees := h.settlementsByGig()
	for _, r := range h.receipts {
		switch {
		case h.gigs[r.gig].GetTitle() != r.request:
			report("gig %s of request %s is not on the board", r.gig, r.request)
		case !slices.ContainsFunc(fees[r.gig], func(t transfer) bool { return transactionOf(t.nonce) == r.transaction }):
			report("the receipt of gig %s names %q, which did not pay for it", r.gig, r.transaction)
		}
	}
}

func (h *history) checkSightings(report reporter) {
	fees := h.settlementsByGig()
	for id, at := range h.seen {
		switch {
		case len(fees[id]) == 0:
			report("gig %s was shown and never paid for", id)
		case at.Before(fees[id][0].mined):
			report("gig %s was shown %s before it was paid for", id, fees[id][0].mined.Sub(at))
		}
	}
}
