package store

import (
	"strings"
	"unicode"

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/gig"
)

// BoardFilter narrows a listing. Its zero value lets every open gig through.
type BoardFilter struct {
	TaskType      string
	MinBountySats int32
	// Words must all be in the title or description.
	Words string
}

// open selects the gigs that can be claimed. The state is a literal so that
// the partial index applies.
func (v View) open(position string) *gorm.DB {
	return v.db.Where("state = 'DISCOVERABLE' AND "+position+" >= ?", (v.Now.UnixMilli()+1)<<20)
}

// Board lists the gigs that can be claimed, latest expiry first.
func (v View) Board(filter BoardFilter, page Page) ([]*gig.Gig, string, error) {
	position := "position"
	query := v.open(position)
	if strings.TrimSpace(filter.Words) != "" {
		position = "gig_search.rowid"
		query = v.open(position).
			Joins("JOIN gig_search ON gig_search.rowid = gigs.position").
			Where("gig_search MATCH ?", matchAll(filter.Words))
	}
	if filter.TaskType != "" {
		query = query.Where("task_type = ?", filter.TaskType)
	}
	if filter.MinBountySats > 0 {
		query = query.Where("bounty_sats >= ?", filter.MinBountySats)
	}
	rows, next, err := paged[gigRow](query, "gigs", position, page)
	return each(rows, v.current), next, err
}

// BoardSize counts the gigs that can be claimed.
func (v View) BoardSize() (n int64, err error) {
	err = v.open("position").Model(&gigRow{}).Count(&n).Error
	return n, failed(err)
}

// words splits a search into its letters and digits, which leaves none of a
// query language's syntax.
func words(search string) []string {
	return strings.FieldsFunc(search, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) })
}

// matchAll is the FTS5 query for text with every word. With no word it matches nothing.
func matchAll(search string) string { return `"` + strings.Join(words(search), `" "`) + `"` }
