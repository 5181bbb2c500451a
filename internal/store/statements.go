package store

import (
	"context"
	"database/sql"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxStatements is how many parsed statements a connection keeps.
const maxStatements = 256

// statements is the writer's connection, with the statements that it has parsed.
// gorm's own cache closes them in the background, which could be after the connection.
type statements struct {
	*sql.Conn
	parsed *simplelru.LRU[string, *sql.Stmt]
}

func newStatements(conn *sql.Conn) statements {
	parsed, _ := simplelru.NewLRU(maxStatements, func(_ string, s *sql.Stmt) { _ = s.Close() }) // fails only for a size below 1
	return statements{conn, parsed}
}

func (c statements) parse(ctx context.Context, query string) (s *sql.Stmt, err error) {
	s, known := c.parsed.Get(query)
	if !known {
		if s, err = c.PrepareContext(ctx, query); err == nil {
			c.parsed.Add(query, s)
		}
	}
	return s, err
}

func (c statements) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	s, err := c.parse(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args...)
}

func (c statements) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	s, err := c.parse(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(ctx, args...)
}

func (c statements) Close() error {
	c.parsed.Purge()
	return c.Conn.Close()
}
