package gateway

import (
	"sync"
	"time"
)

// lastModified dates a document by when this server first gave its present content.
// The root card counts the open gigs, so no stored time tells when it changed.
type lastModified struct {
	mu   sync.Mutex
	etag string
	at   time.Time
}

// of gives the date of the content with this ETag. Dates have whole seconds, so
// unique is false while other content has had the same date.
func (m *lastModified) of(etag string, now time.Time) (at time.Time, unique bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch now = now.Truncate(time.Second); {
	case etag == m.etag:
	case now.After(m.at):
		m.etag, m.at = etag, now
	default:
		m.etag = "" // the next request in a later second dates it anew
	}
	return m.at, etag == m.etag
}
