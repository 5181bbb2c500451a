package upgrade

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// hookPath is where the front takes webhooks.
const hookPath = "/hooks"

// withheld is noted once the board has answered a payment whose reply the front keeps back.
const withheld = "the reply was withheld"

// front is the commands' HTTP proxy. It notes each request, and passes it to the board.
type front struct {
	*httptest.Server
	board *url.URL
	proxy *httputil.ReverseProxy
	// heard is the transcript of the newest process.
	heard atomic.Pointer[process]
	// While withhold is set, the reply to a payment never reaches the payer.
	withhold atomic.Bool
	// While recording is set, each exchange is kept, and no reply can be a stream.
	recording atomic.Bool

	mu        sync.Mutex
	exchanges []exchange
}

func startFront(t *testing.T, boardAt string) *front {
	board, err := url.Parse(boardAt)
	must(t, err)
	f := &front{board: board, proxy: httputil.NewSingleHostReverseProxy(board)}
	f.proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	f.Server = httptest.NewServer(f)
	t.Cleanup(func() { f.CloseClientConnections(); f.Close() })
	return f
}

func (f *front) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.Method == http.MethodConnect {
		f.connect(w, req)
		return
	}
	body, _ := io.ReadAll(req.Body) // a command that was killed sends nothing more
	req.Body = io.NopCloser(bytes.NewReader(body))
	heard := f.heard.Load()
	fmt.Fprintf(heard, "%s %v\n%s\n", req.URL, req.Header, body)
	switch {
	case req.URL.Path == hookPath:
	case f.withhold.Load() && req.Header.Get("Payment-Signature") != "":
		f.proxy.ServeHTTP(httptest.NewRecorder(), req)
		fmt.Fprintln(heard, withheld)
		<-req.Context().Done()
	case f.recording.Load():
		f.record(w, req, string(body))
	default:
		f.proxy.ServeHTTP(w, req)
	}
}

// connect carries a WebSocket.
func (f *front) connect(w http.ResponseWriter, req *http.Request) {
	board, err := new(net.Dialer).DialContext(req.Context(), "tcp", f.board.Host)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer board.Close()
	command, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer command.Close()
	// The copies end when either side hangs up.
	_, _ = io.WriteString(command, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(board, command); _ = board.Close() }()
	_, _ = io.Copy(command, board)
}

func (f *front) record(w http.ResponseWriter, req *http.Request, body string) {
	req.Header.Del("Accept-Encoding")
	at, reply := time.Now(), httptest.NewRecorder()
	f.proxy.ServeHTTP(reply, req)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.exchanges = append(f.exchanges, exchange{at, req.Method, req.URL.RequestURI(), body, req.Header, reply.Code, reply.Body.String()})
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

func (f *front) recorded() []exchange {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.exchanges
}
