package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// splicer writes large results into a reply without passing them through the MCP library,
// which scans a result three times as it nests it. The library gets a random marker in place
// of each large value, and Write replaces the marker.
//
// It is kept for its speed. On two cores, with inlining off, a listing of 100 gigs
// (BenchmarkOneClient/MCP) takes 0.3 ms and 44 KB with it, and 2.2 ms and 200 KB without.
type splicer struct {
	http.ResponseWriter
	// mu guards against a report of progress, which another goroutine writes.
	mu     sync.Mutex
	pieces []piece
}

// piece is two JSON values: the marker, and what replaces it.
type piece struct{ marker, value []byte }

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

// mark gives the string that stands for a JSON value in the reply.
func mark(ctx context.Context, value []byte) string {
	s, marker := ctx.Value(splicerKey{}).(*splicer), rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pieces = append(s.pieces, piece{[]byte(`"` + marker + `"`), value})
	return marker
}

// jsonValue is JSON for a result.
type jsonValue []byte

// placeholder gives a marker for a large value, and a small one unchanged.
func (v jsonValue) placeholder(ctx context.Context) any {
	if len(v) < minSpliced {
		return json.RawMessage(v)
	}
	return mark(ctx, v)
}

// textValue is a text for a result. It has one of its fields.
type textValue struct {
	small string
	// large is a JSON string.
	large []byte
}

func newTextValue(text []byte) textValue {
	if len(text) < minSpliced {
		return textValue{small: string(text)}
	}
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)*5/4), text) // it fails only for invalid UTF-8, which it replaces
	return textValue{large: quoted}
}

// placeholder gives a marker for a large text, and a small one unchanged.
func (v textValue) placeholder(ctx context.Context) string {
	if v.large == nil {
		return v.small
	}
	return mark(ctx, v.large)
}

// isJSON reports whether the reply is one message, and not an event stream.
func (s *splicer) isJSON() bool { return s.Header().Get("Content-Type") == "application/json" }

// WriteHeader leaves the header of a plain success to Write, which knows its length.
func (s *splicer) WriteHeader(status int) {
	if status != http.StatusOK || !s.isJSON() {
		s.ResponseWriter.WriteHeader(status)
	}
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
			out, rest = append(append(out, before...), p.value...), after
		}
	}
	out = append(out, rest...)
	*buffer = out
	if s.isJSON() {
		s.Header().Set("Content-Length", strconv.Itoa(len(out)))
	}
	if _, err := s.ResponseWriter.Write(out); err != nil {
		return 0, err
	}
	return len(message), nil
}

// Flush lets the library stream.
func (s *splicer) Flush() {
	_ = http.NewResponseController(s.ResponseWriter).Flush() // the next write fails too
}
