// Package webhooktest is a receiver of webhooks, which checks each signature with the library of Standard Webhooks.
package webhooktest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/automata-board/automata/internal/server"
)

// Secret is the one that Use gives a board.
const Secret = "whsec_YSB0ZXN0J3Mgc2VjcmV0LCAzMiBieXRlcyBsb25nLiE="

// Post is a request that has arrived.
type Post struct {
	*http.Request
	ID   string
	Body []byte
}

// SignedWith reports whether the post has a signature by a secret. The time isn't checked, since tests move a board's clock.
func (p Post) SignedWith(secret string) bool {
	verifier, err := standardwebhooks.NewWebhook(secret)
	return err == nil && verifier.VerifyIgnoringTimestamp(p.Body, p.Header) == nil
}

// Receiver answers 204 unless it is told otherwise.
type Receiver struct {
	URL string

	t      testing.TB
	posts  chan Post
	answer atomic.Pointer[http.HandlerFunc]
}

// Start starts a receiver that stops with its test.
func Start(t testing.TB) *Receiver {
	r := &Receiver{t: t, posts: make(chan Post, 4096)}
	r.Answer(Status(http.StatusNoContent))
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		answer := *r.answer.Load()
		if body, err := io.ReadAll(req.Body); err == nil {
			r.posts <- Post{req, req.Header.Get(standardwebhooks.HeaderWebhookID), body}
			answer(w, req)
		}
	}))
	t.Cleanup(func() { s.CloseClientConnections(); s.Close() })
	r.URL = s.URL
	return r
}

// Use adds the receiver to a board's.
func (r *Receiver) Use(c *server.Config) {
	c.WebhookURLs, c.WebhookSecrets = append(c.WebhookURLs, r.URL), []string{Secret}
}

// Answer sets how posts are answered from now on.
func (r *Receiver) Answer(answer http.HandlerFunc) { r.answer.Store(&answer) }

// Status answers with a status and nothing else.
func Status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// Hang never answers.
func Hang(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }

// Next waits for a post.
func (r *Receiver) Next() Post {
	r.t.Helper()
	select {
	case p := <-r.posts:
		return p
	case <-time.After(time.Minute):
		r.t.Fatal("no webhook came")
		return Post{}
	}
}

// Take gives the posts that have arrived and were not given before.
func (r *Receiver) Take() (posts []Post) {
	for len(r.posts) > 0 {
		posts = append(posts, <-r.posts)
	}
	return posts
}
