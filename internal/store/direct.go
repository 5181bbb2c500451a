package store

import "context"

// The statements that every gig runs are plain SQL, since gorm takes as long to build
// one as SQLite does to run it. Each ? stands for one value, and never for a list.

// write runs a statement whose answer isn't needed. On PostgreSQL it is only queued,
// and its failure comes from the transaction's next read or its commit.
func (tx *Tx) write(statement string, args ...any) error {
	return failed(tx.engine.write(tx.db, statement, args))
}

// read scans a query's one row into the targets, and leaves them as they are if it has none.
func (v View) read(query condition, targets ...any) error {
	ctx := v.db.Statement.Context
	if patience := v.db.DefaultContextTimeout; patience > 0 && v.tx == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	rows, err := v.db.Statement.ConnPool.QueryContext(ctx, v.engine.spell(query.sql), query.args...)
	if err != nil {
		return failed(err)
	}
	defer rows.Close()
	if rows.Next() {
		return failed(rows.Scan(targets...))
	}
	return failed(rows.Err())
}
