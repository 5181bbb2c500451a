// Package store keeps the board in a database. Reads come from View; changes
// go through Update, which returns only after a durable commit. What a change
// means is for the rules to say.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/gig"
)

// ErrUnavailable wraps every failure of the database itself.
var ErrUnavailable = errors.New("the database failed")

// Options says where the data is and who hears of changes.
type Options struct {
	// Folder holds the SQLite file.
	Folder string
	Now    func() time.Time
	// GigSaved is called after each commit that changed a gig, with the
	// context of the change.
	GigSaved func(context.Context, gig.Notice, []gig.Change)
}

// Store is an open database.
type Store struct {
	options Options
	readers *gorm.DB
	writer  *writer
	close   func() error
}

// Close waits for the changes under way, and closes the database.
func (s *Store) Close() error {
	s.writer.stop()
	return s.close()
}

// Now is the time, to the millisecond that the database keeps.
func (s *Store) Now() time.Time { return time.UnixMilli(s.options.Now().UnixMilli()).UTC() }

// View reads what has been committed.
type View struct {
	db *gorm.DB
	// Now is the time of the view. What is read has its due timers applied.
	Now time.Time
}

// View starts reading.
func (s *Store) View(ctx context.Context) View {
	return View{db: s.readers.WithContext(ctx), Now: s.Now()}
}

// Tx is one atomic change. It reads its own writes.
type Tx struct {
	View
	options *Options
	after   []func(context.Context)
}

// After has f called once the change is committed.
func (tx *Tx) After(f func(context.Context)) { tx.after = append(tx.after, f) }

// Update runs change in a transaction, and keeps all of it or, on an error,
// none. Others wait for change, so it must make no network call.
func (s *Store) Update(ctx context.Context, change func(*Tx) error) error {
	var tx *Tx
	err := s.writer.do(ctx, func(db *gorm.DB) error {
		tx = &Tx{View: View{db: db, Now: s.Now()}, options: &s.options}
		return change(tx)
	})
	if err != nil {
		return err
	}
	for _, f := range tx.after {
		f(ctx)
	}
	return nil
}

// Ping reports whether the database can be read.
func (v View) Ping() error {
	var n int
	return failed(v.db.Raw("SELECT count(*) FROM goose_db_version").Scan(&n).Error)
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// first gives the first row of a query, or nil.
func first[Row any](query *gorm.DB) (*Row, error) {
	row := new(Row)
	result := query.Limit(1).Find(row)
	if result.RowsAffected == 0 {
		row = nil
	}
	return row, failed(result.Error)
}

// save inserts a row of revision 0, and otherwise writes it over the revision
// that was read, leaving out the columns that never change.
func (tx *Tx) save(row any, revision *int64, fixed ...string) error {
	read := *revision
	*revision++
	if read == 0 {
		return failed(tx.db.Create(row).Error)
	}
	result := tx.db.Model(row).Where("revision = ?", read).Select("*").Omit(fixed...).Updates(row)
	if result.Error == nil && result.RowsAffected != 1 {
		return failed(errors.New("the row changed while it was being worked on"))
	}
	return failed(result.Error)
}
