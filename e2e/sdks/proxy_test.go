package sdks

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// proxy is the board's public address. It outlasts a restart, and can lose a reply.
type proxy struct {
	url string
	// payments counts the requests that carried one.
	payments atomic.Int64

	mu sync.Mutex
	// board is where requests go. While it is empty, they are cut off.
	board  string
	losses map[string]loss
}

type loss struct {
	happened chan struct{}
	// outage cuts the board off from then on.
	outage bool
}

func newProxy(t *testing.T) *proxy {
	p := &proxy{losses: map[string]loss{}}
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:        p.route,
		ModifyResponse: p.filter,
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:       log.New(io.Discard, "", 0),
	})
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *proxy) forwardTo(addr string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.board = addr
}

// loseReply drops the next reply that says that a POST to a path with this ending took effect.
func (p *proxy) loseReply(ending string, outage bool) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.losses[ending] = loss{make(chan struct{}), outage}
	return p.losses[ending].happened
}

func (p *proxy) route(r *httputil.ProxyRequest) {
	if r.In.Header.Get("PAYMENT-SIGNATURE") != "" {
		p.payments.Add(1)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	r.Out.URL.Scheme, r.Out.URL.Host = "http", p.board
}

func (p *proxy) filter(reply *http.Response) error {
	if reply.Request.Method != http.MethodPost || reply.StatusCode/100 != 2 || reply.StatusCode == http.StatusNoContent {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for ending, l := range p.losses {
		if strings.HasSuffix(reply.Request.URL.Path, ending) {
			if l.outage {
				p.board = ""
			}
			delete(p.losses, ending)
			close(l.happened)
			return errors.New("the reply is lost")
		}
	}
	return nil
}
