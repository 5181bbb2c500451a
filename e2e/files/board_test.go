package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/s3test"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/restconn"
)

const mib = 1 << 20

var seaweed s3test.Store

func TestMain(m *testing.M) {
	defer seaweed.Stop()
	binarytest.Main(m)
}

// A backend is where one board keeps its files. bucket is nil for the data folder.
type backend struct {
	t      *testing.T
	data   string
	bucket *s3test.Prefix
}

func onBothBackends(t *testing.T, scenario func(*testing.T, *backend)) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) { scenario(t, &backend{t: t}) })
	t.Run("bucket", func(t *testing.T) { scenario(t, &backend{t: t, bucket: seaweed.Prefix(t)}) })
}

func inBucket(p *s3test.Prefix) func(*server.Config) {
	return func(c *server.Config) {
		c.Files, c.S3Endpoint, c.S3Key = p.URL, p.Endpoint, blob.AccessKey{ID: s3test.KeyID, Secret: s3test.Secret}
	}
}

// list names all that is kept, whole or not.
func (b *backend) list() (names []string) {
	if b.bucket != nil {
		return b.bucket.List()
	}
	entries, err := os.ReadDir(filepath.Join(b.data, blob.FolderName))
	if !errors.Is(err, fs.ErrNotExist) {
		check(b.t, err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (b *backend) wantOnly(ids ...string) {
	b.t.Helper()
	if kept := b.list(); !slices.Equal(slices.Sorted(slices.Values(kept)), slices.Sorted(slices.Values(ids))) {
		b.t.Errorf("kept are %v, want %v", kept, ids)
	}
}

func (b *backend) awaitHalfFile() {
	b.t.Helper()
	eventually(b.t, "a file is partly stored", func() bool {
		return slices.ContainsFunc(b.list(), func(name string) bool { return strings.HasSuffix(name, ".part") })
	})
}

// A user is signed in, and reaches a board over both protocols.
type user struct {
	t          *testing.T
	url, token string
	ctx        context.Context
	grpc, rest *party.Client
}

func signIn(t *testing.T, url, grpcAddr string) *user {
	t.Helper()
	u := user{t: t}.at(url, grpcAddr)
	u.token = u.grpc.SignedIn(party.New()).Token
	u.ctx = party.Bearer(t.Context(), u.token)
	return u
}

// at gives the same user at another server.
func (u user) at(url, grpcAddr string) *user {
	conn, err := grpc.NewClient(grpcAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(u.t, err)
	u.t.Cleanup(func() { _ = conn.Close() })
	rest, err := restconn.New(url, http.DefaultClient)
	check(u.t, err)
	u.url, u.grpc, u.rest = url, party.NewClient(u.t.Context(), u.t, conn, time.Now), party.NewClient(u.t.Context(), u.t, rest, time.Now)
	return &u
}

func (u *user) clients() map[string]*party.Client {
	return map[string]*party.Client{"grpc": u.grpc, "rest": u.rest}
}

func (u *user) wantContent(id, want string) {
	u.t.Helper()
	for protocol, c := range u.clients() {
		if got, err := c.Download(u.ctx, id); err != nil || got != want {
			u.t.Errorf("%s gave %d bytes and %v, want the %d that were sent", protocol, len(got), err, len(want))
		}
	}
}

// A reply is an HTTP response that has been read.
type reply struct {
	status int
	header http.Header
	body   string
}

// send makes a plain HTTP request. Its headers are pairs of a name and a value.
func (u *user) send(method, path string, body io.Reader, headers ...string) reply {
	u.t.Helper()
	req, err := http.NewRequestWithContext(u.t.Context(), method, u.url+path, body)
	check(u.t, err)
	req.Header.Set("Authorization", "Bearer "+u.token)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	check(u.t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	check(u.t, err)
	return reply{resp.StatusCode, resp.Header, string(text)}
}

// start runs a board in this process.
func (b *backend) start(tune ...func(*server.Config)) (*servertest.Server, *user) {
	b.t.Helper()
	if b.bucket != nil {
		tune = slices.Insert(tune, 0, inBucket(b.bucket))
	}
	s := servertest.Start(b.t, append(tune, func(c *server.Config) { c.MetricsListen = "127.0.0.1:0" })...)
	b.data = s.Config().Data
	return s, signIn(b.t, s.URL, s.GRPCAddr)
}

// serve runs the binary. A second call is a restart.
func (b *backend) serve(flags ...string) *binarytest.Server {
	b.t.Helper()
	if b.data == "" {
		b.data = b.t.TempDir()
	}
	if b.bucket == nil {
		return binarytest.Serve(b.t, b.data, flags...)
	}
	secrets := filepath.Join(b.t.TempDir(), "secrets.env")
	check(b.t, os.WriteFile(secrets, fmt.Appendf(nil, "AWS_ACCESS_KEY_ID=%s\nAWS_SECRET_ACCESS_KEY=%s\n", s3test.KeyID, s3test.Secret), 0o600))
	return binarytest.Serve(b.t, b.data, append(flags, "--files", b.bucket.URL, "--s3-endpoint", b.bucket.Endpoint, "--env-file", secrets)...)
}

// countsBytes reports whether the board's gauge of files stands at a number below a million.
func countsBytes(t *testing.T, s *servertest.Server, n int) bool {
	metrics := (&user{t: t, url: s.MetricsURL}).send(http.MethodGet, "", nil)
	return strings.Contains(metrics.body, fmt.Sprintf("\nautomata_file_bytes %d\n", n))
}

// noise gives bytes that no store can compress.
func noise(size int) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), int64(size)) }

func content(size int) string {
	var b strings.Builder
	_, _ = io.Copy(&b, noise(size)) // neither side can fail
	return b.String()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantReason(t *testing.T, err error, reason pb.ErrorReason) {
	t.Helper()
	if !fault.Is(err, reason) {
		t.Errorf("got %v, want %v", err, reason)
	}
}

// eventually waits for something that no clock of the test's can hurry.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

// An input is a file of a gig that is open for two hours.
type input struct {
	id    string
	buyer party.Party
}

func postWithFile(s *servertest.Server, text string) input {
	buyer := s.SignedIn(party.New())
	id := s.Upload(s.WithToken(buyer), "input.txt", text)
	return input{id, s.PostAs(buyer, func(task *pb.TaskDelegation) { task.Files, task.TtlMinutes = []string{id}, 120 })}
}
