package store

import (
	"slices"
	"strings"

	"github.com/automata-board/automata/internal/domain/gig"
)

// partyIndexes are the places where a gig names a proven wallet, each spelt as its index is.
var partyIndexes = []struct {
	role gig.Role
	sql  string
}{
	{gig.Buyer, "public AND buyer_wallet <> '' AND buyer_wallet = ?"},
	{gig.Buyer, "cheque_signer <> '' AND cheque_signer <> buyer_wallet AND cheque_signer = ?"},
	{gig.Worker, "worker_wallet <> '' AND worker_wallet = ?"},
}

// PartyFilter selects the gigs in which a wallet is a proven party. Role and State may be empty.
type PartyFilter struct {
	Wallet string
	Role   gig.Role
	State  gig.State
}

// newest selects the seq of the newest gigs below a place, from each range of the indexes that the filter has.
func (f PartyFilter) newest(before int64, limit int) condition {
	states := []gig.State{f.State}
	if f.State == "" {
		states = []gig.State{
			gig.Discoverable, gig.Claimed, gig.TunnelGranted, gig.InProgress, gig.Delivered, gig.Completed, gig.Closed, gig.Cancelled, gig.Expired, gig.Failed,
		}
	}
	var ranges []string
	var args []any
	for _, index := range partyIndexes {
		if f.Role != "" && f.Role != index.role {
			continue
		}
		for _, state := range states {
			// Given "=", PostgreSQL drops the state from the order, and may then read the whole board by seq.
			ranges = append(ranges, "SELECT seq FROM (SELECT seq FROM gigs WHERE "+index.sql+
				" AND state IN (?, ?) AND seq < ? ORDER BY state DESC, seq DESC LIMIT ?) AS newest")
			args = append(args, f.Wallet, state, state, before, limit)
		}
	}
	return where(strings.Join(ranges, " UNION ")+" ORDER BY seq DESC LIMIT ?", append(args, limit)...)
}

// GigsOf lists a wallet's gigs, newest first.
func (v View) GigsOf(filter PartyFilter, page Page) ([]*gig.Gig, string, error) {
	before, limit, err := page.bounds()
	if err != nil {
		return nil, "", err
	}
	newest := filter.newest(before, limit+1)
	rows, next, err := gigColumns().page(v.db.Where("seq IN ("+newest.sql+")", newest.args...), page)
	// A timer that has fired and isn't saved yet may have changed the state, or sent the worker away.
	return slices.DeleteFunc(each(rows, v.current), func(g *gig.Gig) bool {
		return filter.State != "" && g.State != filter.State || !g.HasParty(filter.Wallet)
	}), next, err
}
