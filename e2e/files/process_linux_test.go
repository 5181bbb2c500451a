package files

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/transport/filestream"
)

// A limit on the size of a file stands in for a full disk, which would need a mount.
func TestFullDiskRefusesTheFileAndKeepsNothingOfIt(t *testing.T) {
	t.Parallel()
	b := &backend{t: t}
	s := b.serve()
	u := signIn(t, s.URL, s.GRPCAddr)
	check(t, unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4 * mib, Max: 4 * mib}, nil))
	for _, c := range u.clients() {
		_, err := c.TryUpload(u.ctx, "large", content(4*mib+1))
		wantReason(t, err, pb.ErrorReason_ERROR_REASON_STORAGE_FULL)
	}
	b.wantOnly(u.rest.Upload(u.ctx, "small", "text"))
	if r := u.send(http.MethodGet, "/health", nil); r.status != http.StatusOK {
		t.Errorf("/health gave %d %s", r.status, r.body)
	}
}

// memory reads a line of a process's status, in MB.
func memory(t *testing.T, pid int, name string) (mb float64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check(t, err)
	_, line, _ := strings.Cut(string(status), name+":")
	_, err = fmt.Sscan(line, &mb)
	check(t, err)
	return mb * 1024 / 1e6
}

// awaitRest waits until the collector has given up the allowance that the start earned it.
// It asks less often than the collector is paced, since a scrape is work too.
func awaitRest(t *testing.T, s *binarytest.Server) {
	metrics := &user{t: t, url: regexp.MustCompile(`"metrics":"(.*?)"`).FindStringSubmatch(s.Logs())[1]}
	tick := time.Tick(600 * time.Millisecond)
	eventually(t, "the server is at rest", func() bool {
		<-tick
		_, line, _ := strings.Cut(metrics.send(http.MethodGet, "", nil, "Accept-Encoding", "identity").body, "\ngo_gc_gogc_percent ")
		var percent int
		_, err := fmt.Sscan(line, &percent)
		check(t, err)
		return percent < 50
	})
}

func TestLargestFilePassesInLittleMemory(t *testing.T) {
	onBothBackends(t, func(t *testing.T, b *backend) {
		for _, protocol := range []string{"rest", "grpc"} {
			s := b.serve("--metrics-listen", "127.0.0.1:0")
			u := signIn(t, s.URL, s.GRPCAddr)
			c := u.clients()[protocol]
			// This brings in the pages of the binary that a transfer runs.
			u.wantContent(c.Upload(u.ctx, "small", "text"), "text")
			awaitRest(t, s)
			before := memory(t, s.PID(), "VmRSS")

			f, err := filestream.Upload(u.ctx, c, &pb.UploadFileRequest{Name: "large", Size: new(int64(100 * mib))}, noise(100*mib))
			check(t, err)
			afterUpload := memory(t, s.PID(), "VmHWM") - before
			r, err := filestream.Open(u.ctx, c, f.GetFileId())
			check(t, err)
			digest := sha256.New()
			if n, err := io.Copy(digest, r); err != nil || n != 100*mib || fmt.Sprintf("%x", digest.Sum(nil)) != f.GetSha256() {
				t.Errorf("%s gave back %d bytes and %v, or another digest", protocol, n, err)
			}
			extra := memory(t, s.PID(), "VmHWM") - before
			t.Logf("%s: from %.0f MB, the peak was %.1f MB higher after the upload, and %.1f MB after the download", protocol, before, afterUpload, extra)
			if extra >= 32 {
				t.Errorf("%s took %.1f MB more memory, want under 32", protocol, extra)
			}
			s.Kill()
		}
	})
}
