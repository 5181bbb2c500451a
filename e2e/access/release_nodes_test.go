package access_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
)

func TestDataOfFormat1IsNotMigratedUnderANodeThatServesIt(t *testing.T) {
	t.Parallel()
	r := &released{world: &world{t: t}, folder: "testdata/1"}
	r.must(json.Unmarshal(r.file("record.json"), &r.record))
	database, conn := r.postgres()
	_, err := conn.Exec(t.Context(), "INSERT INTO public.nodes VALUES ('old', TRUE, 'key', 1)")
	r.must(err)

	var node sync.WaitGroup
	alive, kill := context.WithCancel(t.Context())
	node.Go(func() {
		for alive.Err() == nil {
			if _, err := conn.Exec(t.Context(), "UPDATE public.nodes SET beats = beats + 1 WHERE id = 'old'; SELECT pg_sleep(0.05)"); err != nil {
				t.Error(err)
				return
			}
		}
	})
	c := server.Defaults()
	r.settings(&c)
	c.Listen, c.GRPCListen, c.Data, c.Database = "127.0.0.1:0", "127.0.0.1:0", t.TempDir(), database
	s, refusal := server.Start(t.Context(), c)
	if refusal == nil {
		_ = s.Stop(t.Context())
	}
	// `automata migrate` may be aimed at it by mistake.
	folder := t.TempDir()
	source, err := store.Open(t.Context(), store.Options{Folder: folder, Now: time.Now})
	r.must(err)
	r.must(source.Close())
	if _, err := store.Move(t.Context(), folder, database); err == nil || !strings.Contains(err.Error(), "stop every such node first") {
		t.Errorf("a move to it gave %v", err)
	}
	kill()
	node.Wait()

	var schema int
	r.must(conn.QueryRow(t.Context(), "SELECT max(version_id) FROM public.goose_db_version").Scan(&schema))
	if schema != 1 || refusal == nil || !strings.Contains(refusal.Error(), "stop every such node first") {
		t.Fatalf("the start gave %v, and left the schema at %d", refusal, schema)
	}
	// A node that was killed stays listed, and is no obstacle.
	r.serve(c.Data, database)
	r.carryOn()
}
