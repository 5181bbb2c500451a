package cluster

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/natstest"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// patience bounds each wait, so that a hang is a failure with a name.
const patience = 45 * time.Second

func TestMain(m *testing.M) { binarytest.Main(m) }

// cluster is all that the nodes of one board share.
type cluster struct {
	t           *testing.T
	postgres    *pgtest.Server
	nats        *natstest.Server
	facilitator *facilitator
	balancer    *balancer
	flags       []string
}

func newCluster(t *testing.T, flags ...string) *cluster {
	c := &cluster{t: t, postgres: pgtest.Start(t), nats: natstest.Start(t), facilitator: startFacilitator(t), balancer: startBalancer(t)}
	c.flags = append([]string{
		"--database", c.postgres.Database(t), "--nats", c.nats.URL, "--secret-key", strings.Repeat("5a", 32), "--public-url", c.balancer.URL,
		"--facilitator-mode", "remote", "--facilitator-url", c.facilitator.URL + "/x402", "--pay-to", newAddress(),
		"--rate-limit", "0", "--max-open-claims", "0",
	}, flags...)
	return c
}

// startNode starts a node, which the balancer doesn't know yet.
func (c *cluster) startNode() *binarytest.Server {
	node := binarytest.Serve(c.t, c.t.TempDir(), c.flags...)
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Logf("the last complaints of the node at %s:\n%s", node.URL, complaints(node.Logs()))
		}
	})
	return node
}

func complaints(logs string) string {
	var lines []string
	for line := range strings.Lines(logs) {
		if !strings.Contains(line, `"level":"INFO"`) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-10):], "")
}

// balancer gives each request to the next node. It has no stickiness, and repeats nothing.
type balancer struct {
	*httptest.Server

	mu    sync.Mutex
	nodes []*binarytest.Server
	turn  int
}

func startBalancer(t *testing.T) *balancer {
	b, transport := new(balancer), newTransport(t)
	b.Server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", b.next() },
		Transport:    transport,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		ErrorLog:     log.New(io.Discard, "", 0),
	})
	t.Cleanup(b.Close)
	return b
}

// use replaces the nodes for new requests. Open connections stay where they are.
func (b *balancer) use(nodes ...*binarytest.Server) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.nodes = slices.Clone(nodes)
}

// next gives no host while there is no node, which fails the request.
func (b *balancer) next() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.nodes) == 0 {
		return ""
	}
	b.turn++
	return b.nodes[b.turn%len(b.nodes)].Addr
}

func newTransport(t *testing.T) *http.Transport {
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func newAddress() string { return servertest.Address(servertest.NewKey()) }

// bounded gives the test's context with a deadline.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
