package faults

import (
	"slices"
	"time"
)

// wish is what a buyer did to get one input served. It is named by that input.
type wish struct {
	// identified is set if its requests had a message_id.
	identified bool
	// unheard counts its signed requests whose reply it never read.
	unheard int
}

// purchase is what the parties saw of one gig that was bought.
type purchase struct {
	created time.Time
	// delivered is when the seller first sent its result, if it did.
	delivered time.Time
	// sent is that result, and file the id of the file that went with it.
	sent, file string
	// shown is when the buyer first saw a result, and result the one that it could read after the last kill.
	shown  time.Time
	result string
}

// resultFor is what the seller delivers. Both are JSON.
func resultFor(input string) string { return "[" + input + "]" }

// prices gives the purchases' transfers that keep holds for, in the order of their submission.
func (h *history) prices(keep func(transfer) bool) (found []transfer) {
	for nonce := range h.signedToBuy {
		if t := h.ledger[nonce]; keep(t) {
			found = append(found, t)
		}
	}
	slices.SortFunc(found, func(a, b transfer) int { return a.submitted[0].Compare(b.submitted[0]) })
	return found
}

func (h *history) gigOf(t transfer) string { return h.journal[t.nonce].GetSubject() }

// checkWishes lets a wish be charged anew in one case only: it has no id, and
// the board may have sent the earlier result in a reply that was lost.
func (h *history) checkWishes(report reporter) {
	paid := map[string][]transfer{}
	// A price that was submitted counts, whether or not it happened to move money.
	for _, t := range h.prices(transfer.arrived) {
		name := h.signedToBuy[t.nonce]
		w, earlier := h.wishes[name], paid[name]
		if paid[name] = append(earlier, t); len(earlier) == 0 {
			continue
		}
		// The board's times are cut to the millisecond.
		switch last, made := earlier[len(earlier)-1], h.purchases[h.gigOf(t)].created.Add(time.Millisecond); {
		case w.identified:
			report("%s was charged twice under one message_id", name)
		case !last.paid() || made.Before(last.mined):
			report("%s was bought again while its purchase was under way", name)
		case len(earlier) > w.unheard:
			report("%s was bought again, though no reply was lost", name)
		}
	}
}

func (h *history) checkDeliveries(report reporter) {
	for _, t := range h.prices(transfer.arrived) {
		switch p := h.purchases[h.gigOf(t)]; {
		case p.delivered.IsZero() || t.submitted[0].Before(p.delivered):
			report("%s was submitted before any delivery", t.nonce)
		case t.paid() && p.result != resultFor(h.signedToBuy[t.nonce]):
			report("%s was paid, and its buyer can read %q", t.nonce, p.result)
		}
	}
}

func (h *history) checkShownResults(report reporter) {
	paid := map[string]transfer{}
	for _, t := range h.prices(transfer.paid) {
		paid[h.gigOf(t)] = t
	}
	for gig, p := range h.purchases {
		switch t := paid[gig]; {
		case p.shown.IsZero():
		case !t.paid():
			report("the result of gig %s was shown and never paid for", gig)
		case p.shown.Before(t.mined):
			report("the result of gig %s was shown %s before it was paid for", gig, t.mined.Sub(p.shown))
		case t.amount != price || t.payTo != h.seller:
			report("the result of gig %s was shown for %s to %s", gig, t.amount, t.payTo)
		}
	}
}
