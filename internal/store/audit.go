package store

import "time"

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
