package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// pipelines makes the connections of PostgreSQL's transactions.
type pipelines struct{ driver.Connector }

func (c pipelines) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	p := &pipeline{Conn: conn, pgx: conn.(*stdlib.Conn).Conn()}
	p.queued.Queue("BEGIN")
	return p, nil
}

// pipeline is a connection that serves one transaction. A statement whose answer nobody
// needs is queued, and travels with the next one that is waited for. PostgreSQL runs
// them in order and skips all that follow a failure, so only the round trips change.
type pipeline struct {
	driver.Conn
	pgx    *pgx.Conn
	queued pgx.Batch
	// failure is the first error. Nothing is sent after it but the rollback.
	failure error
}

// send runs what is queued, in one round trip.
func (p *pipeline) send(ctx context.Context) error {
	batch := p.queued
	p.queued = pgx.Batch{}
	if p.failure == nil {
		p.failure = p.pgx.SendBatch(ctx, &batch).Close()
	}
	return p.failure
}

func (p *pipeline) queue(query string, args []driver.NamedValue) *pgx.QueuedQuery {
	return p.queued.Queue(query, each(args, func(arg driver.NamedValue) any { return arg.Value })...)
}

// CheckNamedValue leaves the conversion of arguments to pgx.
func (*pipeline) CheckNamedValue(*driver.NamedValue) error { return nil }

func (p *pipeline) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	var changed driver.RowsAffected
	p.queue(query, args).Exec(func(tag pgconn.CommandTag) error {
		changed = driver.RowsAffected(tag.RowsAffected())
		return nil
	})
	err := p.send(ctx)
	return changed, err
}

func (p *pipeline) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	found := new(heldRows)
	p.queue(query, args).Query(func(rows pgx.Rows) (err error) {
		// A query that has failed already has no fields, and asking for them panics.
		if err := rows.Err(); err != nil {
			return err
		}
		found.columns = each(rows.FieldDescriptions(), func(f pgconn.FieldDescription) string { return f.Name })
		found.rows, err = pgx.CollectRows(rows, pgx.CollectableRow.Values)
		return err
	})
	if err := p.send(ctx); err != nil {
		return nil, err
	}
	return found, nil
}

// end commits the transaction or, given a refusal, undoes it. It gives the refusal or the failure.
func (p *pipeline) end(ctx context.Context, refusal error) error {
	if refusal == nil {
		p.queued.Queue("COMMIT")
		_ = p.send(ctx) // it keeps its failure
	}
	if idle := p.pgx.PgConn().TxStatus() == 'I'; !idle {
		_, _ = p.pgx.Exec(ctx, "ROLLBACK") // the pool drops a connection on which this fails
	}
	return cmp.Or(refusal, failed(p.failure))
}

// heldRows is a query's answer, read whole.
type heldRows struct {
	columns []string
	rows    [][]any
}

func (r *heldRows) Columns() []string { return r.columns }

func (*heldRows) Close() error { return nil }

func (r *heldRows) Next(values []driver.Value) (err error) {
	if len(r.rows) == 0 {
		return io.EOF
	}
	for i := 0; err == nil && i < len(values); i++ {
		values[i], err = driver.DefaultParameterConverter.ConvertValue(r.rows[0][i])
	}
	r.rows = r.rows[1:]
	return err
}
