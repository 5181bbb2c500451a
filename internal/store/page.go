package store

import (
	"cmp"
	"errors"
	"strconv"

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

// of narrows a query to the page, and to one row more, which shows whether another follows.
func (p Page) of(query *gorm.DB, column string) (_ *gorm.DB, limit int, _ error) {
	if p.Token != "" {
		before, err := strconv.ParseInt(p.Token, 36, 64)
		if err != nil || before <= 0 {
			return nil, 0, ErrPageToken
		}
		query = query.Where(column+" < ?", before)
	}
	limit = int(cmp.Or(p.Limit, 50))
	return query.Order(column + " DESC").Limit(limit + 1), limit, nil
}

func pageToken(place int64) string { return strconv.FormatInt(place, 36) }

// paged reads a table in falling order of a unique integer column. It gives the
// next page's token, which is empty on the last.
func paged[Row any](query *gorm.DB, table, column string, page Page) ([]*Row, string, error) {
	query, limit, err := page.of(query, column)
	if err != nil {
		return nil, "", err
	}
	var found []numbered[Row]
	err = query.Table(table).Select(table + ".*, " + column + " AS place").Find(&found).Error
	next := ""
	if len(found) > limit {
		found = found[:limit]
		next = pageToken(found[limit-1].Place)
	}
	rows := make([]*Row, len(found))
	for i := range found {
		rows[i] = &found[i].Row
	}
	return rows, next, failed(err)
}

// each converts rows to what they stand for.
func each[Row, T any](rows []*Row, convert func(*Row) T) []T {
	out := make([]T, len(rows))
	for i, row := range rows {
		out[i] = convert(row)
	}
	return out
}
