package store

import (
	"context"
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/hubwork"
	"github.com/automata-board/automata/internal/domain/removal"
)

var always = where("TRUE")

// kinds lists all that is kept of a wallet and can be erased. A table that gains users' text needs a line here.
func (e *Erasure) kinds(now time.Time) []erasable {
	return slices.Concat(e.marketKinds(now), e.hubKinds(now), e.traceKinds())
}

// marketKinds begins with the offerings, so that nothing more is bought meanwhile.
func (e *Erasure) marketKinds(now time.Time) []erasable {
	const (
		readable = "(state = 'CLOSED' AND reward <> 'BOUNCED' AND result_digest <> '' AND removal = '' AND updated_at > ?)"
		// The file is the input of a gig that goes on, or is part of a result that is still kept.
		needing = "FROM attachments WHERE file_id = files.id AND (ended_at = 0 OR delivery > 0)"
	)
	w, since := e.Wallet, now.Add(-e.ResultsKept).UnixMilli()
	asBuyer := func(left condition) erasable {
		return erasable{
			table: "gigs", left: left.and("NOT buyer_erased"), erased: &e.Gigs, erase: e.eraseParty(gig.Buyer),
			ready: where("(state = 'DISCOVERABLE' OR "+hasEnded+" AND NOT (cheque_signer NOT IN ('', buyer_wallet) AND "+readable+"))", since),
		}
	}
	return []erasable{
		{table: "offerings", left: where("seller = ? AND removal = ''", w), ready: always, erased: &e.Offerings, erase: eraseOffering},
		asBuyer(where("public AND buyer_wallet <> '' AND buyer_wallet = ?", w)),
		asBuyer(where("NOT public AND state IN ('EXPIRED', 'FAILED') AND buyer_wallet = ?", w)),
		asBuyer(where("id IN (SELECT subject FROM payments WHERE due_at > 0 AND payer = ?) AND state = 'POSTED'", w)),
		{
			table: "gigs", left: where("worker_wallet <> '' AND worker_wallet = ? AND NOT worker_erased", w),
			ready: where(hasEnded+" AND NOT "+readable, since), erased: &e.Gigs, erase: e.eraseParty(gig.Worker),
		},
		{
			table: "gigs", left: where(titledPurchases+" AND purchase_offering IN (SELECT id FROM offerings WHERE seller = ?)", w),
			ready: where(hasEnded), erased: &e.Gigs, erase: eraseOfferingText,
		},
		{
			table: "files", left: where("owner = ? AND whole", w), ready: where("NOT EXISTS (SELECT 1 " + needing + ")"),
			waitsFor: "(SELECT min(gig_id) " + needing + ")", erased: &e.Files, erase: eraseFile,
		},
	}
}

func (e *Erasure) hubKinds(now time.Time) []erasable {
	const payment = "EXISTS (SELECT 1 FROM payments WHERE subject = quotes.id AND status NOT IN ('FAILED', 'PROOF') AND status "
	w, ended := e.Wallet, where("status IN ?", hubwork.Final)
	return []erasable{
		{table: "agents", left: where("owner = ? AND capabilities <> '[]'", w), ready: always, erased: &e.HubItems, erase: eraseAgent},
		{table: "work_requests", left: where("requester = ? AND NOT requester_erased", w), ready: ended, erased: &e.HubItems, erase: e.eraseWork},
		{table: "work_requests", left: where("provider = ? AND NOT provider_erased", w), ready: ended, erased: &e.HubItems, erase: e.eraseWork},
		{
			table: "reports", left: where("reporter = ?", w), ready: where("resolved_at > 0"), erased: &e.HubItems,
			erase: byStatement("UPDATE reports SET reporter = '', reason = '" + removal.Placeholder + "' WHERE id = ?"),
		},
		{
			// A quote's report has words of its brief. It waits while it can be paid for, is being paid for, or is complained about.
			table: "quotes", left: where("wallet = ? AND (report <> '{}' OR refund_reason NOT IN ('', ?))", w, removal.Placeholder),
			ready:  where("(refund_reason = '' OR refund_answer <> '') AND ("+payment+"= 'SETTLED') OR expires_at <= ? AND NOT "+payment+"<> 'SETTLED'))", now.UnixMilli()),
			erased: &e.HubItems,
			erase:  byStatement("UPDATE quotes SET report = '{}', refund_reason = CASE refund_reason WHEN '' THEN '' ELSE '" + removal.Placeholder + "' END WHERE id = ?"),
		},
	}
}

