// Package spectest holds a server to the OpenAPI document that it serves. A test
// that makes its requests through Transport fails on any reply that the document
// doesn't describe.
package spectest

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"
)

// documents holds a loader for each text that a server has served.
var documents sync.Map

// Transport returns a transport for the server at baseURL that reports every
// undeclared route, status, media type or body as an error of t. The reply is
// passed on either way.
func Transport(t testing.TB, baseURL string) http.RoundTripper {
	t.Helper()
	// With no timeout here, a request with "Expect: 100-continue" wouldn't wait.
	next := &http.Transport{ExpectContinueTimeout: time.Minute}
	t.Cleanup(next.CloseIdleConnections)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, baseURL+"/v1/openapi.json", nil)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := next.RoundTrip(req)
	if err != nil {
		t.Fatalf("fetching the OpenAPI document: %v", err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("fetching the OpenAPI document: status %d, error %v", resp.StatusCode, err)
	}
	once, _ := documents.LoadOrStore(string(text), sync.OnceValues(func() (*document, error) { return load(text) }))
	doc, err := once.(func() (*document, error))()
	if err != nil {
		t.Fatalf("reading the OpenAPI document: %v", err)
	}
	return &transport{t: t, doc: doc, next: next}
}

type transport struct {
	t    testing.TB
	doc  *document
	next http.RoundTripper
}

func (tr *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := tr.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	var body []byte
	// After an upgrade the body is the socket, which has no end to read to.
	if resp.StatusCode != http.StatusSwitchingProtocols {
		body, err = io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if err != nil {
			return nil, err
		}
		resp.Body = io.NopCloser(bytes.NewReader(body))
	}
	if err := tr.doc.check(req.Method, req.URL.EscapedPath(), resp.StatusCode, resp.Header, body); err != nil {
		tr.t.Errorf("%s %s answered %d against the OpenAPI document: %v\n%.2000s", req.Method, req.URL.Path, resp.StatusCode, err, body)
	}
	return resp, nil
}
