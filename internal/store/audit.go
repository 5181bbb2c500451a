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

// Decisions lists the trail, newest first: all of it, or that of one subject.
func (v View) Decisions(subject string, page Page) ([]*Decision, string, error) {
	query := v.db
	if subject != "" {
		// An id is kept in one letter case, which differs by its kind.
		query = query.Where("subject IN ?", []string{subject, strings.ToLower(subject), strings.ToUpper(subject)})
	}
	return paged[Decision](query, "audit", "seq", page)
}
