package store

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/offering"
)

// OfferingFilter narrows the listing of offerings. Its zero value lets all of it through.
type OfferingFilter struct {
	// Words must all be in the name, title, tags or description.
	Words     string
	Tag, Name string
	// Seller is a wallet. With AgentID, only the offerings that name that agent pass.
	Seller, AgentID string
	MaxPrice        *money.Amount
	Online          *bool
}

// SearchOfferings lists offerings: online sellers first, then by match and by distinct
// buyers. A paused or long offline one is found only by its seller and name.
func (v View) SearchOfferings(f OfferingFilter, page Page) (found []*offering.Offering, next string, err error) {
	skip, err := strconv.ParseUint(cmp.Or(page.Token, "0"), 36, 30)
	if err != nil {
		return nil, "", ErrPageToken
	}
	wanted, err := words(f.Words)
	if err != nil {
		return nil, "", err
	}
	c := f.conditions(v.Now)
	for _, word := range wanted {
		c = c.and("lower(name || ' ' || title || ' ' || tags || ' ' || description) LIKE ?", "%"+word+"%")
	}
	limit := int(cmp.Or(page.Limit, 50))
	err = v.search(func(v View) (err error) {
		order := fmt.Sprintf("online_until > %d DESC, buyers DESC, seq DESC", v.Now.UnixMilli())
		found, err = v.allOfferings(v.db.Where(c.sql, c.args...).Order(order).Offset(int(skip)).Limit(limit + 1))
		return err
	})
	if len(found) > limit {
		found, next = found[:limit], strconv.FormatUint(skip+uint64(limit), 36)
	}
	return found, next, err
}

// conditions gives all of the filter but its words.
func (f OfferingFilter) conditions(now time.Time) condition {
	c := where("status = 'ACTIVE' AND online_until > ?", now.Add(-offering.ListedFor).UnixMilli())
	if f.Seller != "" && f.Name != "" {
		c = where("status <> 'REMOVED'")
	}
	for _, equal := range [][2]string{{"seller", f.Seller}, {"agent_id", f.AgentID}, {"name", f.Name}} {
		if equal[1] != "" {
			c = c.and(equal[0]+" = ?", equal[1])
		}
	}
	if f.Tag != "" {
		c = c.and("' ' || tags || ' ' LIKE ?", "% "+f.Tag+" %")
	}
	if f.MaxPrice != nil {
		c = c.and("price_amount <= ?", int64(*f.MaxPrice))
	}
	if f.Online != nil {
		c = c.and("(online_until > ?) = ?", now.UnixMilli(), *f.Online)
	}
	return c
}
