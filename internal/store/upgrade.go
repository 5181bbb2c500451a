package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A node of format 1 beats every second, so one that is silent for all these looks has stopped.
const (
	oldNodeLooks = 20
	oldNodePause = 250 * time.Millisecond
)

var errOldNode = errors.New("a node of data format 1 is serving it, and can't read what this release would migrate it to: stop every such node first")

// checkNoOldNodes fails while a node of data format 1 serves a PostgreSQL database.
// A migration would break that node for good.
func checkNoOldNodes(ctx context.Context, conn *pgx.Conn) error {
	before, err := oldNodeBeats(ctx, conn)
	// A node that was killed is still listed.
	for look := 0; err == nil && len(before) > 0 && look < oldNodeLooks; look++ {
		select {
		case <-time.After(oldNodePause):
		case <-ctx.Done():
			return ctx.Err()
		}
		var now map[string]int64
		now, err = oldNodeBeats(ctx, conn)
		for id, beats := range now {
			if beats != before[id] {
				return errOldNode
			}
		}
		before = now
	}
	return err
}

// oldNodeBeats gives the beats of each listed node, and nothing unless the schema is that of format 1.
func oldNodeBeats(ctx context.Context, conn *pgx.Conn) (map[string]int64, error) {
	const undefinedTable = "42P01"
	var id string
	var beats int64
	nodes := map[string]int64{}
	rows, _ := conn.Query(ctx, "SELECT id, beats FROM nodes WHERE (SELECT max(version_id) FROM goose_db_version) = 1")
	_, err := pgx.ForEachRow(rows, []any{&id, &beats}, func() error { // it gives Query's error too
		nodes[id] = beats
		return nil
	})
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == undefinedTable {
		return nil, nil
	}
	return nodes, err
}
