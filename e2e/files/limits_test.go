package files

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/transport/filestream"
)

// beginPost sends the head of an upload, and leaves its body to the caller.
func (u *user) beginPost(size int, header string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(u.url, "http://"))
	check(u.t, err)
	u.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "POST /v1/files?name=large HTTP/1.1\r\nHost: board\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n%s\r\n", u.token, size, header)
	check(u.t, err)
	return conn
}

func wantStatus(t *testing.T, conn net.Conn, status int) {
	t.Helper()
	if line, err := bufio.NewReader(conn).ReadString('\n'); !strings.HasPrefix(line, fmt.Sprint("HTTP/1.1 ", status)) {
		t.Errorf("got %q, %v, want %d", line, err, status)
	}
}

func TestFileOverTheLimitIsRefusedBeforeItsBytes(t *testing.T) {
	onBothBackends(t, func(t *testing.T, b *backend) {
		_, u := b.start(func(c *server.Config) { c.MaxFileSize = 1 })
		const asks = "Expect: 100-continue\r\n"
		wantStatus(t, u.beginPost(mib+1, asks), http.StatusRequestEntityTooLarge)
		wantStatus(t, u.beginPost(mib+1, ""), http.StatusRequestEntityTooLarge)
		wantStatus(t, (&user{t: t, url: u.url}).beginPost(mib, asks), http.StatusUnauthorized)

		stream, err := u.grpc.UploadFile(u.ctx)
		check(t, err)
		check(t, stream.Send(&pb.UploadFileRequest{Name: "large", Size: new(int64(mib + 1))}))
		wantReason(t, stream.RecvMsg(new(pb.UploadFileResponse)), pb.ErrorReason_ERROR_REASON_BODY_TOO_LARGE)

		for _, c := range u.clients() {
			_, err := filestream.Upload(u.ctx, c, &pb.UploadFileRequest{Name: "unsized"}, noise(mib+1))
			wantReason(t, err, pb.ErrorReason_ERROR_REASON_BODY_TOO_LARGE)
		}
		b.wantOnly(u.rest.Upload(u.ctx, "fits", content(mib)))
		wantStatus(t, u.beginPost(mib, asks), http.StatusContinue)
	})
}

func TestUploadOfAnotherLengthThanItSaysIsRefused(t *testing.T) {
	onBothBackends(t, func(t *testing.T, b *backend) {
		_, u := b.start()
		for _, c := range []struct{ said, sent int }{{10, 9}, {10, 11}, {0, 1}, {6 * mib, 10}} {
			_, err := filestream.Upload(u.ctx, u.grpc, &pb.UploadFileRequest{Name: "a", Size: new(int64(c.said))}, noise(c.sent))
			wantReason(t, err, pb.ErrorReason_ERROR_REASON_INVALID_REQUEST)
		}
		b.wantOnly()
	})
}

func TestClientHasAQuotaEachDayThatFailedUploadsDoNotUse(t *testing.T) {
	t.Parallel()
	s, u := (&backend{t: t}).start(func(c *server.Config) { c.RateLimit, c.MaxFileSize, c.FileQuota = 1000, 1, 2 })
	_, err := filestream.Upload(u.ctx, u.grpc, &pb.UploadFileRequest{Name: "unsized"}, noise(mib+1))
	wantReason(t, err, pb.ErrorReason_ERROR_REASON_BODY_TOO_LARGE)
	u.grpc.Upload(u.ctx, "first", content(mib))
	u.rest.Upload(u.ctx, "second", content(mib))
	other := signIn(t, s.URL, s.GRPCAddr) // a new wallet at the same address
	_, err = other.rest.TryUpload(other.ctx, "third", "x")
	wantReason(t, err, pb.ErrorReason_ERROR_REASON_LIMIT_REACHED)
	s.Advance(24 * time.Hour)
	u = signIn(t, s.URL, s.GRPCAddr)
	u.rest.Upload(u.ctx, "third", "x")
}

func TestFullBoardTakesFilesAgainOnceSomeAreErased(t *testing.T) {
	t.Parallel()
	s, u := (&backend{t: t}).start(func(c *server.Config) { c.MaxFileSize, c.MaxFileStorage = 1, 1 })
	u.grpc.Upload(u.ctx, "first", content(mib))
	for _, c := range u.clients() {
		_, err := c.TryUpload(u.ctx, "second", "x")
		wantReason(t, err, pb.ErrorReason_ERROR_REASON_STORAGE_FULL)
	}
	s.Advance(time.Hour)
	u.rest.Upload(u.ctx, "second", content(mib))
}

func TestFilesLeaveTheDatabaseItsPartOfTheDisk(t *testing.T) {
	t.Parallel()
	b := &backend{t: t}
	_, u := b.start(func(c *server.Config) { c.MinFreeDisk = 1 << 30 })
	_, err := u.rest.TryUpload(u.ctx, "small", "x")
	wantReason(t, err, pb.ErrorReason_ERROR_REASON_STORAGE_FULL)
	b.wantOnly()
}
