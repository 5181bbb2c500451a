package store

import (
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
)

type resultRow struct {
	GigID string `gorm:"primaryKey"`
	Body  string
	// EndedAt is in Unix milliseconds, and 0 until the gig has ended.
	EndedAt int64
}

func (resultRow) TableName() string { return "results" }

// AddResult keeps what was delivered for a gig.
func (tx *Tx) AddResult(gigID, body string) error {
	return tx.insert(&resultRow{GigID: gigID, Body: body})
}

// Result gives what was delivered, unless the gig ended longer ago than results are kept.
func (v View) Result(gigID string, kept time.Duration) (string, error) {
	row, err := first[resultRow](v.rows().Where("gig_id = ? AND (ended_at = 0 OR ended_at > ?)", gigID, v.Now.Add(-kept).UnixMilli()))
	if err != nil {
		return "", err
	} else if row == nil {
		return "", refusal.NotFound.Because("the result has been erased")
	}
	return row.Body, nil
}
