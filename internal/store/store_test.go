package store

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/testing/pgtest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCursorNeverPassesAnEventThatIsStillToCommit(t *testing.T) {
	s, err := Open(t.Context(), Options{URL: pgtest.Database(t), Now: time.Now})
	check(t, err)
	defer s.Close()
	write := func(gigID string, beforeCommit func()) error {
		return s.Update(t.Context(), func(tx *Tx) error {
			defer beforeCommit()
			return tx.db.Create(&Event{GigID: gigID}).Error
		})
	}
	numbered, commit, early := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() { early <- write("numbered first", func() { close(numbered); <-commit }) }()
	<-numbered
	check(t, write("committed first", func() {}))

	// The first commits only once the reader waits for it, or has failed to.
	ctx, read := context.WithCancel(t.Context())
	go func() {
		defer close(commit)
		for waiting := 0; waiting == 0 && ctx.Err() == nil; {
			s.readers.Raw(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`).Scan(&waiting)
		}
	}()
	view := s.View(t.Context())
	last, err := view.LastEvent()
	check(t, err)
	events, err := view.Events(EventFilter{}, 0, last, 10)
	read()
	check(t, errors.Join(err, <-early))
	if len(events) != 2 {
		t.Errorf("up to cursor %d the reader saw %v, want both events", last, events)
	}
}

func TestDatabaseOfANewerReleaseIsRefused(t *testing.T) {
	for name, options := range map[string]func(*testing.T) Options{
		"SQLite":     func(t *testing.T) Options { return Options{Folder: t.TempDir(), Now: time.Now} },
		"PostgreSQL": func(t *testing.T) Options { return Options{URL: pgtest.Database(t), Now: time.Now} },
	} {
		t.Run(name, func(t *testing.T) {
			options := options(t)
			s, err := Open(t.Context(), options)
			check(t, err)
			check(t, s.Update(t.Context(), func(tx *Tx) error {
				return tx.db.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)").Error
			}))
			check(t, s.Close())
			if _, err := Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "run a newer release") {
				t.Errorf("got %v", err)
			}
		})
	}
}
