package store

import (
	"testing"

	"github.com/automata-board/automata/internal/domain/order"
)

// BenchmarkColumns reads, changes and writes an order in one transaction, by
// gorm alone and through columns. A gig's row is six times as wide.
func BenchmarkColumns(b *testing.B) {
	s, mapped := openStore(b), columnsOf[orderRow]()
	check(b, s.Update(b.Context(), func(tx *Tx) error { return tx.SaveOrder(&order.Order{ID: "id", Sealed: []byte("x")}) }))
	for name, step := range map[string]func(*Tx) error{
		"gorm": func(tx *Tx) error {
			o, err := tx.Order("id")
			check(b, err)
			o.Cancelled = !o.Cancelled
			return tx.save((*orderRow)(o), &o.Revision, "id")
		},
		"columns": func(tx *Tx) error {
			row, err := mapped.first(tx.rows().Where("id = ?", "id"))
			check(b, err)
			remember(tx, row)
			row.Cancelled = !row.Cancelled
			return mapped.save(tx, row, "id", &row.Revision)
		},
	} {
		b.Run(name, func(b *testing.B) {
			check(b, s.Update(b.Context(), func(tx *Tx) error {
				for range b.N {
					if err := step(tx); err != nil {
						return err
					}
				}
				return nil
			}))
		})
	}
}