// traceKinds are what the wallet's calls have left beside its things.
func (e *Erasure) traceKinds() []erasable {
	w := e.Wallet
	return []erasable{
		{table: "tokens", left: where("wallet = ? AND label <> ''", w), ready: always, erase: byStatement("UPDATE tokens SET label = '' WHERE id = ?")},
		{
			table: "payments", left: where("payer = ? AND origin_address <> ''", w), ready: where("due_at = 0"),
			erase: byStatement("UPDATE payments SET origin_address = '' WHERE id = ?"),
		},
		{
			table: "orders", left: where("wallet = ? AND wallet <> ''", w), ready: where("length(gig_id) = 0"),
			erase: byStatement("DELETE FROM orders WHERE id = ? AND length(gig_id) = 0"),
		},
		{
			table: "orders", left: where("wallet = ? AND wallet <> '' AND context_id <> gig_id", w),
			ready: where("EXISTS (SELECT 1 FROM gigs WHERE gigs.id = gig_id AND public AND " + hasEnded + ")"),
			erase: byStatement("UPDATE orders SET task = '', context_id = gig_id WHERE id = ?"),
		},
	}
}

// byStatement erases with a statement that takes the row's id.
func byStatement(sql string) func(*Tx, string) (bool, error) {
	return func(tx *Tx, id string) (bool, error) { return true, tx.run(where(sql, id)) }
}

func (e *Erasure) eraseParty(role gig.Role) func(*Tx, string) (bool, error) {
	return func(tx *Tx, id string) (bool, error) {
		g, err := tx.AnyGig(id)
		if g == nil {
			return false, err
		}
		if done, err := g.Erase(role, e.ResultsKept, tx.Now); !done || err != nil {
			return false, err
		}
		var files []string
		if g.MayHaveFiles() {
			err = tx.db.Raw("SELECT file_id FROM attachments JOIN files ON id = file_id WHERE gig_id = ? AND uses = 1 AND (delivery > 0 OR ?)",
				id, g.Effects.DropText).Scan(&files).Error
		}
		if err != nil {
			return false, failed(err)
		}
		tx.After(func(context.Context) { e.Files = distinct(append(e.Files, files...)) })
		return true, tx.SaveGig(g)
	}
}

func eraseOffering(tx *Tx, id string) (bool, error) {
	o, err := tx.Offering(id)
	if err != nil || !o.Remove(removal.Erased, tx.Now) {
		return false, err
	}
	return true, tx.SaveOffering(o)
}

func eraseOfferingText(tx *Tx, id string) (bool, error) {
	g, err := tx.AnyGig(id)
	if g == nil {
		return false, err
	}
	g.DropOfferingText()
	return true, tx.SaveGig(g)
}

func eraseFile(tx *Tx, id string) (bool, error) {
	if f, err := tx.HeldFile(id); f == nil {
		return false, err
	}
	var needed bool
	err := tx.db.Raw("SELECT count(*) > 0 FROM attachments WHERE file_id = ? AND (ended_at = 0 OR delivery > 0)", id).Scan(&needed).Error
	if err != nil || needed {
		return false, failed(err)
	}
	return true, tx.DropFile(id)
}

func eraseAgent(tx *Tx, id string) (bool, error) {
	a, err := tx.Agent(id)
	if err != nil {
		return false, err
	}
	a.Erase(tx.Now)
	if err := tx.SaveAgent(a); err != nil {
		return false, err
	}
	return true, tx.purgeIndex(agentIndex)
}

// eraseWork makes no revision, since a revision is a step of the work's history.
func (e *Erasure) eraseWork(tx *Tx, id string) (bool, error) {
	w, err := tx.Work(id)
	if err != nil {
		return false, err
	}
	w.Erase(e.Wallet)
	if err := written(tx.db.Model((*workRow)(w)).Select("*").Updates((*workRow)(w))); err != nil {
		return false, err
	}
	return true, tx.run(where(
		"UPDATE work_requests SET requester_erased = (requester_erased OR requester = ?), provider_erased = (provider_erased OR provider = ?) WHERE id = ?",
		e.Wallet, e.Wallet, id))
}
