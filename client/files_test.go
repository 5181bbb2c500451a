package client_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestFilesComeBackAsTheyWereSentToTheirOwnerAlone(t *testing.T) {
	overEachTransport(t, func(t *testing.T, s *servertest.Server, dial dialer) {
		ctx, files := t.Context(), dial(withWallet(s, 0)).Files()
		for _, size := range []int{0, 1, 300_000} {
			content := noise(size)
			stored := must(files.Upload(ctx, "ü & co.bin", bytes.NewReader(content)))
			var back bytes.Buffer
			if err := files.Download(ctx, stored, &back); err != nil || !bytes.Equal(back.Bytes(), content) {
				t.Errorf("%d bytes came back as %d: %v", size, back.Len(), err)
			}
			if got := must(files.Stat(ctx, stored.GetFileId())); got.GetName() != "ü & co.bin" || got.GetSize() != int64(size) {
				t.Errorf("Stat gave %v", got)
			}
			if _, err := dial(withWallet(s, 0)).Files().Stat(ctx, stored.GetFileId()); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_NOT_FOUND {
				t.Errorf("a stranger got %v", err)
			}
		}
	})
}

func noise(size int) []byte {
	return must(io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), int64(size))))
}

// fileCutter cuts the first upload, and every download, after some bytes.
type fileCutter struct{ uploads, downloads int }

func (c *fileCutter) RoundTrip(r *http.Request) (*http.Response, error) {
	cut := func(body io.ReadCloser) io.ReadCloser {
		return struct {
			io.Reader
			io.Closer
		}{io.MultiReader(io.LimitReader(body, 100_000), iotest.ErrReader(io.ErrUnexpectedEOF)), body}
	}
	if r.URL.Path == "/v1/files" {
		if c.uploads++; c.uploads == 1 {
			r = r.Clone(r.Context())
			r.Body = cut(r.Body)
		}
	}
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err == nil && strings.HasPrefix(r.URL.Path, "/v1/files/") {
		c.downloads++
		resp.Body = cut(resp.Body)
	}
	return resp, err
}

func TestTransfersOutlastCutConnections(t *testing.T) {
	s, cutter := servertest.Start(t), new(fileCutter)
	config, content := withWallet(s, 0), noise(250_000)
	config.HTTPClient = &http.Client{Transport: cutter}
	files := overREST(s)(config).Files()
	var back bytes.Buffer
	err := files.Download(t.Context(), must(files.Upload(t.Context(), "a.bin", bytes.NewReader(content))), &back)
	if err != nil || !bytes.Equal(back.Bytes(), content) || cutter.uploads != 2 || cutter.downloads < 3 {
		t.Errorf("got %d bytes after %+v: %v", back.Len(), cutter, err)
	}
}

func TestSaveReplacesNothingAndStaysInItsFolder(t *testing.T) {
	s, ctx, parent := servertest.Start(t), t.Context(), t.TempDir()
	files, dir := overREST(s)(withWallet(s, 0)).Files(), filepath.Join(parent, "out")
	stored := must(files.Upload(ctx, "a.txt", strings.NewReader("theirs")))
	if err := errors.Join(
		os.Mkdir(dir, 0o700), os.Symlink("../outside", filepath.Join(dir, "a.txt")), os.WriteFile(filepath.Join(dir, "a-2.txt"), []byte("mine"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if paths := must(files.Save(ctx, dir, stored)); paths[0] != filepath.Join(dir, "a-3.txt") || string(must(os.ReadFile(paths[0]))) != "theirs" {
			t.Errorf("saved as %v", paths)
		}
	}
	lies := []*pb.File{{Name: "b.txt", Sha256: strings.Repeat("0", 64)}, {Name: "b.txt", Size: 7}}
	for _, name := range []string{"../outside", filepath.Join(parent, "outside"), "..", ".", `..\outside`, "a\nb"} {
		lies = append(lies, &pb.File{Name: name})
	}
	for _, lie := range lies {
		wanted := proto.CloneOf(stored)
		proto.Merge(wanted, lie)
		if paths, err := files.Save(ctx, dir, wanted); err == nil {
			t.Errorf("%v was saved as %v", lie, paths)
		}
	}
	if inside, beside := must(os.ReadDir(dir)), must(os.ReadDir(parent)); len(inside) != 3 || len(beside) != 1 {
		t.Errorf("the folder has %v, and its parent %v", inside, beside)
	}
}

func TestAFreeBoardTakesAGigWithFiles(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.PostFee = "0" })
	buyer, task := overREST(s)(withWallet(s, 0)), client.TextTask("read this")
	task.Files = []string{must(buyer.Files().Upload(t.Context(), "a.txt", strings.NewReader("a"))).GetFileId()}
	if files := must(buyer.Post(t.Context(), task)).Gig.GetFiles(); len(files) != 1 {
		t.Errorf("the gig has %v", files)
	}
}

func TestABoardWithoutFilesIsSentNone(t *testing.T) {
	s, ctx := servertest.Start(t, func(c *server.Config) { c.Files = "off" }), t.Context()
	buyer, task := overREST(s)(withWallet(s, opening)), client.TextTask("read this")
	task.Files = []string{client.NewMessageID()}
	_, upload := buyer.Files().Upload(ctx, "a.txt", strings.NewReader("a"))
	_, hire := buyer.Hire(ctx, task, client.HireOptions{})
	_, buy := buyer.Buy(ctx, s.Sell().Offering, hello, client.BuyOptions{MaxPrice: opening, Files: task.GetFiles()})
	for _, err := range []error{upload, hire, buy} {
		if !errors.Is(err, client.ErrUnsupported) || buyer.Authorized() != 0 {
			t.Errorf("got %v, and signed for %d", err, buyer.Authorized())
		}
	}
}
