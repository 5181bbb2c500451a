package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// The library scans a result three times over as it nests it in a reply, which
// takes far longer than to list the gigs. So it is given a marker in place of
// each large value, and the value goes in as the reply is written.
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

// minSpliced is the size from which that pays.
const minSpliced = 4 << 10

var spliceBuffers = sync.Pool{New: func() any { return new([]byte) }}

func spliced(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := &splicer{ResponseWriter: w}
		next.ServeHTTP(s, r.WithContext(context.WithValue(r.Context(), splicerKey{}, s)))
	})
}

// standIn gives what to hand the library for a text, or for JSON if it isn't quoted.
func standIn(ctx context.Context, value []byte, quoted bool) []byte {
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

// Write counts on getting each message whole, and its pieces in the order in which they were made.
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
