package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
)

func gigTerms(title, description, tags string) string {
	return storedTerms(termsOf("", title, description, tags))
}

func missionTerms(title, text, category string) string {
	return storedTerms(termsOf("", title, text, category))
}

func agentTerms(names, description string, capabilities []string) string {
	return storedTerms(termsOf("", names, description), termsOf("", capabilities...), termsOf(inHeadline, names), termsOf(inCapability, capabilities...))
}

// searchedTable says how a table's terms follow from three of its texts.
type searchedTable struct {
	name, texts string
	terms       func(a, b, c string) (string, error)
}

var searchedTables = []searchedTable{
	{"gigs", "title, description, tags", func(a, b, c string) (string, error) { return gigTerms(a, b, c), nil }},
	{"missions", "title, text, category", func(a, b, c string) (string, error) { return missionTerms(a, b, c), nil }},
	{"agents", "id || ' ' || name, description, capabilities", func(names, description, list string) (string, error) {
		var capabilities []string
		err := json.Unmarshal([]byte(list), &capabilities)
		return agentTerms(names, description, capabilities), err
	}},
}

// reindex makes the terms that a migration has left NULL, since SQL can't. If it
// is interrupted, the next start goes on with it.
func reindex(ctx context.Context, db *sql.DB) error {
	for _, table := range searchedTables {
		for {
			terms, err := table.missingTerms(ctx, db)
			if err != nil {
				return err
			} else if len(terms) == 0 {
				break
			}
			if err := table.saveTerms(ctx, db, terms); err != nil {
				return err
			}
		}
	}
	return nil
}

// missingTerms gives the terms of some rows that have none, by their seq.
func (t searchedTable) missingTerms(ctx context.Context, db *sql.DB) (map[int64]string, error) {
	rows, err := db.QueryContext(ctx, "SELECT seq, "+t.texts+" FROM "+t.name+" WHERE terms IS NULL LIMIT 500")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	terms := map[int64]string{}
	for err == nil && rows.Next() {
		var seq int64
		var a, b, c string
		if err = rows.Scan(&seq, &a, &b, &c); err == nil {
			terms[seq], err = t.terms(a, b, c)
		}
	}
	return terms, cmp.Or(err, rows.Err())
}

func (t searchedTable) saveTerms(ctx context.Context, db *sql.DB, terms map[int64]string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	for seq, ofRow := range terms {
		if _, err := tx.ExecContext(ctx, "UPDATE "+t.name+" SET terms = $1 WHERE seq = $2", ofRow, seq); err != nil {
			return err
		}
	}
	return tx.Commit()
}
