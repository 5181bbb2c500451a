package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// splicer writes large results into a reply without passing them through the MCP library,
// which scans a result three times as it nests it. The library gets a random marker in place
// of each large value, and Write replaces the marker.
//
// It halves the cost of a listing of 100 gigs. On two cores, with inlining off,
// BenchmarkOneClient/MCP takes 1.7 ms and 112 KB with it, and 4.2 ms and 309 KB without.
type splicer struct {
	http.ResponseWriter
	// mu guards against a report of progress, which another goroutine writes.
	mu     sync.Mutex
	pieces []piece
}

type piece struct {
	marker, value []byte
	// quoted says that the value is to be written as a string.
	quoted bool
}

type splicerKey struct{}

// minSpliced is the smallest value that is worth a marker.
const minSpliced = 4 << 10

var spliceBuffers = sync.Pool{New: func() any { return new([]byte) }}

func spliced(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := &splicer{ResponseWriter: w}
		next.ServeHTTP(s, r.WithContext(context.WithValue(r.Context(), splicerKey{}, s)))
	})
}

// placeholder gives a marker for a large value, and a small one unchanged. The value
// is text if quoted is set, and otherwise JSON.
func placeholder(ctx context.Context, value []byte, quoted bool) []byte {
	s, ok := ctx.Value(splicerKey{}).(*splicer)
	if !ok || len(value) < minSpliced {
		return value
	}
	marker := []byte(`"` + rand.Text() + `"`)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pieces = append(s.pieces, piece{marker, value, quoted})
	if quoted {
		return marker[1 : len(marker)-1]
	}
	return marker
}

// Write replaces the markers in a message. It relies on the library writing each message
// in one call, with the markers in the order in which they were made.
func (s *splicer) Write(message []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	buffer := spliceBuffers.Get().(*[]byte)
	defer spliceBuffers.Put(buffer)
	out, rest := (*buffer)[:0], message
	for _, p := range s.pieces {
		if before, after, found := bytes.Cut(rest, p.marker); found {
			if out, rest = append(out, before...), after; p.quoted {
				out, _ = jsontext.AppendQuote(out, p.value) // it fails only for invalid UTF-8, which it replaces
			} else {
				out = append(out, p.value...)
			}
		}
	}
	out = append(out, rest...)
	*buffer = out
	if _, err := s.ResponseWriter.Write(out); err != nil {
		return 0, err
	}
	return len(message), nil
}

// Flush lets the library stream.
func (s *splicer) Flush() {
	_ = http.NewResponseController(s.ResponseWriter).Flush() // the next write fails too
}
