package store

import (
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/quote"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// quoteRow is quote.Quote with its mapping.
type quoteRow struct {
	ID                                        string
	Revision                                  int64
	Wallet                                    string
	IdempotencyKey, Brief                     secret.Digest
	Offer, Report, RefundReason, RefundAnswer string
	RefundRequestedAt, ExpiresAt              time.Time `gorm:"serializer:millis"`
}

func (quoteRow) TableName() string { return "quotes" }

func (row *quoteRow) quote() *quote.Quote { return (*quote.Quote)(row) }

func firstQuote(query *gorm.DB) (*quote.Quote, error) {
	row, err := first[quoteRow](query)
	return row.quote(), err
}

// Quote gives a quote. Unless wallet is empty, it must be that wallet's.
func (v View) Quote(id, wallet string) (*quote.Quote, error) {
	q, err := firstQuote(v.rows().Where("id = ?", strings.ToLower(id)))
	if err == nil && (q == nil || wallet != "" && q.Wallet != wallet) {
		return nil, refusal.NotFound.Because("no quote has this id")
	}
	return q, err
}

// QuoteByKey gives the wallet's quote under an idempotency key, or nil.
func (v View) QuoteByKey(wallet string, key secret.Digest) (*quote.Quote, error) {
	return firstQuote(v.ofPayer(wallet).Where("wallet = ? AND idempotency_key = ?", wallet, key))
}

// QuotePayment gives the one payment of a quote that hasn't failed, or nil.
func (v View) QuotePayment(q *quote.Quote) (*journal.Entry, error) {
	return v.firstPayment(v.ofPayer(q.Wallet).Where("subject = ? AND purpose = 'quote' AND status NOT IN ('FAILED', 'PROOF')", q.ID))
}

// HeldQuotePayment gives the wallet's held payment for a brief, or nil.
func (v View) HeldQuotePayment(wallet string, brief secret.Digest) (*journal.Entry, error) {
	owed, err := v.Owed(wallet)
	for _, e := range owed {
		if e.Purpose == journal.Quote && e.Origin.Body == brief {
			return e, nil
		}
	}
	return nil, err
}

// RefundRequests lists the quotes with a request for a refund, newest first.
func (v View) RefundRequests(unanswered bool, page Page) ([]*quote.Quote, string, error) {
	query := v.db.Where("refund_requested_at > 0")
	if unanswered {
		query = query.Where("refund_answer = ''")
	}
	rows, next, err := paged[quoteRow](query, "quotes", "seq", page)
	return each(rows, (*quoteRow).quote), next, err
}

// SaveQuote writes a quote.
func (tx *Tx) SaveQuote(q *quote.Quote) error {
	return tx.save((*quoteRow)(q), &q.Revision, "id", "wallet", "idempotency_key", "brief", "offer", "report", "expires_at")
}
