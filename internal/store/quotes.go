package store

import (
	"strings"
	"time"

	"github.com/automata-board/automata/internal/journal"
	"github.com/automata-board/automata/internal/refusal"
	"github.com/automata-board/automata/internal/secret"
)

// Quote is an offer of one report to one wallet.
type Quote struct {
	ID       string
	Revision int64
	Wallet   string
	// The brief is kept only as its digest.
	IdempotencyKey, Brief secret.Digest
	// Offer and Report are JSON, fixed when the quote is made.
	Offer, Report              string
	RefundReason, RefundAnswer string
	RefundRequestedAt          time.Time `gorm:"serializer:millis"`
	ExpiresAt                  time.Time `gorm:"serializer:millis"`
}

// Quote gives a quote. Unless wallet is empty, it must be that wallet's.
func (v View) Quote(id, wallet string) (*Quote, error) {
	q, err := first[Quote](v.rows().Where("id = ?", strings.ToLower(id)))
	if err == nil && (q == nil || wallet != "" && q.Wallet != wallet) {
		return nil, refusal.NotFound.Because("no quote has this id")
	}
	return q, err
}

// QuoteByKey gives the wallet's quote under an idempotency key, or nil.
func (v View) QuoteByKey(wallet string, key secret.Digest) (*Quote, error) {
	return first[Quote](v.ofPayer(wallet).Where("wallet = ? AND idempotency_key = ?", wallet, key))
}

// QuotePayment gives the one payment of a quote that hasn't failed, or nil.
func (v View) QuotePayment(q *Quote) (*journal.Entry, error) {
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
func (v View) RefundRequests(unanswered bool, page Page) ([]*Quote, string, error) {
	query := v.db.Where("refund_requested_at > 0")
	if unanswered {
		query = query.Where("refund_answer = ''")
	}
	return paged[Quote](query, "quotes", "seq", page)
}

// SaveQuote writes a quote.
func (tx *Tx) SaveQuote(q *Quote) error {
	return tx.save(q, &q.Revision, "id", "wallet", "idempotency_key", "brief", "offer", "report", "expires_at")
}
