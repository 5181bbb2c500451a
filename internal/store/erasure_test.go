package store

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/quote"
)

func TestALargeErasureGoesOnWhereItStopped(t *testing.T) {
	const ended, atWork = erasureLimit + 20, maxUnderWay + 5
	s := copies(t, ended+atWork, map[string]string{
		"buyer_wallet": "'w'", "buyer_address": "'192.0.2.1'", "due_at": "0", "state": fmt.Sprintf("CASE WHEN n <= %d THEN 'COMPLETED' ELSE 'CLOSED' END", atWork),
	})
	for _, want := range []int{erasureLimit, ended - erasureLimit, 0} {
		e := &Erasure{Wallet: "w"}
		if check(t, s.Erase(t.Context(), e)); len(e.Gigs) != want || e.More != (want == erasureLimit) || len(e.UnderWay) != maxUnderWay {
			t.Fatalf("%d gigs were erased and %d left, with more %v; want %d erased", len(e.Gigs), len(e.UnderWay), e.More, want)
		}
	}
	var addresses int
	if check(t, s.readers.Raw("SELECT count(*) FROM gigs WHERE buyer_address <> ''").Scan(&addresses).Error); addresses != atWork {
		t.Errorf("%d gigs have their buyer's network address, want %d", addresses, atWork)
	}
}

func TestAQuoteIsErasedOnceNothingWaitsOnIt(t *testing.T) {
	s := openStore(t)
	check(t, s.Update(t.Context(), func(tx *Tx) (err error) {
		for id, q := range map[string]*quote.Quote{
			"open":       {ExpiresAt: tx.Now.Add(time.Hour)},
			"unanswered": {RefundReason: "Mine."},
			"answered":   {RefundReason: "Mine.", RefundAnswer: "Sent back."},
		} {
			q.ID, q.IdempotencyKey, q.Wallet, q.Report = id, secret.Sum(id), "w", `{"unmatchedTerms":["mine"]}`
			err = errors.Join(err, tx.SaveQuote(q))
		}
		return err
	}))
	e := &Erasure{Wallet: "w"}
	check(t, s.Erase(t.Context(), e))
	q, err := s.View(t.Context()).Quote("answered", "w")
	if check(t, err); fmt.Sprintf("%v %v %s %s", e.HubItems, e.UnderWay, q.Report, q.RefundReason) != "[answered] [open unanswered] {} [removed]" {
		t.Errorf("the erasure is %+v, and the quote %+v", e, q)
	}
}
