package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/automata-board/automata/internal/domain/file"
)

// holdsBoard keeps a mistyped folder from becoming an empty board.
func holdsBoard(folder string) error {
	if _, err := os.Stat(filepath.Join(folder, File)); err != nil {
		return fmt.Errorf("%s holds no board: %w", folder, err)
	}
	return nil
}

// Backup copies the SQLite database in one folder into another, as of one moment.
// A server may be using it.
func Backup(ctx context.Context, from, to string) error {
	if err := holdsBoard(from); err != nil {
		return err
	}
	dsn, err := sqliteDSN(from, "synchronous(FULL)")
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	target, err := filepath.Abs(filepath.Join(to, File))
	if err == nil {
		_, err = db.ExecContext(ctx, "VACUUM INTO ?", target)
	}
	return err
}

// FilesOfBackup gives the id and size of each file that can be read on the board in a folder.
// It leaves the schema as it is, which may be from before there were files.
func FilesOfBackup(ctx context.Context, folder string) (files []file.File, err error) {
	dsn, err := sqliteDSN(folder, "query_only(ON)")
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var hasTable bool
	if err := db.QueryRowContext(ctx, "SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'files'").Scan(&hasTable); err != nil || !hasTable {
		return nil, err
	}
	rows, err := db.QueryContext(ctx, "SELECT id, size FROM files WHERE whole")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var f file.File
		if err := rows.Scan(&f.ID, &f.Size); err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, rows.Err()
}

// Copied says how many rows of a table were moved.
type Copied struct {
	Table string
	Rows  int64
}

// Move copies the board in an SQLite folder to an empty PostgreSQL database, whole
// or not at all. No server may be using the folder.
func Move(ctx context.Context, folder, url string) (copied []Copied, err error) {
	if err := holdsBoard(folder); err != nil {
		return nil, err
	}
	source, readers, err := openSQLite(ctx, folder)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, source.close()) }()
	from, err := readers.DB()
	if err != nil {
		return nil, err
	}
	target, _, err := openPostgres(ctx, url)
	if err != nil {
		return nil, fmt.Errorf("the target: %w", err)
	}
	defer func() { err = errors.Join(err, target.close()) }()

	err = pgx.BeginFunc(ctx, target.pool, func(to pgx.Tx) error {
		// Tables are made after those that they refer to.
		rows, _ := to.Query(ctx, `SELECT relname, array_agg(attname::text ORDER BY attnum), bool_or(attidentity <> '')
			FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
			WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r' AND relname <> 'goose_db_version'
			AND attnum > 0 AND NOT attisdropped AND attgenerated = '' GROUP BY pg_class.oid, relname ORDER BY pg_class.oid`)
		tables, err := pgx.CollectRows(rows, pgx.RowToStructByPos[table]) // it gives Query's error too
		for i := 0; err == nil && i < len(tables); i++ {
			copied = append(copied, Copied{Table: tables[i].Name})
			copied[i].Rows, err = tables[i].copy(ctx, from, to)
		}
		return err
	})
	return copied, err
}

type table struct {
	Name     string
	Columns  []string
	Numbered bool
}

func (t table) copy(ctx context.Context, from *sql.DB, to pgx.Tx) (int64, error) {
	name := pgx.Identifier{t.Name}.Sanitize()
	var used bool
	if err := to.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+name+")").Scan(&used); err != nil {
		return 0, err
	} else if used {
		return 0, fmt.Errorf("the target must be an empty database, and its table %s has rows", t.Name)
	}
	rows, err := from.QueryContext(ctx, `SELECT "`+strings.Join(t.Columns, `", "`)+`" FROM `+name)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	kinds, err := rows.ColumnTypes()
	if err != nil {
		return 0, err
	}
	// The counts are copied too, so no trigger may count the rows again.
	if _, err := to.Exec(ctx, "ALTER TABLE "+name+" DISABLE TRIGGER USER"); err != nil {
		return 0, err
	}
	n, err := to.CopyFrom(ctx, pgx.Identifier{t.Name}, t.Columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		values := make([]any, len(kinds))
		for i, kind := range kinds {
			values[i] = holder(kind.DatabaseTypeName())
		}
		return values, rows.Scan(values...)
	}))
	if err == nil {
		_, err = to.Exec(ctx, "ALTER TABLE "+name+" ENABLE TRIGGER USER")
	}
	if err == nil && t.Numbered {
		_, err = to.Exec(ctx, "SELECT setval(pg_get_serial_sequence($1, 'seq'), max(seq)) FROM "+name, name)
	}
	return n, err
}

// holder gives somewhere to scan a column of an SQLite type.
func holder(kind string) any {
	switch kind {
	case "BOOLEAN":
		return new(bool)
	case "INTEGER":
		return new(sql.NullInt64)
	case "BLOB":
		return new([]byte)
	default:
		return new(sql.NullString)
	}
}
