package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
)

const (
	// postgresPatience bounds a read or a transaction, so that a database that
	// has gone silent gives errors.
	postgresPatience = 15 * time.Second
	// postgresConnections is a node's share, unless the URL has pool_max_conns.
	postgresConnections = 16
	// postgresAttempts is how often a transaction that clashes with others is run.
	postgresAttempts = 5
)

// sessionSettings are those that the store counts on, whatever the server's defaults are.
const sessionSettings = `SET default_transaction_isolation = 'read committed';
-- A node that has frozen must not keep its locks.
SET idle_in_transaction_session_timeout = '10s';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// postgresEngine runs transactions side by side, each with the locks that it needs.
type postgresEngine struct {
	pool *pgxpool.Pool
	// sql and transactions both borrow the pool's connections.
	sql, transactions *sql.DB
	db                *gorm.DB

	// looks counts the calls of last_event that have begun. The mutex guards the
	// last answer, and the number of its call.
	looks          atomic.Int64
	mu             sync.Mutex
	answered, last int64
}

func postgresConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The library's error may quote a password that it couldn't find to hide.
		return nil, errors.New("it is not a URL like postgres://user:password@host/database, or one of its parameters or files is wrong")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = postgresConnections
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 5*time.Second)
	return config, nil
}

func openPostgres(ctx context.Context, url string) (_ *postgresEngine, _ *gorm.DB, err error) {
	config, err := postgresConfig(url)
	if err != nil {
		return nil, nil, err
	}
	if err := migratePostgres(ctx, config.ConnConfig); err != nil {
		return nil, nil, err
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}
	e := new(postgresEngine)
	if e.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, nil, err
	}
	e.sql, e.transactions = stdlib.OpenDBFromPool(e.pool), sql.OpenDB(pipelines{stdlib.GetPoolConnector(e.pool)})
	e.transactions.SetMaxIdleConns(0) // a pipeline serves one transaction
	// gorm's own log would quote values.
	e.db, err = gorm.Open(postgres.New(postgres.Config{Conn: e.sql}), &gorm.Config{
		Logger: logger.Discard, SkipDefaultTransaction: true, DefaultContextTimeout: postgresPatience,
	})
	if err != nil {
		return nil, nil, errors.Join(err, e.close())
	}
	return e, e.db, nil
}

// migratePostgres makes nodes that start together take turns.
func migratePostgres(ctx context.Context, config *pgx.ConnConfig) error {
	turn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer turn.Close(ctx)
	if _, err := turn.Exec(ctx, "SELECT pg_advisory_lock(hashtextextended('migrations', 0))"); err != nil {
		return err
	}
	if err := checkNoOldNodes(ctx, turn); err != nil {
		return err
	}
	db := stdlib.OpenDB(*config)
	defer db.Close()
	if err := migrate(ctx, db, goose.DialectPostgres, "postgres"); err != nil {
		return fmt.Errorf("migrating %s: %w", config.Database, err)
	}
	return nil
}

func (e *postgresEngine) close() error {
	defer e.pool.Close()
	return errors.Join(e.sql.Close(), e.transactions.Close())
}

// commit outlasts ctx once it has begun, so that a caller learns of a commit
// unless the database itself is lost.
func (e *postgresEngine) commit(ctx context.Context, change func(*gorm.DB) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), postgresPatience)
	defer cancel()
	for range postgresAttempts {
		if err = e.attempt(ctx, change); !clashed(err) {
			break
		}
	}
	return err
}

// attempt runs one transaction. If change panics, the pool drops the connection, and so undoes it.
func (e *postgresEngine) attempt(ctx context.Context, change func(*gorm.DB) error) error {
	conn, err := e.transactions.Conn(ctx)
	if err != nil {
		return failed(err)
	}
	defer conn.Close()
	db := e.db.WithContext(ctx)
	db.Statement.ConnPool = conn
	refusal := change(db)
	return conn.Raw(func(p any) error { return p.(*pipeline).end(ctx, refusal) })
}

func (e *postgresEngine) write(tx *gorm.DB, statement string, args []any) error {
	return tx.Statement.ConnPool.(*sql.Conn).Raw(func(p any) error {
		p.(*pipeline).queued.Queue(e.spell(statement), args...)
		return nil
	})
}

func (*postgresEngine) spell(statement string) string {
	spelt := make([]byte, 0, 2*len(statement))
	for n := int64(1); ; n++ {
		before, after, found := strings.Cut(statement, "?")
		if spelt = append(spelt, before...); !found {
			return string(spelt)
		}
		spelt, statement = strconv.AppendInt(append(spelt, '$'), n, 10), after
	}
}

func (*postgresEngine) forUpdate() string { return " FOR UPDATE" }

// clashed reports whether a transaction lost to another, whose work it will see next time.
func clashed(err error) bool {
	const deadlock, uniqueViolation = "40P01", "23505"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Code == deadlock || refusal.Code == uniqueViolation)
}

func (*postgresEngine) lockRows(query *gorm.DB, skip bool) *gorm.DB {
	lock := clause.Locking{Strength: clause.LockingStrengthUpdate}
	if skip {
		lock.Options = clause.LockingOptionsSkipLocked
	}
	return query.Clauses(lock)
}

func (e *postgresEngine) lockKey(tx *gorm.DB, key string) error {
	return e.write(tx, "SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", []any{key})
}

// lastEvent holds up writers for a moment, so those who ask together share an answer.
func (e *postgresEngine) lastEvent(db *gorm.DB) (int64, error) {
	asked := e.looks.Load()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.answered <= asked {
		look := e.looks.Add(1)
		if err := db.Raw("SELECT last_event()").Scan(&e.last).Error; err != nil {
			return 0, err
		}
		e.answered = look
	}
	return e.last, nil
}

// gigsBy can name no index. A query chooses one by asking for its order, with a limit.
func (*postgresEngine) gigsBy(string) string { return "gigs" }

// unindexed is empty, since PostgreSQL's index keeps its own list of new rows.
func (*postgresEngine) unindexed() scan { return scan{} }

func (*postgresEngine) listingsBy(string) string { return "listings" }

var tsquery = querySyntax{prefix: "'%s':*", whole: "'%s'", or: " | ", and: " & ", andNot: " & !"}

func (e *postgresEngine) match(index string, q textQuery) (inIndex condition, position string) {
	return e.matchRows(index, q), ""
}

// matchRows hides the words from the planner in a subquery. It then takes them for
// rare and reads their index, where it might walk the whole table in hope of an early match.
func (*postgresEngine) matchRows(_ string, q textQuery) condition {
	return where("term_vector(terms) @@ (SELECT CAST(CAST(? AS TEXT) AS tsquery))", tsquery.spell(q))
}

// emptyLog leaves the log to the database's own server.
func (*postgresEngine) emptyLog(context.Context) (bool, error) { return true, nil }

func (e *postgresEngine) connections() int { return int(e.pool.Stat().MaxConns()) }
