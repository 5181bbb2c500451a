package store

import (
	"strings"
	"time"
)

// Decision is one line of the audit trail: something that staff did.
type Decision struct {
	Wallet string
	// Action names what was done, such as "revoke_gig"; Subject is the id of
	// what it was done to.
	Action, Subject string
	// Decision is the choice that was made, where the action has one.
	Decision, Note string
	At             time.Time `gorm:"serializer:millis"`
}

// TableName tells gorm the table.
func (Decision) TableName() string { return "audit" }

// Audit adds a decision, made now, to the trail.
func (tx *Tx) Audit(d Decision) error {
	d.At = tx.Now
	return failed(tx.db.Create(&d).Error)
}

// AuditFilter selects the decisions that match all of its fields that are set. Wallet is in EIP-55 form.
type AuditFilter struct{ Subject, Wallet, Action string }

// Decisions lists the trail, newest first.
func (v View) Decisions(f AuditFilter, page Page) ([]*Decision, string, error) {
	query := v.db
	if f.Subject != "" {
		// An id is kept in one letter case, which differs by its kind.
		query = query.Where("subject IN ?", []string{f.Subject, strings.ToLower(f.Subject), strings.ToUpper(f.Subject)})
	}
	if f.Wallet != "" {
		query = query.Where("wallet = ?", f.Wallet)
	}
	if f.Action != "" {
		query = query.Where("action = ?", strings.ToLower(f.Action))
	}
	return paged[Decision](query, "audit", "seq", page)
}

// AuditExport notes that a wallet has begun to export its data. The trail is never pruned, so a quota bounds these.
func (tx *Tx) AuditExport(wallet string) error {
	tx.charge(exports, tx.address, 1)
	return tx.Audit(Decision{Wallet: wallet, Action: "export_account", Subject: wallet, Note: "The wallet asked for its own data."})
}
