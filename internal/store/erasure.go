package store

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	// erasureBatch is how many things one transaction erases, and erasureLimit one call.
	erasureBatch, erasureLimit = 25, 500
	maxUnderWay                = 100
)

// An Erasure asks for a wallet's content to be erased, and tells what was.
type Erasure struct {
	// Wallet is in EIP-55 form.
	Wallet string
	// ResultsKept is how long a result can be read after its gig has ended.
	ResultsKept time.Duration
	// Decision goes into the audit trail with the first thing that is erased.
	Decision Decision

	// Gigs, Offerings, Files and HubItems hold the ids of what was erased.
	Gigs, Offerings, Files, HubItems []string
	// UnderWay holds the ids of some things that others still need.
	UnderWay []string
	// Audited is set once the decision is in the trail, and More if another call is needed.
	Audited, More bool
}

// erasable is one kind of thing that a wallet has written.
type erasable struct {
	table string
	// left selects the wallet's rows that are still to be erased, and ready those among them that can be now.
	left, ready condition
	// erase reports false for a row that has changed since it was selected, and is needed after all.
	erase func(tx *Tx, id string) (done bool, err error)
	// erased is nil for what is neither counted nor named as under way.
	erased *[]string
	// waitsFor is the id that is named for a row that isn't ready, if not the row's own.
	waitsFor string
}

// Erase erases up to a few hundred things. Each batch is a transaction, so after a failure another call goes on.
func (s *Store) Erase(ctx context.Context, e *Erasure) error {
	room := erasureLimit
	kinds := e.kinds(s.Now())
	for _, kind := range kinds {
		ready := kind.left.and(kind.ready.sql, kind.ready.args...)
		ids, err := s.View(ctx).selectIDs("id", kind.table, ready, room+1)
		if err != nil {
			return err
		}
		e.More, ids = e.More || len(ids) > room, ids[:min(len(ids), room)]
		room -= len(ids)
		for batch := range slices.Chunk(ids, erasureBatch) {
			if err := s.eraseBatch(ctx, e, kind, batch); err != nil {
				return err
			}
		}
	}
	return e.findUnderWay(s.View(ctx), kinds)
}

func (s *Store) eraseBatch(ctx context.Context, e *Erasure, kind erasable, ids []string) error {
	var erased []string
	err := s.Update(ctx, func(tx *Tx) error {
		erased = nil
		tx.erasesResult()
		for _, id := range ids {
			if done, err := kind.erase(tx, id); err != nil {
				return err
			} else if done {
				erased = append(erased, id)
			}
		}
		if e.Audited {
			return nil
		}
		return tx.Audit(e.Decision)
	})
	if err != nil {
		return err
	}
	if e.Audited = true; kind.erased != nil {
		*kind.erased = distinct(append(*kind.erased, erased...))
	}
	return nil
}

func (e *Erasure) findUnderWay(v View, kinds []erasable) error {
	for _, kind := range kinds {
		if kind.erased == nil {
			continue
		}
		ids, err := v.selectIDs(cmp.Or(kind.waitsFor, "id"), kind.table, kind.left.and("NOT ("+kind.ready.sql+")", kind.ready.args...), maxUnderWay)
		if err != nil {
			return err
		}
		e.UnderWay = distinct(append(e.UnderWay, ids...))
	}
	e.UnderWay = e.UnderWay[:min(len(e.UnderWay), maxUnderWay)]
	return nil
}

// selectIDs may read all of a wallet's rows, so it takes its turn as a search does.
func (v View) selectIDs(column, table string, which condition, limit int) (ids []string, err error) {
	err = v.search(func(v View) error {
		return failed(v.db.Raw("SELECT "+column+" FROM "+table+" WHERE "+which.sql+" LIMIT ?", slices.Concat(which.args, []any{limit})...).Scan(&ids).Error)
	})
	return ids, err
}
