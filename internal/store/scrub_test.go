package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/removal"
)

func TestRemovedWordsLeaveAnIndexOfAnySize(t *testing.T) {
	for name, others := range map[string]int{"rebuilt": 3, "merged": 4 * smallIndex} {
		t.Run(name, func(t *testing.T) {
			s := copies(t, others, map[string]string{"terms": "terms || 'word' || n || ' '"})
			if s.options.URL != "" {
				t.Skip("PostgreSQL's files are its own server's")
			}
			// The index stores a word without the letters that it shares with the one before.
			const word, tail = "zqxmarker", "qxmarker"
			stored := func() bool {
				data, err := os.ReadFile(filepath.Join(s.options.Folder, File))
				log, logErr := os.ReadFile(filepath.Join(s.options.Folder, File+"-wal"))
				check(t, errors.Join(err, logErr))
				return bytes.Contains(append(data, log...), []byte(tail))
			}
			// Each round leaves the index's segments in another shape.
			for _, id := range []string{"first", "second", "third"} {
				check(t, s.Update(t.Context(), func(tx *Tx) error {
					g := gig.New(id, gig.Brief{Title: word, TaskType: "custom"}, gig.Terms{Tags: word, WorkerPolicy: gig.Anyone}, time.Hour, gig.Request{}, tx.Now)
					return errors.Join(g.Fire(gig.FeeSettled, tx.Now), tx.SaveGig(g))
				}))
				indexWaiting(t, s)
				_, err := s.ChangeGig(t.Context(), id, func(tx *Tx, g *gig.Gig) error {
					_, err := g.Remove(removal.TakenDown, tx.Now)
					return err
				})
				check(t, err)
				before := stored()
				if check(t, s.Scrub(t.Context())); !before || stored() {
					t.Fatalf("the %s gig's word was stored: %v, and is still: %v", id, before, stored())
				}
			}
			if found, _, err := s.View(t.Context()).Board(BoardFilter{Words: "word3"}, "", Page{}); err != nil || len(found) == 0 {
				t.Errorf("a search for another gig gave %v, %v", found, err)
			}
		})
	}
}
