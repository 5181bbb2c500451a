package store

import (
	"time"

	"github.com/automata-board/automata/internal/refusal"
	"github.com/automata-board/automata/internal/secret"
)

// Order is a gig that the server sees through for its buyer.
type Order struct {
	// ID digests the order's secret id, which Sealed holds encrypted.
	ID       secret.Digest
	Revision int64
	Sealed   []byte
	// Request digests the caller, its message id and the task.
	Request secret.Digest
	// Wallet is set if the buyer was signed in.
	Wallet, ContextID string
	// Task is the gig to post, as JSON.
	Task string
	// GigID names the last gig that was drafted for it, paid or not.
	GigID string
	// Cancelled is set if the buyer gave up before there was a gig.
	Cancelled bool
	CreatedAt time.Time `gorm:"serializer:millis;autoCreateTime:false"`
}

// Order gives the order whose id has the digest.
func (v View) Order(id secret.Digest) (*Order, error) {
	o, err := first[Order](v.rows().Where("id = ?", id))
	if err == nil && o == nil {
		return nil, refusal.NotFound.Because("no task has this id")
	}
	return o, err
}

// OrderByRequest gives the order that a request made before, or nil.
func (v View) OrderByRequest(request secret.Digest) (*Order, error) {
	return first[Order](v.about("order", string(request)).Where("request = ?", request))
}

// Orders gives a wallet's newest orders.
func (v View) Orders(wallet string, limit int32) ([]*Order, error) {
	orders, _, err := paged[Order](v.db.Where("wallet = ? AND wallet <> ''", wallet), "orders", "seq", Page{Limit: limit})
	return orders, err
}

// SaveOrder writes an order.
func (tx *Tx) SaveOrder(o *Order) error {
	return tx.save(o, &o.Revision, "id", "sealed", "request", "wallet", "context_id", "task", "created_at")
}

// SetOrderGig gives an order its gig. It then no longer counts as unpaid.
func (tx *Tx) SetOrderGig(o *Order, gigID string) error {
	if o.GigID == "" {
		tx.charge(unpaidOrders, tx.address, -1)
	}
	o.GigID = gigID
	return tx.SaveOrder(o)
}

// DropOrder deletes an order that has no gig.
func (tx *Tx) DropOrder(o *Order) error {
	return failed(tx.db.Where("id = ? AND gig_id = ''", o.ID).Delete(&Order{}).Error)
}
