package registry

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// What the listings may keep in memory.
const (
	maxListedGigs  = 4096
	maxListedBytes = 8 << 20
	maxPages       = 64
)

// listings answers from memory as far as that stays true. The database says
// which gigs are on a page, and at which revision; only what a revision looks
// like is kept. A whole page is reused only while the store vouches that the
// board hasn't changed.
type listings struct {
	mu    sync.Mutex
	gigs  *simplelru.LRU[store.Listed, listedGig]
	bytes int
	// pages are all of one stamp, and hold only gigs that are in gigs.
	pages map[query]listedPage
	stamp store.Stamp
}

type query struct {
	// filter has no Worker, which worker spells out.
	filter store.BoardFilter
	worker string
	order  store.Order
	page   store.Page
}

type listedPage struct {
	reply *pb.DiscoverGigsResponse
	// goodUntil is when the first of its gigs expires.
	goodUntil time.Time
}

type listedGig struct {
	*pb.Gig
	bytes int
}

func newListings() *listings {
	l := &listings{pages: map[query]listedPage{}}
	l.gigs, _ = simplelru.NewLRU(maxListedGigs, func(_ store.Listed, g listedGig) { // fails only for a size below 1
		wire.Thaw(g.Gig)
		l.bytes -= g.bytes
		l.forgetPages()
	})
	return l
}

func (l *listings) forgetPages() {
	for _, page := range l.pages {
		wire.ThawPage(page.reply)
	}
	clear(l.pages)
}

// page gives a reply that nobody may change.
func (l *listings) page(view store.View, stamp store.Stamp, filter store.BoardFilter, order store.Order, page store.Page) (*pb.DiscoverGigsResponse, error) {
	key := query{filter: filter, order: order, page: page}
	if filter.Worker != nil {
		key.filter.Worker, key.worker = nil, fmt.Sprint(*filter.Worker)
	}
	l.mu.Lock()
	kept, current := l.pages[key], stamp != 0 && stamp == l.stamp
	l.mu.Unlock()
	if current && kept.goodUntil.After(view.Now) {
		return kept.reply, nil
	}

	listed, next, err := view.Board(filter, order, page)
	if err != nil {
		return nil, err
	}
	gigs, err := l.present(view, listed)
	if err != nil {
		return nil, err
	}
	reply := &pb.DiscoverGigsResponse{Count: int32(len(gigs)), Gigs: gigs, NextPageToken: next}
	l.mu.Lock()
	defer l.mu.Unlock()
	if stamp > l.stamp || len(l.pages) >= maxPages {
		l.forgetPages()
	}
	if stamp >= max(l.stamp, 1) && len(gigs) > 0 && !slices.ContainsFunc(listed, func(g store.Listed) bool { return !l.gigs.Contains(g) }) {
		if stale, ok := l.pages[key]; ok {
			wire.ThawPage(stale.reply)
		}
		wire.FreezePage(reply)
		expiries := present.All(gigs, func(g *pb.Gig) time.Time { return g.GetExpiresAt().AsTime() })
		l.stamp, l.pages[key] = stamp, listedPage{reply, slices.MinFunc(expiries, time.Time.Compare)}
	}
	return reply, nil
}

// present leaves out a gig that was claimed after it was listed.
func (l *listings) present(view store.View, listed []store.Listed) ([]*pb.Gig, error) {
	gigs := make([]*pb.Gig, len(listed))
	var missing []int64
	l.mu.Lock()
	for i, key := range listed {
		if g, ok := l.gigs.Get(key); ok {
			gigs[i] = g.Gig
		} else {
			missing = append(missing, key.Seq)
		}
	}
	l.mu.Unlock()
	if len(missing) == 0 {
		return gigs, nil
	}

	found, err := view.OpenGigs(missing)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, key := range listed {
		if g := found[key.Seq]; g != nil {
			key.Revision = g.Revision
			entry, ok := l.gigs.Get(key)
			if !ok {
				entry.Gig = present.Gig(g)
				entry.bytes = wire.Freeze(entry.Gig)
				l.bytes += entry.bytes
				l.gigs.Add(key, entry)
			}
			gigs[i] = entry.Gig
		}
	}
	for l.bytes > maxListedBytes {
		l.gigs.RemoveOldest()
	}
	return slices.DeleteFunc(gigs, func(g *pb.Gig) bool { return g == nil }), nil
}
