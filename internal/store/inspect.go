package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// oldestPostgres is in the form of server_version_num.
const oldestPostgres = 150000

// Inspection is what can be learned of a database without changing it.
type Inspection struct {
	// Schema is 0 if it holds no board yet. Latest is the schema of this release.
	Schema, Latest int64
	// Ahead is how far PostgreSQL's clock is ahead of Options.Now.
	Ahead time.Duration
	// Key is nil if the schema is too old to tell.
	Key *KeyEvidence
}

// Inspect looks at a database that a server may be using. It makes, migrates and locks
// nothing, and fails where Open or a change would.
func Inspect(ctx context.Context, options Options) (found Inspection, err error) {
	files, err := fs.ReadDir(migrations, "migrations/sqlite")
	if err != nil {
		return found, err
	}
	if found.Latest, err = goose.NumericComponent(files[len(files)-1].Name()); err != nil {
		return found, err
	}
	found.Key = new(KeyEvidence)
	if options.URL != "" {
		err = found.readPostgres(ctx, options)
	} else {
		err = found.readSQLite(ctx, options.Folder)
	}
	return found, err
}

func (found *Inspection) readSQLite(ctx context.Context, folder string) error {
	if _, err := os.Stat(filepath.Join(folder, File)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	dsn, err := sqliteDSN(folder, "query_only(ON)")
	if err != nil {
		return err
	}
	pool, err := sql.Open("sqlite", dsn)
	if err != nil {
		return err
	}
	defer pool.Close()
	db, err := mapSQLite(pool, &gorm.Config{})
	if err != nil {
		return err
	}
	return found.readBoard(db.WithContext(ctx), "SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'goose_db_version'")
}

func (found *Inspection) readPostgres(ctx context.Context, options Options) error {
	config, err := postgresConfig(options.URL)
	if err != nil {
		return err
	}
	pool := stdlib.OpenDB(*config.ConnConfig)
	defer pool.Close()
	db, err := gorm.Open(postgres.New(postgres.Config{Conn: pool}), &gorm.Config{Logger: logger.Discard, DisableAutomaticPing: true})
	if err != nil {
		return err
	}
	var server struct {
		Version             int
		Encoding            string
		ReadOnly, MayCreate bool
		Clock               time.Time
	}
	db = db.WithContext(ctx)
	err = db.Raw(`SELECT CAST(current_setting('server_version_num') AS INTEGER) AS version, current_setting('server_encoding') AS encoding,
		current_setting('transaction_read_only') = 'on' AS read_only, coalesce(has_schema_privilege(current_schema(), 'CREATE'), FALSE) AS may_create,
		clock_timestamp() AS clock`).Scan(&server).Error
	if err != nil {
		return err
	}
	found.Ahead = server.Clock.Sub(options.Now())
	problems := []error{found.readBoard(db, "SELECT to_regclass('goose_db_version') IS NOT NULL")}
	if server.Version < oldestPostgres {
		problems = append(problems, fmt.Errorf("it is PostgreSQL %d, and a board needs %d or later", server.Version/10000, oldestPostgres/10000))
	}
	if server.Encoding != "UTF8" {
		problems = append(problems, fmt.Errorf("its encoding is %s, and a board needs UTF8", server.Encoding))
	}
	if server.ReadOnly {
		problems = append(problems, errors.New("it is read-only, as a standby is"))
	}
	if !server.MayCreate && found.Schema < found.Latest {
		problems = append(problems, errors.New("its user may not create the board's tables"))
	}
	return errors.Join(problems...)
}

// readBoard takes the query that tells whether the table of migrations exists.
func (found *Inspection) readBoard(db *gorm.DB, isMigrated string) error {
	var migrated bool
	if err := db.Raw(isMigrated).Scan(&migrated).Error; err != nil || !migrated {
		return err
	}
	if err := db.Raw("SELECT coalesce(max(version_id), 0) FROM goose_db_version").Scan(&found.Schema).Error; err != nil {
		return err
	}
	if err := checkSchema(found.Schema, found.Latest); err != nil {
		return err
	}
	evidence, err := View{db: db}.KeyEvidence()
	if found.Key = &evidence; err == nil || found.Schema == found.Latest {
		return err
	}
	// An older schema lacks the list of keys, and the oldest lacks the first key's id too.
	if evidence.KeyID == "" {
		found.Key = nil
	}
	return nil
}
