package store

import (
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
)

// saveEffects writes what a gig's transitions mean for its cheque, its result
// and its parties' records.
func (tx *Tx) saveEffects(g *gig.Gig, ended bool) error {
	effects := g.Effects
	g.Effects = gig.Effects{}
	if err := tx.changeCheque(effects.VoidCheque, (*journal.Entry).Void); err != nil {
		return err
	}
	if err := tx.changeCheque(effects.CashCheque, (*journal.Entry).Owe); err != nil {
		return err
	}
	if err := tx.saveContent(g, effects.Content, ended); err != nil {
		return err
	}
	if err := tx.saveAttachments(g, effects, ended); err != nil {
		return err
	}
	if err := tx.dropText(g, effects); err != nil {
		return err
	}
	if effects.Took != nil {
		if err := tx.noteDelivery(g.Purchase.Offering, *effects.Took); err != nil {
			return err
		}
	}
	var err error
	if effects.DropResult {
		err = tx.write("DELETE FROM results WHERE gig_id = ?", g.ID)
	} else if ended && g.ResultDigest != "" {
		err = tx.write("UPDATE results SET ended_at = ? WHERE gig_id = ?", g.UpdatedAt.UnixMilli(), g.ID)
	}
	for i := 0; err == nil && i < len(effects.Marks); i++ {
		m := effects.Marks[i]
		err = tx.write("INSERT INTO marks (wallet, role, kind, counterparty, gig_id, ledger) VALUES (?, ?, ?, ?, ?, ?)",
			m.Wallet, string(m.Role), string(m.Kind), m.Counterparty, g.ID, string(g.Ledger))
	}
	for i := 0; err == nil && i < len(effects.Barred); i++ {
		err = tx.write("INSERT INTO barred_wallets (wallet, ledger) VALUES (?, ?) ON CONFLICT DO NOTHING", effects.Barred[i], string(g.Ledger))
	}
	return err
}

func (tx *Tx) changeCheque(id string, change func(*journal.Entry, time.Time)) error {
	if id == "" {
		return nil
	}
	e, err := tx.Payment(id)
	if err != nil {
		return err
	}
	change(e, tx.Now)
	return tx.SavePayment(e)
}
