package store

import (
	"time"

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/order"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// orderRow is order.Order with its mapping.
type orderRow struct {
	ID                      secret.Digest
	Revision                int64
	Sealed                  []byte
	KeyID                   string
	Request                 secret.Digest
	Wallet, ContextID, Task string
	Purchase                bool
	GigID                   string
	Cancelled               bool
	CreatedAt               time.Time `gorm:"serializer:millis;autoCreateTime:false"`
}

func (orderRow) TableName() string { return "orders" }

func (row *orderRow) order() *order.Order { return (*order.Order)(row) }

func firstOrder(query *gorm.DB) (*order.Order, error) {
	row, err := first[orderRow](query)
	return row.order(), err
}

// Order gives the order whose id has the digest.
func (v View) Order(id secret.Digest) (*order.Order, error) {
	o, err := firstOrder(v.rows().Where("id = ?", id))
	if err == nil && o == nil {
		return nil, refusal.NotFound.Because("no task has this id")
	}
	return o, err
}

// OrderByRequest gives the order that a request made before, or nil.
func (v View) OrderByRequest(request secret.Digest) (*order.Order, error) {
	return firstOrder(v.lockKey("order", string(request)).Where("request = ?", request))
}

// SaveOrder writes an order.
func (tx *Tx) SaveOrder(o *order.Order) error {
	return tx.save((*orderRow)(o), &o.Revision, "id", "sealed", "key_id", "request", "wallet", "context_id", "task", "created_at")
}

// SetOrderGig gives an order its gig. It then no longer counts as unpaid.
func (tx *Tx) SetOrderGig(o *order.Order, gigID string) error {
	if o.GigID == "" {
		tx.charge(unpaidOrders, tx.address, -1)
	}
	o.GigID = gigID
	return tx.SaveOrder(o)
}

// DropOrder deletes an order that has no gig.
func (tx *Tx) DropOrder(o *order.Order) error {
	return failed(tx.db.Where("id = ? AND gig_id = ''", o.ID).Delete(&orderRow{}).Error)
}
