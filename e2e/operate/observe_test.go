package operate

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

func get(t *testing.T, client *http.Client, url string, header ...string) (status int, body string) {
	t.Helper()
	req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := client.Do(req)
	check(t, err)
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

func join(t *testing.T, dialer *websocket.Dialer, s *servertest.Server, id string, grant *pb.TunnelGrant) *websocket.Conn {
	t.Helper()
	ws, resp, err := dialer.Dial("ws"+strings.TrimPrefix(s.URL, "http")+"/v1/gigs/"+id+"/tunnel",
		http.Header{"Authorization": {"Bearer " + grant.GetToken()}, "X-Agent-Identity": {grant.GetAgentIdentity()}})
	check(t, err)
	resp.Body.Close()
	t.Cleanup(func() { ws.Close() })
	check(t, ws.SetReadDeadline(time.Now().Add(time.Minute)))
	return ws
}

func withMetrics(c *server.Config) { c.MetricsListen = "127.0.0.1:0" }

// metric gives the value of one series, or "".
func metric(t *testing.T, s *servertest.Server, series string) string {
	t.Helper()
	_, page := get(t, http.DefaultClient, s.MetricsURL)
	_, rest, _ := strings.Cut(page, "\n"+series+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func TestMetricsTellOfRequestsStatesHoldsAndTunnels(t *testing.T) {
	var faults facilitatortest.Faults
	s := servertest.Start(t, withMetrics, faults.Use)
	key := servertest.NewKey()
	s.Post(key)
	id := s.Post(key).GetGig().GetGigId()
	ws := join(t, websocket.DefaultDialer, s, id, s.Claim(id, "worker").GetTunnelGrant())
	check(t, ws.WriteMessage(websocket.BinaryMessage, make([]byte, 1000)))
	eventually(t, "the frame waits", func() bool { return metric(t, s, "automata_tunnel_waiting_bytes") == "1000" })

	faults.LoseRequests.Store(true)
	board, req := pb.NewLifecycleServiceClient(s.Conn), servertest.Gig("buyer")
	_, err := board.CreateGig(t.Context(), req)
	req.Payment = s.Pay(key, fault.From(err).Challenge)
	if _, err := board.CreateGig(t.Context(), req); !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD) {
		t.Fatal(err)
	}
	s.Advance(20 * time.Second)
	if status, _ := get(t, http.DefaultClient, s.URL+"/metrics"); status != http.StatusNotFound {
		t.Errorf("the public port answers /metrics with %d", status)
	}
	for series, want := range map[string]string{
		`automata_requests_total{door="grpc",rpc="CreateGig",status="201"}`: "2",
		`automata_request_duration_seconds_count{rpc="ClaimGig"}`:           "1",
		`automata_transitions_total{state="DISCOVERABLE"}`:                  "2",
		`automata_gigs{state="DISCOVERABLE"}`:                               "1",
		"automata_holds":                                                    "1", "automata_tunnel_connections": "1", "automata_ready": "1", "automata_nats_lost": "0",
	} {
		if got := metric(t, s, series); got != want {
			t.Errorf("%s is %q, want %s", series, got, want)
		}
	}
	if age := must(strconv.ParseFloat(metric(t, s, "automata_oldest_hold_seconds"), 64)); age < 20 {
		t.Errorf("the hold is %v seconds old, want at least 20", age)
	}
}

func TestTraceRunsFromTheAdapterToTheStore(t *testing.T) {
	var mu sync.Mutex
	spans := map[string]*tracepb.Span{}
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var batch collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(must(io.ReadAll(r.Body)), &batch); err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("%s: %v", r.URL, err)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, span := range batch.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
			spans[hex.EncodeToString(span.GetSpanId())] = span
		}
	}))
	defer sink.Close()
	s := servertest.Start(t, func(c *server.Config) { c.OTLPEndpoint = sink.URL })
	id := s.Post(servertest.NewKey()).GetGig().GetGigId()
	const client = "00f067aa0ba902b7"
	get(t, http.DefaultClient, s.URL+"/v1/gigs/"+id, "Traceparent", "00-4bf92f3577b34da6a3ce929d0e0e4736-"+client+"-01")
	s.Stop()

	var paths []string
	for at, span := range spans {
		if strings.Contains(span.String(), id) {
			t.Errorf("a span holds a value: %v", span)
		}
		path := ""
		for ; spans[at] != nil; at = hex.EncodeToString(spans[at].GetParentSpanId()) {
			path = " > " + spans[at].GetName() + path
		}
		paths = append(paths, at+path)
	}
	for _, want := range []string{
		client + " > HTTP GET /v1/gigs/{id} > automata.v1.RegistryService/GetGig > store read gigs",
		" > automata.v1.LifecycleService/CreateGig > store update",
	} {
		if !slices.Contains(paths, want) {
			t.Errorf("no trace is %q among %q", want, paths)
		}
	}
}

func TestBothListenersSpeakTLS(t *testing.T) {
	// httptest's certificate is for 127.0.0.1.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	pair, folder := lender.TLS.Certificates[0], t.TempDir()
	save := func(kind string, der []byte) string {
		path := filepath.Join(folder, kind)
		check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	trust.RootCAs.AddCert(lender.Certificate())
	s := servertest.Start(t, func(c *server.Config) {
		c.TLSCert, c.TLSKey = save("CERTIFICATE", pair.Certificate[0]), save("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey)))
	})
	s.Conn = must(grpc.NewClient(s.GRPCAddr, grpc.WithTransportCredentials(credentials.NewTLS(trust))))
	s.Client = party.NewClient(t.Context(), t, s.Conn, s.Now)
	defer s.Conn.Close()
	id := s.Post(servertest.NewKey()).GetGig().GetGigId()
	join(t, &websocket.Dialer{TLSClientConfig: trust}, s, id, s.Claim(id, "worker").GetTunnelGrant())
	if _, guide := get(t, lender.Client(), s.URL+"/llms.txt"); !strings.Contains(guide, "wss://127.0.0.1") {
		t.Errorf("the guide gives no wss URL:\n%s", guide)
	}
	if status, _ := get(t, http.DefaultClient, strings.Replace(s.URL, "https", "http", 1)+"/health"); status != http.StatusBadRequest {
		t.Errorf("plain HTTP got %d", status)
	}
}

func TestForwardedAddressIsBelievedOnlyFromATrustedProxy(t *testing.T) {
	for proxies, want := range map[string]string{"127.0.0.0/8": "203.0.113.7", "192.0.2.1": "127.0.0.1"} {
		s := servertest.Start(t, func(c *server.Config) { c.TrustedProxies = []string{proxies} })
		const chain = "198.51.100.1, 203.0.113.7"
		get(t, http.DefaultClient, s.URL+"/v1/gigs/discover", "X-Forwarded-For", chain)
		must(pb.NewRegistryServiceClient(s.Conn).DiscoverGigs(metadata.AppendToOutgoingContext(t.Context(), "x-forwarded-for", chain), &pb.DiscoverGigsRequest{}))
		if n := strings.Count(s.Logs(), `"client":"`+want+`"`); n != 2 {
			t.Errorf("trusting %s, %d of 2 calls came from %s:\n%s", proxies, n, want, s.Logs())
		}
	}
}
