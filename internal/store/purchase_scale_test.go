package store

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/offering"
)

// busyOffering makes a board with so many open gigs, and so many ended purchases
// of one offering by largeBuyer. Half of those had no message id, and all the same input.
func busyOffering(b *testing.B, size int) (*Store, *offering.Offering) {
	bought := func(then, otherwise string) string {
		return "CASE WHEN n % 2 = 0 THEN " + then + " ELSE " + otherwise + " END"
	}
	s := copies(b, 2*size, map[string]string{
		"purchase_offering": bought("'sold'", "''"), "allowed_workers": bought("'"+otherWorker+"'", "''"), "state": bought("'CLOSED'", "state"),
		"due_at": bought("0", "due_at"), "buyer_wallet": "'" + largeBuyer + "'", "buyer_address": "'here'",
		"request": "'" + string(purchaseOf("").Content()) + "'", "buyer_message_id": "CASE WHEN n % 4 = 0 THEN 'message' || n ELSE '' END",
	})
	o := &offering.Offering{ID: "sold", Seller: otherWorker, Name: "shout"}
	check(b, s.Update(b.Context(), func(tx *Tx) error {
		terms := offering.Terms{Title: "Shout", Description: "Turns a text into capitals.", WorkMinutes: 10, MaxOpen: 1000}
		return errors.Join(o.Publish(terms, 0, tx.Now), tx.SaveOffering(o))
	}))
	o.OnlineUntil = time.Now().Add(time.Hour)
	return s, o
}

func purchaseOf(messageID string) offering.Request {
	return offering.Request{Offering: "sold", Input: "1", Payer: largeBuyer, Address: "here", MessageID: messageID}
}

// BenchmarkPurchases does the store's part of a purchase, for a buyer and a seller with a long history.
func BenchmarkPurchases(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprintf("purchases=%d", size), func(b *testing.B) {
			s, o := busyOffering(b, size)
			run := func(name string, call func(View) error) {
				b.Run(name, func(b *testing.B) { loopOnCPU(b, func() { check(b, call(s.View(b.Context()))) }) })
			}
			seller := BoardFilter{Worker: &gig.Claimant{Sender: otherWorker, Queued: true, Offerings: []string{o.ID}, Proof: gig.WorkerProof{Wallet: otherWorker}}}
			for _, c := range []struct{ name, id string }{{"retry by id", "an id"}, {"retry by content", ""}} {
				run(c.name, func(view View) error {
					_, likely := view.LikelyPurchase(purchaseOf(c.id))
					_, earlier := view.EarlierPurchase(purchaseOf(c.id))
					return errors.Join(likely, earlier)
				})
			}
			run("load", func(view View) error {
				_, err := view.Load(o, largeBuyer, gig.Chain)
				return err
			})
			run("seller waits", func(view View) error {
				_, err := view.NextOpen(seller)
				return err
			})
			run("buy and claim", func(view View) error {
				err := s.Update(b.Context(), func(tx *Tx) error {
					g := o.Draft(uuid.Must(uuid.NewV7()).String(), purchaseOf(uuid.NewString()), false, tx.Now)
					return errors.Join(g.Fire(gig.Purchased, tx.Now), tx.SaveGig(g))
				})
				seq, found := view.NextOpen(seller)
				return errors.Join(err, found, s.Update(b.Context(), func(tx *Tx) error {
					g, err := tx.OpenFrom(seq, seller)
					if g == nil {
						return errors.Join(errors.New("the purchase wasn't found"), err)
					}
					_, err = g.Claim(gig.Request{Sender: otherWorker, Proof: seller.Worker.Proof, Queued: true, Offerings: []string{o.ID}}, time.Hour, tx.Now)
					return errors.Join(err, tx.SaveGig(g))
				}))
			})
		})
	}
}
