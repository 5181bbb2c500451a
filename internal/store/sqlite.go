package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
	_ "modernc.org/sqlite" // the driver
)

// File is the SQLite database's name in its folder.
const File = "automata.db"

// statementsNeverExpire is the one lifetime for which gorm's cache of statements
// starts no goroutine. Nothing can stop that goroutine once it runs.
const statementsNeverExpire = 10 * 365 * 24 * time.Hour

// sqliteEngine has one writer, so a transaction needs no lock and events commit in order.
type sqliteEngine struct {
	*writer
	closers []func() error
}

func openSQLite(ctx context.Context, folder string) (_ engine, readers *gorm.DB, err error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, nil, err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, nil, err
	} else if !locked {
		return nil, nil, fmt.Errorf("another server is using %s; several servers need --database and --nats", folder)
	}
	e := &sqliteEngine{closers: []func() error{lock.Unlock}}
	defer func() {
		if err != nil {
			err = errors.Join(err, e.close())
		}
	}()

	// Without secure_delete, an erased result or cheque stays readable in the file's free pages.
	pool, err := e.pool(folder, 1, "journal_mode(WAL)", "synchronous(FULL)", "temp_store(MEMORY)", "secure_delete(ON)", "cache_size(-8192)", "wal_autocheckpoint(8192)", "journal_size_limit(67108864)")
	if err != nil {
		return nil, nil, err
	}
	if err := migrate(ctx, pool, goose.DialectSQLite3, "sqlite"); err != nil {
		return nil, nil, fmt.Errorf("opening %s: %w", filepath.Join(folder, File), err)
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, nil, err
	}
	writes := newStatements(conn)
	e.closers = append(e.closers, writes.Close)
	db, err := mapSQLite(writes, &gorm.Config{})
	if err != nil {
		return nil, nil, err
	}
	if pool, err = e.pool(folder, e.connections(), "query_only(1)"); err != nil {
		return nil, nil, err
	}
	if readers, err = mapSQLite(pool, &gorm.Config{PrepareStmt: true, PrepareStmtTTL: statementsNeverExpire, PrepareStmtMaxSize: maxStatements}); err != nil {
		return nil, nil, err
	}
	e.writer = startWriter(db)
	e.closers = append(e.closers, func() error { e.stop(); return nil })
	return e, readers, nil
}

// sqliteDSN names the database in a folder to the driver.
func sqliteDSN(folder string, pragmas ...string) (string, error) {
	path, err := filepath.Abs(filepath.Join(folder, File))
	// On macOS only a full fsync reaches the disk. Elsewhere the setting does nothing.
	query := url.Values{"_txlock": {"immediate"}, "_pragma": append([]string{"busy_timeout(5000)", "fullfsync(ON)"}, pragmas...)}
	dsn := url.URL{Scheme: "file", Path: filepath.ToSlash(path), OmitHost: true, RawQuery: query.Encode()}
	return dsn.String(), err
}

func (e *sqliteEngine) pool(folder string, connections int, pragmas ...string) (*sql.DB, error) {
	dsn, err := sqliteDSN(folder, pragmas...)
	if err != nil {
		return nil, err
	}
	pool, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	e.closers = append(e.closers, pool.Close)
	return pool, nil
}

func mapSQLite(pool gorm.ConnPool, config *gorm.Config) (*gorm.DB, error) {
	// gorm's own log would quote values.
	config.Logger, config.SkipDefaultTransaction = logger.Discard, true
	db, err := gorm.Open(sqliteDialect{postgres.New(postgres.Config{Conn: pool})}, config)
	if err != nil {
		return nil, err
	}
	// SQLite plans a statement again whenever a bound limit is given to it.
	db.ClauseBuilders["LIMIT"] = func(c clause.Clause, b clause.Builder) {
		limit := c.Expression.(clause.Limit)
		_, _ = b.WriteString("LIMIT " + strconv.Itoa(*limit.Limit) + " OFFSET " + strconv.Itoa(limit.Offset))
	}
	return db, nil
}

// sqliteDialect is PostgreSQL's, which SQLite understands as far as the store
// uses it. gorm's dialects for SQLite bring drivers that need cgo, or that parse
// a statement again each time it runs.
type sqliteDialect struct{ gorm.Dialector }

func (sqliteDialect) Name() string { return "sqlite" }

func (sqliteDialect) BindVarTo(w clause.Writer, _ *gorm.Statement, _ any) { _ = w.WriteByte('?') }

func (e *sqliteEngine) close() (err error) {
	for _, closer := range slices.Backward(e.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (*sqliteEngine) connections() int { return 2 * runtime.GOMAXPROCS(0) }

func (*sqliteEngine) spell(statement string) string { return statement }

func (*sqliteEngine) forUpdate() string { return "" }

func (*sqliteEngine) lockRows(query *gorm.DB, _ bool) *gorm.DB { return query }

func (*sqliteEngine) lockKey(*gorm.DB, string) error { return nil }

func (*sqliteEngine) lastEvent(db *gorm.DB) (cursor int64, err error) {
	err = db.Raw("SELECT coalesce(max(seq), 0) FROM events").Scan(&cursor).Error
	return cursor, err
}

func (*sqliteEngine) gigsBy(index string) string {
	if index == "" {
		return "gig_search CROSS JOIN gigs INDEXED BY gigs_board ON gigs.position = gig_search.rowid"
	}
	return "gigs INDEXED BY " + index
}

func (*sqliteEngine) unindexed() scan {
	const tables = "gigs_to_index CROSS JOIN gigs INDEXED BY gigs_board ON position = waiting"
	return scan{tables: tables, index: "gigs_to_index", ranges: []condition{where("state = 'DISCOVERABLE'")}}
}

func (*sqliteEngine) listingsBy(index string) string {
	if index == "" {
		return "listing_search CROSS JOIN listings INDEXED BY listings_order ON listings.position = listing_search.rowid"
	}
	return "listings INDEXED BY " + index
}

var fts5 = querySyntax{prefix: `"%s"*`, whole: `"%s"`, or: " OR ", and: " AND ", andNot: " NOT "}

func (*sqliteEngine) match(index string, q textQuery) (inIndex condition, position string) {
	return where(index+" MATCH ?", fts5.spell(q)), index + ".rowid"
}

func (*sqliteEngine) matchRows(index string, q textQuery) condition {
	return where("seq IN (SELECT rowid FROM "+index+" WHERE "+index+" MATCH ?)", fts5.spell(q))
}
