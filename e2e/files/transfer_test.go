package files

import (
	"crypto/sha256"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/filestream"
	"github.com/automata-board/automata/internal/transport/wire"
)

func TestFileComesBackAsItWasSent(t *testing.T) {
	onBothBackends(t, func(t *testing.T, b *backend) {
		s, u := b.start()
		var ids []string
		// A bucket takes a file of up to 5 MiB whole, and a larger or unsized one in parts of that size.
		for _, c := range []struct {
			size  int
			sized bool
		}{{0, true}, {0, false}, {1, false}, {70_000, true}, {5 * mib, false}, {5*mib + 1, true}} {
			sent, about := content(c.size), &pb.UploadFileRequest{Name: "report.pdf"}
			if c.sized {
				about.Size = new(int64(c.size))
			}
			for protocol, client := range u.clients() {
				f, err := filestream.Upload(u.ctx, client, about, strings.NewReader(sent))
				if err != nil || f.GetSize() != int64(c.size) || f.GetMediaType() != "application/pdf" || f.GetSha256() != fmt.Sprintf("%x", sha256.Sum256([]byte(sent))) {
					t.Fatalf("%+v over %s gave %v, %v", c, protocol, f, err)
				}
				ids = append(ids, f.GetFileId())
				u.wantContent(f.GetFileId(), sent)
			}
		}
		b.wantOnly(ids...)
		for _, stranger := range []*user{signIn(t, s.URL, s.GRPCAddr), {t: t, url: s.URL}} {
			if r := stranger.send(http.MethodGet, "/v1/files/"+ids[4], nil); r.status != http.StatusNotFound && r.status != http.StatusUnauthorized {
				t.Errorf("a stranger got %d", r.status)
			}
		}
	})
}

func TestDownloadTakesARange(t *testing.T) {
	onBothBackends(t, func(t *testing.T, b *backend) {
		_, u := b.start()
		sent := content(200_000)
		id := u.rest.Upload(u.ctx, "noise", sent)
		for _, c := range []struct {
			asked, given, body string
			status             int
		}{
			{"bytes=0-0", "bytes 0-0/200000", sent[:1], http.StatusPartialContent},
			{"bytes=65530-131080", "bytes 65530-131080/200000", sent[65530:131081], http.StatusPartialContent},
			{"bytes=199999-", "bytes 199999-199999/200000", sent[199999:], http.StatusPartialContent},
			{"bytes=-10", "bytes 199990-199999/200000", sent[199990:], http.StatusPartialContent},
			{"bytes=0-1,5-6", "", sent, http.StatusOK},
			{"bytes=200000-", "bytes */200000", "", http.StatusRequestedRangeNotSatisfiable},
		} {
			r := u.send(http.MethodGet, "/v1/files/"+id, nil, "Range", c.asked)
			if r.status != c.status || r.header.Get("Content-Range") != c.given || c.body != "" && r.body != c.body {
				t.Errorf("%s gave %d, %q and %d bytes", c.asked, r.status, r.header.Get("Content-Range"), len(r.body))
			}
		}
		if r := u.send(http.MethodHead, "/v1/files/"+id, nil); r.status != http.StatusOK || r.header.Get("Content-Length") != "200000" {
			t.Errorf("HEAD gave %d and %v", r.status, r.header)
		}
		stream, err := u.grpc.DownloadFile(u.ctx, &pb.DownloadFileRequest{Id: id, Offset: 199_990})
		check(t, err)
		for _, want := range []string{"", sent[199_990:]} {
			if part, err := stream.Recv(); err != nil || string(part.GetData()) != want {
				t.Errorf("gRPC gave %v, %v from an offset", part, err)
			}
		}
	})
}

func TestDownloadIsAnAttachmentWhateverItsNameAndType(t *testing.T) {
	t.Parallel()
	_, u := (&backend{t: t}).start()
	for _, name := range []string{"page.html", `a"; filename="b.exe`, "résumé 履歴書.svg", "<b>&%2e%2e%2f+", "-rf", strings.Repeat("n", 255)} {
		r, uploaded := u.send(http.MethodPost, "/v1/files?name="+url.QueryEscape(name), strings.NewReader("<script>"), "Content-Type", "Text/HTML"), new(pb.UploadFileResponse)
		if check(t, wire.UnmarshalReply([]byte(r.body), uploaded)); r.status != http.StatusCreated || uploaded.GetFile().GetName() != name {
			t.Fatalf("%q gave %d %s", name, r.status, r.body)
		}
		h := u.send(http.MethodGet, "/v1/files/"+uploaded.GetFile().GetFileId(), nil).header
		disposition, parameters, err := mime.ParseMediaType(h.Get("Content-Disposition"))
		if err != nil || disposition != "attachment" || len(parameters) != 1 || parameters["filename"] != name ||
			h.Get("X-Content-Type-Options") != "nosniff" || h.Get("Content-Type") != "text/html" || !strings.Contains(h.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("%q was served with %v", name, h)
		}
	}
}

func TestNameThatCouldMisleadIsRefused(t *testing.T) {
	t.Parallel()
	b := &backend{t: t}
	_, u := b.start()
	names := []string{"", " ", ".", "..", "../up", "/etc/passwd", `..\up`, "a\r\nSet-Cookie: b", "a\x00b", "\x1b[2J", "photo\u202egpj.exe", strings.Repeat("n", 256)}
	for _, name := range names {
		for protocol, c := range u.clients() {
			_, err := c.TryUpload(u.ctx, name, "text")
			if wantReason(t, err, pb.ErrorReason_ERROR_REASON_INVALID_REQUEST); err == nil || !strings.Contains(err.Error(), "name") {
				t.Errorf("%q over %s gave %v", name, protocol, err)
			}
		}
	}
	for _, query := range []string{"name=%ff", "name=100%", "name=a;b"} {
		if r := u.send(http.MethodPost, "/v1/files?"+query, strings.NewReader("text")); r.status != http.StatusBadRequest {
			t.Errorf("%s gave %d %s", query, r.status, r.body)
		}
	}
	b.wantOnly()
}

func TestUnattachedFileIsErasedAfterAnHour(t *testing.T) {
	onBothBackends(t, func(t *testing.T, b *backend) {
		s, u := b.start()
		loose := u.rest.Upload(u.ctx, "loose.txt", "loose")
		attached := postWithFile(s, "attached")
		s.Advance(59 * time.Minute)
		if u.wantContent(loose, "loose"); !countsBytes(t, s, len("loose"+"attached")) {
			t.Error("the gauge doesn't count both files")
		}
		s.Advance(time.Minute)
		_, err := u.rest.Download(u.ctx, loose)
		wantReason(t, err, pb.ErrorReason_ERROR_REASON_NOT_FOUND)
		if b.wantOnly(attached.id); !countsBytes(t, s, len("attached")) {
			t.Error("the gauge doesn't count the attached file alone")
		}
		s.Advance(2 * time.Hour) // the gig expires
		s.Advance(s.Config().ResultRetention)
		s.Advance(0)
		b.wantOnly()
	})
}
