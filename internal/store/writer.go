package store

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"gorm.io/gorm"
)

// maxBatch bounds how long the first change of a batch waits for its commit.
const maxBatch = 128

var errClosed = errors.New("it is closed")

// writer is SQLite's one writer. It commits all the changes that are waiting
// together, so that they share the flush to disk. Each has a savepoint, and
// fails alone.
type writer struct {
	// db is one connection.
	db   *gorm.DB
	jobs chan *job
	// between takes work that must run outside a transaction.
	between    chan func()
	quit, done chan struct{}
}

type job struct {
	run    func(*gorm.DB) error
	err    error
	result chan error
}

func startWriter(db *gorm.DB) *writer {
	w := &writer{db: db, jobs: make(chan *job), between: make(chan func()), quit: make(chan struct{}), done: make(chan struct{})}
	go w.loop()
	return w
}

func (w *writer) stop() {
	close(w.quit)
	<-w.done
}

// commit gives up with ctx only while the change hasn't begun, so that a caller
// always learns of a commit.
func (w *writer) commit(ctx context.Context, run func(*gorm.DB) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	j := &job{run: run, result: make(chan error, 1)}
	select {
	case w.jobs <- j:
		return <-j.result
	case <-ctx.Done():
		return ctx.Err()
	case <-w.quit:
		return failed(errClosed)
	}
}

// emptyLog copies the write-ahead log into the database, and cuts it to nothing.
// Changes wait meanwhile, so it gives readers little time to finish.
func (w *writer) emptyLog(ctx context.Context) (emptied bool, err error) {
	var result struct{ Busy bool }
	done := make(chan error, 1)
	select {
	case w.between <- func() {
		done <- errors.Join(w.db.Exec("PRAGMA busy_timeout = 100").Error,
			w.db.Raw("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&result).Error, w.db.Exec("PRAGMA busy_timeout = 5000").Error)
	}:
		err = <-done
	case <-ctx.Done():
		err = ctx.Err()
	case <-w.quit:
		err = errClosed
	}
	return err == nil && !result.Busy, err
}

func (w *writer) loop() {
	defer close(w.done)
	for {
		select {
		case j := <-w.jobs:
			w.commitBatch(j)
		case run := <-w.between:
			run()
		case <-w.quit:
			return
		}
	}
}

func (w *writer) commitBatch(next *job) {
	batch := []*job{next}
	// gorm's own transactions would have each statement parsed anew.
	err := w.exec("BEGIN IMMEDIATE")
	for i := 0; err == nil && i < len(batch); i++ {
		if err = w.attempt(batch[i]); err == nil && len(batch) < maxBatch {
			batch = w.appendWaiting(batch)
		}
	}
	if err == nil {
		err = w.exec("COMMIT")
	}
	if err != nil {
		_ = w.exec("ROLLBACK") // it fails where SQLite has rolled back by itself
	}
	for _, j := range batch {
		// A refusal may rest on an earlier change of the batch, so it falls with it.
		if err != nil {
			j.err = failed(err)
		}
		j.result <- j.err
	}
}

// appendWaiting adds a job that waits, if there is one. Goroutines that are ready to run get
// their turn first: they often bring one, and a commit costs about the same with it or without.
func (w *writer) appendWaiting(batch []*job) []*job {
	select {
	case j := <-w.jobs:
		return append(batch, j)
	default:
		runtime.Gosched()
	}
	select {
	case j := <-w.jobs:
		return append(batch, j)
	default:
		return batch
	}
}

// attempt keeps the job's own error in the job, and returns one that dooms the batch.
func (w *writer) attempt(j *job) error {
	if err := w.exec("SAVEPOINT job"); err != nil {
		return err
	}
	func() {
		defer func() {
			if p := recover(); p != nil {
				j.err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
			}
		}()
		j.err = j.run(w.db)
	}()
	if j.err != nil {
		if err := w.exec("ROLLBACK TO job"); err != nil {
			return errors.Join(j.err, err)
		}
	}
	return w.exec("RELEASE job")
}

func (w *writer) exec(statement string) error { return w.write(w.db, statement, nil) }

func (*writer) write(tx *gorm.DB, statement string, args []any) error {
	_, err := tx.Statement.ConnPool.ExecContext(tx.Statement.Context, statement, args...)
	return err
}
