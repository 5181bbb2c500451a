package operate

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/automata-board/automata/internal/cli/bench"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func FuzzPageToken(f *testing.F) {
	s := servertest.Start(f)
	s.Post(servertest.NewKey())
	s.Post(servertest.NewKey())
	given := must(pb.NewRegistryServiceClient(s.Conn).DiscoverGigs(f.Context(), &pb.DiscoverGigsRequest{Limit: new(int32(1))})).GetNextPageToken()
	for _, seed := range []string{given, "1", "-1", "1y2p0ij32e8e7", "zzzzzzzzzzzzzzzzzzzz", "' OR 1"} {
		f.Add(seed, `add "two*`)
	}
	f.Fuzz(func(t *testing.T, token, words string) {
		query := url.Values{"page_token": {token}, "q": {words}}.Encode()
		for _, list := range []string{"/v1/gigs/discover?", "/api/hub/v1/agents?"} {
			if status, reply := get(t, http.DefaultClient, s.URL+list+query); status != 200 && status != 400 {
				t.Fatalf("%s gave %d %s", list, status, reply)
			}
		}
	})
}

// A tool's reply is cut to what a model can read unless the caller asks for all of it.
func TestBenchListsAWholePageOverMCP(t *testing.T) {
	s := servertest.Start(t)
	for range 100 {
		s.Post(servertest.NewKey())
	}
	proxy, pages := httputil.NewSingleHostReverseProxy(must(url.Parse(s.URL))), make(chan []byte, 1)
	proxy.ModifyResponse = func(resp *http.Response) error {
		body, err := io.ReadAll(resp.Body)
		if resp.Request.URL.Path == "/mcp" {
			pages <- body
		}
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return err
	}
	front := httptest.NewServer(proxy)
	defer front.Close()
	if err := must(bench.Open(t.Context(), front.URL, &http.Transport{})).ListOverMCP(t.Context()); err != nil {
		t.Fatal(err)
	}
	if gigs := bytes.Count(<-pages, []byte(`"gig_id":`)); gigs != 100 {
		t.Errorf("the page has %d gigs", gigs)
	}
}

func BenchmarkOneClient(b *testing.B) {
	s := servertest.Start(b)
	for range 100 {
		s.Post(servertest.NewKey())
	}
	board := must(bench.Open(b.Context(), s.URL, &http.Transport{}))
	for name, step := range map[string]func(context.Context) error{"REST": board.List, "MCP": board.ListOverMCP, "whole gig": board.WholeGig} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := step(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
