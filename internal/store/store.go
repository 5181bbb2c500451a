// Package store keeps the board in a database. Reads come from View; changes
// go through Update, which returns only after a durable commit. What a change
// means is for the rules to say.
package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/webhook"
	"github.com/automata-board/automata/internal/telemetry/tracing"
	"github.com/automata-board/automata/internal/transport/caller"
)

// ErrUnavailable wraps every failure of the database itself.
var ErrUnavailable = errors.New("the database failed")

// Options says where the data is and who hears of changes.
type Options struct {
	// URL names a PostgreSQL database. Without it, Folder holds an SQLite file.
	URL, Folder string
	Now         func() time.Time
	// BytesPerDay is what one client address may have stored. 0 turns every quota off.
	BytesPerDay int64
	// Receivers each get a webhook for whatever staff should hear of. With none, no webhook is written.
	Receivers []*webhook.Receiver
	// GigSaved is called after each commit that changed a gig, with the
	// context of the change.
	GigSaved func(context.Context, gig.Notice, []gig.Change)
}

// engine is what differs between SQLite and PostgreSQL.
type engine interface {
	// commit runs change in a transaction, perhaps more than once.
	commit(ctx context.Context, change func(*gorm.DB) error) error
	// write runs or queues a transaction's statement, whose answer isn't needed.
	write(tx *gorm.DB, statement string, args []any) error
	// spell gives a statement with the engine's own marks in place of each ?.
	spell(statement string) string
	// forUpdate ends a transaction's query that is to lock its rows, as lockRows does for gorm's.
	forUpdate() string
	// lockRows has a transaction's query lock the rows that it gives. With
	// skip, it passes over those that another transaction has locked.
	lockRows(query *gorm.DB, skip bool) *gorm.DB
	// lockKey makes the transactions that name one key take turns.
	lockKey(tx *gorm.DB, key string) error
	// lastEvent gives a cursor at and below which no event is still to come.
	lastEvent(db *gorm.DB) (int64, error)

	// gigsBy names the gigs in a query that is to read an index, or with "" the full-text index.
	gigsBy(index string) string
	// unindexed gives the scan of the few open gigs that the full-text index doesn't hold yet.
	unindexed() scan
	// listingsBy does the same for the offerings' listings.
	listingsBy(index string) string
	// match gives the condition that reads a query's matches from a full-text index that
	// gigsBy or listingsBy has named, and the column with their positions there, or ""
	// if the index has no order.
	match(index string, q textQuery) (inIndex condition, position string)
	// matchRows gives the condition that finds agents or missions by their full-text index.
	matchRows(index string, q textQuery) condition

	// emptyLog removes the copies of deleted data from the write-ahead log, unless a reader is in the way.
	emptyLog(ctx context.Context) (emptied bool, err error)
	// connections is how many reads can run at once.
	connections() int
	close() error
}

// Store is an open database.
type Store struct {
	options  Options
	engine   engine
	readers  *gorm.DB
	recent   recentGigs
	searches *semaphore.Weighted
	// streams is the share of the connections that event streams may have.
	streams *semaphore.Weighted
	// erased is set while the log may hold an erased result. logEmptied is in Unix milliseconds.
	erased     atomic.Bool
	logEmptied atomic.Int64
	// failing is set from a failed write until a probe succeeds.
	failing atomic.Bool
	// These count the transactions that change the board: under way, and ended.
	boardChanging, boardChanges atomic.Int64
}

// Open opens the database, making and migrating its schema as needed.
func Open(ctx context.Context, options Options) (_ *Store, err error) {
	s := &Store{options: options, recent: newRecentGigs()}
	if options.URL != "" {
		s.engine, s.readers, err = openPostgres(ctx, options.URL)
	} else {
		s.engine, s.readers, err = openSQLite(ctx, options.Folder)
	}
	if err != nil {
		return nil, err
	}
	s.searches = semaphore.NewWeighted(int64(max(1, s.engine.connections()/2)))
	s.streams = semaphore.NewWeighted(int64(max(1, s.engine.connections()/4)))
	s.erased.Store(true) // the last server may have been killed just after an erasure
	return s, traceReads(s.readers)
}

// Close waits for the changes under way, and closes the database.
func (s *Store) Close() error { return s.engine.close() }

// Now is the time, to the millisecond that the database keeps.
func (s *Store) Now() time.Time { return time.UnixMilli(s.options.Now().UnixMilli()).UTC() }

