package spectest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const sample = `{"openapi": "3.1.0",
"paths": {
  "/things/{id}": {"get": {"responses": {
    "200": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Thing"}}}},
    "429": {"$ref": "#/components/responses/Slow"},
    "default": {"content": {"application/json": {"schema": {}}}}}}},
  "/things/all": {"get": {"responses": {"200": {"content": {"application/json": {"schema": {"type": "array"}}}}}}}},
"components": {
  "schemas": {"Thing": {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}, "at": {"format": "date-time"}}}},
  "responses": {"Slow": {"headers": {"Retry-After": {"required": true}}}}}}`

type recorder struct {
	testing.TB
	errors string
}

func (r *recorder) Errorf(format string, args ...any) { r.errors += fmt.Sprintf(format, args...) }

func TestOnlyRepliesThatTheDocumentDescribesPass(t *testing.T) {
	const json = "application/json"
	for _, c := range []struct {
		name, path      string
		status          int
		mediaType, body string
		complaint       string
	}{
		{"a good reply", "/things/1", 200, json, `{"n": 1}`, ""},
		{"a literal path", "/things/all", 200, json, `[]`, ""},
		{"an unknown route that says so", "/other", 404, json, `{}`, ""},
		{"a wrong type", "/things/1", 200, json, `{"n": "1"}`, "want integer"},
		{"a wrong format", "/things/1", 200, json, `{"n": 1, "at": "noon"}`, "date-time"},
		{"an undeclared status", "/things/1", 409, json, `{}`, "status isn't declared"},
		{"an undeclared route", "/other", 200, json, `{}`, "route isn't declared"},
		{"an undeclared media type", "/things/1", 200, "text/html", `<p>`, "media type"},
		{"a missing header", "/things/1", 429, json, ``, "Retry-After"},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/v1/openapi.json" {
					_, _ = io.WriteString(w, sample)
					return
				}
				w.Header().Set("Content-Type", c.mediaType)
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			}))
			defer server.Close()
			seen := &recorder{TB: t}
			resp, err := (&http.Client{Transport: Transport(seen, server.URL)}).Get(server.URL + c.path)
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			if body, _ := io.ReadAll(resp.Body); string(body) != c.body {
				t.Errorf("the caller got %q, want %q", body, c.body)
			}
			if (seen.errors == "") != (c.complaint == "") || !strings.Contains(seen.errors, c.complaint) {
				t.Errorf("reported %q, want %q", seen.errors, c.complaint)
			}
		})
	}
}
