package cluster

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

// page is a reply as plain HTTP shows it.
type page struct {
	status     int
	retryAfter string
	body       []byte
}

func fetch(t *testing.T, method, url string, body []byte) page {
	t.Helper()
	req, err := http.NewRequestWithContext(bounded(t), method, url, bytes.NewReader(body))
	must(t, err)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	must(t, err)
	return page{resp.StatusCode, resp.Header.Get("Retry-After"), body}
}

func get(t *testing.T, node *binarytest.Server, path string) page {
	t.Helper()
	return fetch(t, http.MethodGet, node.URL+path, nil)
}

// postFree posts to a board that charges no fee.
func postFree(t *testing.T, node *binarytest.Server, req *pb.CreateGigRequest) page {
	t.Helper()
	return fetch(t, http.MethodPost, node.URL+"/v1/gigs/create", wire.Marshal(req))
}

func (p page) want(t *testing.T, what string, status int) {
	t.Helper()
	if p.status != status {
		t.Fatalf("%s: status %d, want %d: %s", what, p.status, status, p.body)
	}
}

func (p page) wantUnavailable(t *testing.T, what string) {
	t.Helper()
	p.want(t, what, http.StatusServiceUnavailable)
	if seconds, err := strconv.Atoi(p.retryAfter); err != nil || seconds < 1 {
		t.Errorf("%s: Retry-After is %q", what, p.retryAfter)
	}
}

// gigPath gives the path of the gig that a post made.
func (p page) gigPath(t *testing.T) string {
	t.Helper()
	p.want(t, "posting", http.StatusCreated)
	reply := new(pb.CreateGigResponse)
	must(t, wire.UnmarshalReply(p.body, reply))
	return "/v1/gigs/" + reply.GetGig().GetGigId()
}

func awaitHealth(t *testing.T, node *binarytest.Server, status int) {
	t.Helper()
	eventually(t, "/health gives "+strconv.Itoa(status), func() bool { return get(t, node, "/health").status == status })
}

func TestLostDatabaseGives503sUntilItIsBack(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--post-fee", "0")
	node := c.startNode()
	gig := postFree(t, node, servertest.Gig("buyer")).gigPath(t)
	get(t, node, "/health").want(t, "/health", http.StatusOK)

	must(t, c.postgres.Crash())
	refused := servertest.Gig("buyer")
	postFree(t, node, refused).wantUnavailable(t, "a post")
	get(t, node, gig).wantUnavailable(t, "a gig")
	get(t, node, "/v1/gigs/discover").wantUnavailable(t, "the listing")
	get(t, node, "/health").want(t, "/health", http.StatusServiceUnavailable)

	must(t, c.postgres.Start())
	awaitHealth(t, node, http.StatusOK)
	get(t, node, gig).want(t, "the gig from before the crash", http.StatusOK)
	get(t, node, postFree(t, node, refused).gigPath(t)).want(t, "the gig that was refused before", http.StatusOK)
}