// View reads what has been committed.
type View struct {
	db       *gorm.DB
	engine   engine
	searches *semaphore.Weighted
	// tx is nil outside a transaction.
	tx *Tx
	// Now is the time of the view. What is read has its due timers applied.
	Now time.Time
}

// View starts reading.
func (s *Store) View(ctx context.Context) View {
	return View{db: s.readers.WithContext(ctx), engine: s.engine, searches: s.searches, Now: s.Now()}
}

// rows begins a query whose rows, in a transaction, nobody else can change until its end.
func (v View) rows() *gorm.DB {
	if v.tx == nil {
		return v.db
	}
	return v.engine.lockRows(v.db, false)
}

// unlocked is rows, without those that another transaction is working on.
func (v View) unlocked() *gorm.DB {
	if v.tx == nil {
		return v.db
	}
	return v.engine.lockRows(v.db, true)
}

// lockKey serializes transactions on a key, and then begins a query as rows does.
// Use it before deciding that a row doesn't exist.
func (v View) lockKey(kind, key string) *gorm.DB {
	query := v.rows()
	if key = kind + ":" + key; v.tx != nil && !slices.Contains(v.tx.keys, key) {
		v.tx.keys = append(v.tx.keys, key)
		if err := v.engine.lockKey(v.db, key); err != nil {
			_ = query.AddError(err) // the query fails with it
		}
	}
	return query
}

// Tx is one atomic change. It reads its own writes, and what it has looked up
// stays so until it ends.
type Tx struct {
	View
	store   *Store
	onBoard bool
	keys    []string
	// address is the caller's, whose quotas the charges count against.
	address string
	charges map[string]charge
	// simulated holds what is still to be added to wallets' test money.
	simulated map[string]int64
	// stored holds a copy of each row that columns may be asked to save.
	stored map[any]any
	events []Event
	after  []func(context.Context)
	// revised holds the revisions that save has raised.
	revised []*int64
}

// After has f called once the change is committed.
func (tx *Tx) After(f func(context.Context)) { tx.after = append(tx.after, f) }

// Update runs change in a transaction, and keeps all of it or, on an error,
// none. Others wait for change, so it must make no network call. After a clash
// with another transaction it is run again, so it must set all its results each time.
func (s *Store) Update(ctx context.Context, change func(*Tx) error) error {
	_, span := tracing.Child(ctx, "store update")
	defer span.End()
	tx := new(Tx)
	err := s.engine.commit(ctx, func(db *gorm.DB) error {
		for _, revision := range tx.revised {
			*revision--
		}
		*tx = Tx{View: View{db: db, engine: s.engine, searches: s.searches, tx: tx, Now: s.Now()}, store: s, onBoard: tx.onBoard}
		tx.address = caller.From(ctx).Address
		if err := change(tx); err != nil {
			return err
		}
		if err := tx.writeCharges(); err != nil {
			return err
		}
		if err := tx.writeSimulated(); err != nil {
			return err
		}
		return tx.writeEvents()
	})
	if tx.onBoard {
		s.boardChanges.Add(1)
		s.boardChanging.Add(-1)
	}
	if err != nil {
		if errors.Is(err, ErrUnavailable) {
			s.failing.Store(true)
		}
		return err
	}
	for _, f := range tx.after {
		f(ctx)
	}
	return nil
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

// insert writes a new row, within the caller's quotas.
func (tx *Tx) insert(row any) error {
	if err := tx.announceChange(row); err != nil {
		return err
	}
	tx.chargeFor(row)
	return failed(tx.db.Create(row).Error)
}

// save inserts a row of revision 0, and otherwise writes it over the revision
// that was read, leaving out the columns that never change.
func (tx *Tx) save(row any, revision *int64, fixed ...string) error {
	read := *revision
	*revision++
	tx.revised = append(tx.revised, revision)
	if read == 0 {
		return tx.insert(row)
	}
	if err := tx.announceChange(row); err != nil {
		return err
	}
	return written(tx.db.Model(row).Where("revision = ?", read).Select("*").Omit(fixed...).Updates(row))
}

func written(result *gorm.DB) error {
	if result.Error == nil && result.RowsAffected != 1 {
		return failed(errors.New("the row changed while it was being worked on"))
	}
	return failed(result.Error)
}
