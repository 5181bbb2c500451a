package store

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// condition is SQL with its arguments.
type condition struct {
	sql  string
	args []any
}

func where(sql string, args ...any) condition { return condition{sql, args} }

func (c condition) and(sql string, args ...any) condition {
	if c.sql == "" {
		return condition{sql, args}
	}
	return condition{c.sql + " AND " + sql, slices.Concat(c.args, args)}
}

// tagIndex names the table of tags as the index of a scan.
const tagIndex = "gig_tags"

// scan is a part of an index that holds every match of a query.
type scan struct {
	// tables is empty for an index of the open gigs.
	tables string
	// index is empty for the full-text index. order is the index's own, if it has one.
	index, order string
	ranges       []condition
	// sorted is set if the matches come in the query's order, so that the scan can stop at a full page.
	sorted bool
	// also holds the rest of an unsorted scan that goes through several indexes.
	also []scan
}

// byType gives a sorted scan of one index, or for a task type of its twin that begins with the type.
func byType(taskType, index, column, direction string, within condition) scan {
	if taskType == "" {
		return scan{index: index, order: column + direction, ranges: []condition{within}, sorted: true}
	}
	// Given "=", PostgreSQL drops the type from the order, and may then read the other index whole.
	within = within.and("task_type IN (?, ?)", taskType, taskType)
	return scan{index: index + "_by_type", order: "task_type" + direction + ", " + column + direction, ranges: []condition{within}, sorted: true}
}

// openQuery asks for the first open gigs, or listed offerings, that meet a condition.
type openQuery struct {
	matches condition
	// words are those of a search. A scan of the full-text index needn't check them again.
	words condition
	// The matches are ordered by place, lowest first, and then newest first.
	place, revision string
	limit           int
	scans           []scan
	// unindexed holds the matches, if any, that wait for the full-text index.
	unindexed scan
}

type match struct {
	Listed
	place int64
}

// findOpen answers a query from whichever of its scans is the shortest. No
// planner can tell which that is, so each is tried up to a number of entries,
// and the number grows until one has ended or has filled the page.
func (v View) findOpen(q openQuery) (found []match, err error) {
	const leastEntries, growth = 128, 4
	entries, done := max(leastEntries, 2*q.limit), false
	// Most queries fill their page at the first try. For the others, the unsorted
	// scans then go first, since it costs less to find an end than to read entries.
	later := slices.Clone(q.scans)
	slices.Reverse(later)
	try := func(v View) {
		found, done, err = v.tryScans(q, entries)
		q.scans, entries = later, entries*growth
	}
	if len(q.scans) > 1 && q.words.sql == "" {
		if try(v); done || err != nil {
			return found, err
		}
	}
	var waiting []match
	err = v.search(func(v View) error {
		// These are read before the index is, so that one which enters it meanwhile isn't missed.
		if waiting, err = v.readScan(q, q.unindexed, math.MaxInt32); err != nil {
			return err
		}
		if len(q.scans) == 1 { // there is no choice to make
			found, err = v.readScan(q, q.scans[0], math.MaxInt32)
			return err
		}
		for !done && err == nil {
			try(v)
		}
		return err
	})
	return q.firstOf(append(found, waiting...)), err
}

// tryScans reads twice as far as it requires a scan to end, since gigs come and
// go between the two statements.
func (v View) tryScans(q openQuery, entries int) (found []match, done bool, err error) {
	for _, s := range q.scans {
		if s.sorted {
			if found, err = v.readScan(q, s, 2*entries); err != nil || len(found) == q.limit {
				return found, true, err
			}
		}
		if done, err = v.scanEnds(s, entries); done && !s.sorted {
			found, err = v.readScan(q, s, 2*entries)
		}
		if done || err != nil {
			return found, done, err
		}
	}
	return nil, false, nil
}

// from is the end of a statement that selects from one range. The state is a
// literal so that the partial indexes apply.
func (v View) from(s scan, within condition) string {
	tables := v.engine.gigsBy(s.index)
	if s.index == tagIndex {
		tables = "gig_tags CROSS JOIN gigs"
	}
	from := " FROM " + tables + " WHERE state = 'DISCOVERABLE' AND " + within.sql
	if s.tables != "" {
		from = " FROM " + s.tables + " WHERE " + within.sql
	}
	if s.order == "" {
		return from
	}
	return from + " ORDER BY " + s.order
}

// scanEnds reports whether no range of a scan is longer than a number of entries.
func (v View) scanEnds(s scan, entries int) (bool, error) {
	for _, within := range s.ranges {
		var beyond []int64
		err := v.db.Raw(fmt.Sprintf("SELECT 1%s LIMIT 1 OFFSET %d", v.from(s, within), entries), within.args...).Scan(&beyond).Error
		if err != nil || len(beyond) > 0 {
			return false, failed(err)
		}
	}
	for _, rest := range s.also {
		if ends, err := v.scanEnds(rest, entries); !ends {
			return false, err
		}
	}
	return true, nil
}

// readScan gives the first matches among a number of entries of each range.
func (v View) readScan(q openQuery, s scan, entries int) (found []match, err error) {
	matches, order := q.matches, " ORDER BY place, seq DESC"
	if q.words.sql != "" && s.index != "" {
		matches = matches.and(q.words.sql, q.words.args...)
	}
	if s.sorted {
		order = ""
	}
	for _, within := range s.ranges {
		rows, err := v.db.Raw(fmt.Sprintf(
			"SELECT seq, revision, place FROM (SELECT seq, %s AS revision, %s AS place, CASE WHEN %s THEN 1 END AS met%s LIMIT %d) AS entries WHERE met = 1%s LIMIT %d",
			q.revision, q.place, matches.sql, v.from(s, within), entries, order, q.limit), slices.Concat(matches.args, within.args)...).Rows()
		if err != nil {
			return nil, failed(err)
		}
		for err == nil && rows.Next() {
			var m match
			err = rows.Scan(&m.Seq, &m.Revision, &m.place)
			found = append(found, m)
		}
		if err := cmp.Or(err, rows.Err(), rows.Close()); err != nil {
			return nil, failed(err)
		}
	}
	for _, rest := range s.also {
		more, err := v.readScan(q, rest, entries)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return q.firstOf(found), nil
}

// firstOf puts matches in the query's order, each once, and keeps as many as it asks for.
func (q openQuery) firstOf(found []match) []match {
	slices.SortFunc(found, func(a, b match) int { return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(b.Seq, a.Seq)) })
	found = slices.CompactFunc(found, func(a, b match) bool { return a.Seq == b.Seq })
	return found[:min(len(found), q.limit)]
}
