package store

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"

	"gorm.io/gorm"
)

// ErrPageToken is the error for a page token that no list gave out.
var ErrPageToken = errors.New("the page token is not one that this list gave")

// Page asks for part of a list.
type Page struct {
	// Limit is 50 if it is zero.
	Limit int32
	// Token is empty for the first page.
	Token string
}

// numbered is a row with its place in a list.
type numbered[Row any] struct {
	Row   Row `gorm:"embedded"`
	Place int64
}

// bounds gives the place that the page's rows are below, and their number.
func (p Page) bounds() (before int64, limit int, err error) {
	if before = math.MaxInt64; p.Token != "" {
		if before, err = strconv.ParseInt(p.Token, 36, 64); err != nil || before <= 0 {
			return 0, 0, ErrPageToken
		}
	}
	return before, p.size(), nil
}

func (p Page) size() int { return int(cmp.Or(p.Limit, 50)) }

// pair gives the place that the page's rows are below, in a list that is ordered by a column and then by seq.
func (p Page) pair() (value, seq int64, err error) {
	if p.Token == "" {
		return math.MaxInt64, 0, nil
	}
	first, second, _ := strings.Cut(p.Token, "-")
	value, valueErr := strconv.ParseInt(first, 36, 64)
	if seq, err = strconv.ParseInt(second, 36, 64); cmp.Or(valueErr, err) != nil {
		return 0, 0, ErrPageToken
	}
	return value, seq, nil
}

func pairToken(value, seq int64) string { return pageToken(value) + "-" + pageToken(seq) }

func pageToken(place int64) string { return strconv.FormatInt(place, 36) }

func (n *numbered[Row]) row() *Row { return &n.Row }

// paged reads a table in falling order of a unique integer column. It gives the
// next page's token, which is empty on the last.
func paged[Row any](query *gorm.DB, table, column string, page Page) ([]*Row, string, error) {
	return readPage(query, column, page, func(query *gorm.DB) (found []*numbered[Row], err error) {
		err = query.Table(table).Select(table + ".*, " + column + " AS place").Find(&found).Error
		return found, failed(err)
	})
}

func readPage[Row any](query *gorm.DB, column string, page Page, read func(*gorm.DB) ([]*numbered[Row], error)) (_ []*Row, next string, _ error) {
	before, limit, err := page.bounds()
	if err != nil {
		return nil, "", err
	}
	// One row more shows whether another page follows.
	found, err := read(query.Where(column+" < ?", before).Order(column + " DESC").Limit(limit + 1))
	if len(found) > limit {
		found, next = found[:limit], pageToken(found[limit-1].Place)
	}
	return each(found, (*numbered[Row]).row), next, err
}

// each converts rows to what they stand for.
func each[Row, T any](rows []Row, convert func(Row) T) []T {
	out := make([]T, len(rows))
	for i, row := range rows {
		out[i] = convert(row)
	}
	return out
}
