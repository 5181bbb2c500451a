package store

import (
	"math"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// Result is what a worker delivered.
type Result struct {
	Body string
	// Salt is set for a private gig.
	Salt string
}

type resultRow struct {
	GigID  string `gorm:"primaryKey"`
	Result Result `gorm:"embedded"`
	// EndedAt is in Unix milliseconds, and 0 until the gig has ended.
	EndedAt int64
}

func (resultRow) TableName() string { return "results" }

// AddResult keeps what was delivered for a gig. A purchase's result counts against its
// buyer, and is never refused, or strangers could keep a seller from delivering.
func (tx *Tx) AddResult(g *gig.Gig, r Result) error {
	row := &resultRow{GigID: g.ID, Result: r}
	if !g.Bought() {
		return tx.insert(row)
	}
	tx.charge(storedBytes(math.MaxInt64), g.Buyer.Address, int64(rowBytes+len(r.Body)))
	return failed(tx.db.Create(row).Error)
}

// Result gives what was delivered, unless the gig ended longer ago than results are kept.
func (v View) Result(gigID string, kept time.Duration) (Result, error) {
	row, err := first[resultRow](v.rows().Where("gig_id = ? AND (ended_at = 0 OR ended_at > ?)", gigID, v.Now.Add(-kept).UnixMilli()))
	if err != nil {
		return Result{}, err
	} else if row == nil {
		return Result{}, refusal.NotFound.Because("the result has been erased")
	}
	return row.Result, nil
}

type contentRow struct {
	GigID   string      `gorm:"primaryKey"`
	Content gig.Content `gorm:"embedded"`
	// EndedAt is as a result's.
	EndedAt int64
}

func (contentRow) TableName() string { return "contents" }

// saveContent keeps a new private gig's content, and starts its time when the gig ends.
func (tx *Tx) saveContent(g *gig.Gig, content *gig.Content, ended bool) error {
	if content != nil {
		if err := tx.insert(&contentRow{GigID: g.ID, Content: *content}); err != nil {
			return err
		}
	}
	if !ended || !g.Terms.Private {
		return nil
	}
	return failed(tx.db.Model(&contentRow{GigID: g.ID}).Update("ended_at", g.UpdatedAt.UnixMilli()).Error)
}

// Content gives what only a private gig's parties may read, or nil once it is erased.
func (v View) Content(gigID string) (*gig.Content, error) {
	row, err := first[contentRow](v.db.Where("gig_id = ?", gigID))
	if row == nil {
		return nil, err
	}
	return &row.Content, nil
}
