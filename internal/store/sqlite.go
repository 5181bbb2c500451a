package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/glebarez/sqlite"
	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

//go:embed migrations
var migrations embed.FS

// statementsNeverExpire is the one lifetime for which gorm's cache of statements
// starts no goroutine. Nothing can stop that goroutine once it runs.
const statementsNeverExpire = 10 * 365 * 24 * time.Hour

// Open opens the database in the folder, making and migrating it as needed.
func Open(ctx context.Context, options Options) (_ *Store, err error) {
	if err := os.MkdirAll(options.Folder, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(options.Folder, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another server is using %s", options.Folder)
	}
	closers := []func() error{lock.Unlock}
	s := &Store{options: options, close: func() (err error) {
		for _, closer := range slices.Backward(closers) {
			err = errors.Join(err, closer())
		}
		return err
	}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()

	path, err := filepath.Abs(filepath.Join(options.Folder, "automata.db"))
	if err != nil {
		return nil, err
	}
	open := func(connections int, pragmas ...string) (*gorm.DB, error) {
		query := url.Values{"_txlock": {"immediate"}, "_pragma": append([]string{"busy_timeout(5000)"}, pragmas...)}
		dsn := url.URL{Scheme: "file", Path: filepath.ToSlash(path), OmitHost: true, RawQuery: query.Encode()}
		// gorm's own log would quote values.
		db, err := gorm.Open(sqlite.Open(dsn.String()), &gorm.Config{
			Logger: logger.Discard, PrepareStmt: true, SkipDefaultTransaction: true,
			PrepareStmtTTL: statementsNeverExpire, PrepareStmtMaxSize: 1024,
		})
		if err != nil {
			return nil, fmt.Errorf("opening %s: %w", path, err)
		}
		pool, err := db.DB()
		if err != nil {
			return nil, err
		}
		pool.SetMaxOpenConns(connections)
		pool.SetMaxIdleConns(connections)
		closers = append(closers, pool.Close)
		return db, nil
	}
	// Without secure_delete, an erased result or cheque stays readable in the file's free pages.
	db, err := open(1, "journal_mode(WAL)", "synchronous(FULL)", "temp_store(MEMORY)", "secure_delete(ON)")
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, db); err != nil {
		return nil, fmt.Errorf("migrating %s: %w", path, err)
	}
	if s.readers, err = open(2*runtime.GOMAXPROCS(0), "query_only(1)"); err != nil {
		return nil, err
	}
	s.writer = startWriter(db)
	return s, nil
}

func migrate(ctx context.Context, db *gorm.DB) error {
	pool, err := db.DB()
	if err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations/sqlite")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, pool, files)
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("its schema is version %d and this release knows only %d: run a newer release", current, known)
	}
	_, err = provider.Up(ctx)
	return err
}
