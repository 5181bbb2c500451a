package store

import (
	"math"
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
	// UnderWay leaves only the gigs that have a worker, and are not yet accepted or ended.
	UnderWay bool
}

func (f PartyFilter) states() []gig.State {
	states := []gig.State{gig.Claimed, gig.TunnelGranted, gig.InProgress, gig.Delivered}
	if !f.UnderWay {
		states = append(states, gig.Discoverable, gig.Completed, gig.Closed, gig.Cancelled, gig.Expired, gig.Failed)
	}
	return slices.DeleteFunc(states, func(s gig.State) bool { return f.State != "" && s != f.State })
}

// newest selects the seq of the newest gigs below a place, from each range of the indexes that the filter has.
func (f PartyFilter) newest(before int64, limit int) condition {
	var ranges []string
	var args []any
	for _, index := range partyIndexes {
		if f.Role != "" && f.Role != index.role {
			continue
		}
		for _, state := range f.states() {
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
	states := filter.states()
	if err != nil || len(states) == 0 {
		return nil, "", err
	}
	newest := filter.newest(before, limit+1)
	rows, next, err := gigColumns().page(v.db.Where("seq IN ("+newest.sql+")", newest.args...), page)
	// A timer that has fired and isn't saved yet may have changed the state, or sent the worker away.
	return slices.DeleteFunc(each(rows, v.current), func(g *gig.Gig) bool {
		return !slices.Contains(states, g.State) || !g.HasParty(filter.Wallet)
	}), next, err
}

// PublicGigsOf gives the newest gigs that anyone may see, and that show the wallet
// as their payer or their proven worker. It looks only through the wallet's latest.
func (v View) PublicGigsOf(wallet string) ([]*gig.Gig, error) {
	const window, limit = 500, 20
	latest := PartyFilter{Wallet: wallet}.newest(math.MaxInt64, window)
	// The CASE keeps an engine from choosing another index than that of seq.
	c := where("seq IN ("+latest.sql+")", latest.args...).and("CASE WHEN "+shownToAll+" AND ? IN (buyer_wallet, worker_wallet) THEN 1 END = 1", wallet)
	gigs, err := v.allGigs(v.db.Where(c.sql, c.args...).Order("seq + 0 DESC").Limit(limit))
	return slices.DeleteFunc(gigs, func(g *gig.Gig) bool { return g.Buyer.Wallet != wallet && g.Worker.Wallet != wallet }), err
}
