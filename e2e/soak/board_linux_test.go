package soak

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/binarytest"
)

// largeBoard gives a data folder with 30,000 open gigs, of a type that no good client claims.
func largeBoard(t *testing.T) (folder string) {
	folder = t.TempDir()
	if err := binarytest.Serve(t, folder).Stop(); err != nil {
		t.Fatal(err)
	}
	s, err := store.Open(t.Context(), store.Options{Folder: folder, Now: time.Now, GigSaved: func(context.Context, gig.Notice, []gig.Change) {}})
	if err != nil {
		t.Fatal(err)
	}
	brief := gig.Brief{Title: "Sum a column", Description: "Add up the third column.", TaskType: "computation", Params: "{}", BountySats: 50}
	for i := 0; err == nil && i < 30; i++ {
		err = s.Update(t.Context(), func(tx *store.Tx) (err error) {
			for range 1000 {
				g := gig.New(uuid.NewString(), brief, gig.Terms{MaxAttempts: 1, WorkerPolicy: gig.Anyone}, 2*time.Hour, gig.Request{Sender: "buyer"}, tx.Now)
				err = errors.Join(err, g.Fire(gig.FeeSettled, tx.Now), tx.SaveGig(g))
			}
			return err
		})
	}
	if err := errors.Join(err, s.Close()); err != nil {
		t.Fatal(err)
	}
	return folder
}

// databaseSize leaves out the write-ahead log, which is reused.
func databaseSize(t *testing.T, folder string) int64 {
	info, err := os.Stat(filepath.Join(folder, store.File))
	if err != nil {
		t.Fatal(err)
	}
	return info.Size()
}
