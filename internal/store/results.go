package store

import (
	"math"
	"time"

	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// Result is what a worker delivered.
type Result struct {
	Delivery int32 `gorm:"primaryKey;autoIncrement:false"`
	Body     string
	// Salt is set for a private gig.
	Salt string
	// Reason is why the buyer sent it back, if it did.
	Reason string
	Files  []*file.File `gorm:"-"`
	// Earlier holds the deliveries before the latest, oldest first.
	Earlier []Result `gorm:"-"`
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
	r.Delivery = g.Deliveries
	if err := tx.attach(g.ID, r.Delivery, r.Files); err != nil {
		return err
	}
	row := &resultRow{GigID: g.ID, Result: r}
	if !g.Bought() {
		return tx.insert(row)
	}
	tx.charge(storedBytes(math.MaxInt64), g.Buyer.Address, int64(rowBytes+len(r.Body)))
	return failed(tx.db.Create(row).Error)
}

// NoteRevision keeps the buyer's reason with the delivery that it has just sent back.
func (tx *Tx) NoteRevision(g *gig.Gig, reason string) error {
	return failed(tx.db.Exec("UPDATE results SET reason = ? WHERE gig_id = ? AND delivery = ?", reason, g.ID, g.Deliveries).Error)
}

// Result gives the latest delivery that g knows of, unless the gig ended longer ago than results are kept.
// A delivery that was made after g was read is left out, since its reader hasn't been cleared for it.
func (v View) Result(g *gig.Gig, kept time.Duration) (Result, error) {
	var rows []*resultRow
	err := v.db.Where("gig_id = ? AND delivery <= ? AND (ended_at = 0 OR ended_at > ?)", g.ID, g.Deliveries, v.Now.Add(-kept).UnixMilli()).Order("delivery").Find(&rows).Error
	if err != nil {
		return Result{}, failed(err)
	} else if len(rows) == 0 {
		return Result{}, refusal.NotFound.Because("the result has been erased")
	}
	all := each(rows, func(row *resultRow) Result { return row.Result })
	for i := 0; err == nil && g.MayHaveFiles() && i < len(all); i++ {
		all[i].Files, err = v.Attached(g.ID, all[i].Delivery)
	}
	latest := all[len(all)-1]
	latest.Earlier = all[:len(all)-1]
	return latest, err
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
	return tx.write("UPDATE contents SET ended_at = ? WHERE gig_id = ?", g.UpdatedAt.UnixMilli(), g.ID)
}

// Content gives what only a private gig's parties may read, or nil once it is erased.
func (v View) Content(gigID string) (*gig.Content, error) {
	row, err := first[contentRow](v.db.Where("gig_id = ?", gigID))
	if row == nil {
		return nil, err
	}
	return &row.Content, nil
}
