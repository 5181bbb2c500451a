package store

import (
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
)

// paymentRow is journal.Entry with its mapping. Read and write it through paymentColumns.
type paymentRow struct {
	ID          string
	Revision    int64
	Purpose     journal.Purpose
	Subject     string
	Status      journal.Status
	Credit      journal.Credit
	Simulated   bool
	Transfer    journal.Transfer `gorm:"embedded"`
	ValidBefore time.Time
	Origin      journal.Origin `gorm:"embedded;embeddedPrefix:origin_"`
	Transaction string         `gorm:"column:transaction_hash"`
	Reason      string
	DecidedBy   string
	Note        string
	Sealed      []byte
	KeyID       string
	Submissions int32
	SubmittedAt time.Time
	Escrow      journal.Escrow `gorm:"embedded;embeddedPrefix:escrow_"`
	CreatedAt   time.Time
	UpdatedAt   time.Time
	DueAt       time.Time
}

func (paymentRow) TableName() string { return "payments" }

func (row *paymentRow) entry() *journal.Entry { return (*journal.Entry)(row) }

func (v View) firstPayment(query *gorm.DB) (*journal.Entry, error) {
	row, err := paymentColumns().first(query)
	return remember(v.tx, row).entry(), err
}

func (v View) allPayments(query *gorm.DB) ([]*journal.Entry, error) {
	rows, err := paymentColumns().all(query)
	return each(rows, func(row *paymentRow) *journal.Entry { return remember(v.tx, row).entry() }), err
}

// Payment gives an entry of the journal.
func (v View) Payment(id string) (*journal.Entry, error) {
	e, err := v.firstPayment(v.rows().Where("id = ?", id))
	if err == nil && e == nil {
		return nil, refusal.NotFound.Because("no payment has this id")
	}
	return e, err
}

// ofPayer serializes the decisions about one wallet's payments.
func (v View) ofPayer(payer string) *gorm.DB { return v.lockKey("payer", payer) }

// These conditions are spelt as the indexes that serve them are.
const (
	byAuthorization = "payer = ? AND nonce = ? AND network = ? AND asset = ?"
	unfailedFee     = "purpose = 'fee' AND (status = 'PENDING' OR status = 'HELD' OR status = 'SETTLED') AND payer = ? AND "
	feeByMessage    = unfailedFee + "origin_message_id = ?"
	feeByIdentifier = unfailedFee + "origin_identifier <> '' AND origin_identifier = ?"
	owedByPayer     = "(status = 'HELD' OR credit = 'AVAILABLE') AND payer = ?"
)

// Unprecedented reports whether Spent, FeeFor and Owed would all find nothing, as they do for most fees.
func (v View) Unprecedented(t journal.Transfer, request journal.Origin) (none bool, err error) {
	const lacks = "NOT EXISTS (SELECT 1 FROM payments WHERE "
	if err := v.ofPayer(t.Payer).Error; err != nil {
		return false, failed(err)
	}
	err = v.read(where("SELECT "+lacks+byAuthorization+") AND "+lacks+feeByMessage+") AND "+lacks+feeByIdentifier+") AND "+lacks+owedByPayer+")",
		t.Payer, t.Nonce, t.Network, t.Asset, t.Payer, string(request.MessageID), t.Payer, string(request.Identifier), t.Payer), &none)
	return none, err
}

// IsSpent reports whether an entry has used an authorization.
func (v View) IsSpent(t journal.Transfer) (spent bool, err error) {
	err = v.read(where("SELECT TRUE FROM payments WHERE "+byAuthorization, t.Payer, t.Nonce, t.Network, t.Asset), &spent)
	return spent, err
}

// Spent gives the entry that has used an authorization, or nil.
func (v View) Spent(t journal.Transfer) (*journal.Entry, error) {
	return v.firstPayment(v.ofPayer(t.Payer).Where(byAuthorization, t.Payer, t.Nonce, t.Network, t.Asset))
}

// FeeFor gives the payer's fee for a request, unless it failed, or nil.
func (v View) FeeFor(payer string, request journal.Origin) (*journal.Entry, error) {
	e, err := v.firstPayment(v.ofPayer(payer).Where(feeByMessage, payer, request.MessageID))
	if e != nil || err != nil || request.Identifier == "" {
		return e, err
	}
	return v.firstPayment(v.rows().Where(feeByIdentifier, payer, request.Identifier))
}

// Owed gives a payer's held payments and unused credits, oldest first.
func (v View) Owed(payer string) ([]*journal.Entry, error) {
	return v.allPayments(v.ofPayer(payer).Where(owedByPayer, payer).Order("seq"))
}

// SettledFor gives the payments that were made for a gig.
func (v View) SettledFor(subject string) ([]*journal.Entry, error) {
	return v.allPayments(v.rows().Where("subject = ? AND status NOT IN ('FAILED', 'PROOF') AND status = 'SETTLED'", subject))
}

// SettledBy gives a payment that a transaction settled, or nil.
func (v View) SettledBy(transaction string) (*journal.Entry, error) {
	return v.firstPayment(v.lockKey("transaction", transaction).Where("transaction_hash <> '' AND transaction_hash = ? AND status = 'SETTLED'", transaction))
}

// DuePayments gives the open entries that are to be looked into by a time.
func (v View) DuePayments(by time.Time) ([]*journal.Entry, error) {
	return v.allPayments(v.rows().Where("due_at > 0 AND due_at <= ?", by.UnixMilli()).Order("due_at"))
}

// PaymentFilter narrows the journal. Its zero value lets everything through.
type PaymentFilter struct {
	Status journal.Status
	Payer  string
	Escrow reward.EscrowState
	// AtRisk lets only the escrows through that are stuck or near their deadline.
	AtRisk bool
}

// Payments lists the journal, newest first.
func (v View) Payments(filter PaymentFilter, page Page) ([]*journal.Entry, string, error) {
	query := v.db
	if filter.Status != "" {
		query = query.Where("status = ?", filter.Status)
	}
	if filter.Payer != "" {
		query = query.Where("payer = ?", filter.Payer)
	}
	if filter.Escrow != "" {
		query = query.Where("escrow_state <> '' AND escrow_state = ?", filter.Escrow)
	}
	if filter.AtRisk {
		stuck, near := v.escrowsAtRisk()
		query = query.Where("seq IN (SELECT seq FROM payments WHERE "+stuck.sql+" UNION SELECT seq FROM payments WHERE "+near.sql+")", slices.Concat(stuck.args, near.args)...)
	}
	rows, next, err := paymentColumns().page(query, page)
	return each(rows, (*paymentRow).entry), next, err
}

// escrowsAtRisk gives the conditions for Entry.Stuck and Entry.NearDeadline.
func (v View) escrowsAtRisk() (stuck, nearDeadline condition) {
	return where("due_at > 0 AND escrow_since > 0 AND escrow_since <= ?", v.Now.Add(-journal.StuckAfter).UnixMilli()),
		where("escrow_state <> '' AND escrow_state IN ('FUNDED', 'CAPTURING') AND escrow_deadline <= ?", v.Now.Add(journal.DeadlineWarning).UnixMilli())
}

// SavePayment writes an entry.
func (tx *Tx) SavePayment(e *journal.Entry) error {
	return paymentColumns().save(tx, (*paymentRow)(e), e.ID, &e.Revision)
}
