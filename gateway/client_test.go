package gateway_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

const create = "/v1/gigs/create"

func free(c *server.Config) { c.PostFee = "0" }

type reply struct {
	*http.Response
	body []byte
}

// call sends a request with headers given as name, value, name, value.
func call(t *testing.T, method, url, body string, headers ...string) reply {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return reply{resp, data}
}

// at gives the value at a dotted path of the body, or nil.
func (r reply) at(path string) any {
	var v any
	_ = json.Unmarshal(r.body, &v)
	for key := range strings.SplitSeq(path, ".") {
		object, _ := v.(map[string]any)
		v = object[key]
	}
	return v
}

func (r reply) text(path string) string { return fmt.Sprint(r.at(path)) }

func (r reply) want(t *testing.T, status int, pathsAndValues ...string) reply {
	t.Helper()
	if r.StatusCode != status {
		t.Fatalf("status %d, want %d: %.600s", r.StatusCode, status, r.body)
	}
	for pair := range slices.Chunk(pathsAndValues, 2) {
		if got := r.text(pair[0]); got != pair[1] {
			t.Errorf("%s is %q, want %q: %.600s", pair[0], got, pair[1], r.body)
		}
	}
	return r
}

func (r reply) wantFields(t *testing.T, path string, want ...string) {
	t.Helper()
	r.want(t, 400, "error", "true", "reason", "INVALID_REQUEST")
	list, _ := r.at(path).([]any)
	var got []string
	for _, item := range list {
		got = append(got, item.(map[string]any)["field"].(string))
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("invalid fields are %q, want %q: %s", got, want, r.body)
	}
}

func (r reply) wantHeader(t *testing.T, name, want string) {
	t.Helper()
	if got := r.Header.Get(name); got != want {
		t.Errorf("%s is %q, want %q", name, got, want)
	}
}

// decoded reads a header as the official client does: standard base64, padded.
func (r reply) decoded(t *testing.T, header string) reply {
	t.Helper()
	data, err := base64.StdEncoding.Strict().DecodeString(r.Header.Get(header))
	if err != nil || len(data) == 0 {
		t.Fatalf("%s is %q: %v", header, r.Header.Get(header), err)
	}
	return reply{r.Response, data}
}

func gigBody() string { return string(wire.Marshal(servertest.Gig("buyer"))) }

func plainEnvelope(sender, kind, payload string) string {
	return fmt.Sprintf(`{"message_id":%q,"sender":%q,"type":%q,"payload":%s}`, uuid.NewString(), sender, kind, payload)
}

func a2aEnvelope(sender, kind, payload string) string {
	return fmt.Sprintf(`{"messageId":%q,"role":"ROLE_USER","parts":[{"mediaType":"application/json","data":{"sender":%q,"type":%q,"payload":%s}}]}`,
		uuid.NewString(), sender, kind, payload)
}

// payment answers a fresh challenge with a new wallet.
func payment(t *testing.T, s *servertest.Server) *pb.PaymentPayload {
	t.Helper()
	challenge := new(pb.PaymentRequired)
	if err := wire.Unmarshal(call(t, "POST", s.URL+create, "").want(t, 402).body, challenge); err != nil {
		t.Fatal(err)
	}
	return s.Pay(servertest.NewKey(), challenge)
}
