package files

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// sendHalf sends 6 MiB of a file of 12, which is one part and a little for a bucket.
func sendHalf(ctx context.Context, c *party.Client) pb.FileService_UploadFileClient {
	stream, err := c.UploadFile(ctx)
	c.OK(err)
	c.OK(stream.Send(&pb.UploadFileRequest{Name: "half", Size: new(int64(12 * mib))}))
	for range 12 {
		c.OK(stream.Send(&pb.UploadFileRequest{Data: make([]byte, mib/2)}))
	}
	return stream
}

func awaitNoBytes(t *testing.T, s *servertest.Server) {
	t.Helper()
	eventually(t, "the board counts no bytes", func() bool { return countsBytes(t, s, 0) })
}

func TestCutUploadLeavesNothing(t *testing.T) {
	onBothBackends(t, func(t *testing.T, b *backend) {
		s, u := b.start()
		for _, c := range u.clients() {
			ctx, cut := context.WithCancel(u.ctx)
			sendHalf(ctx, c)
			b.awaitHalfFile()
			cut()
			awaitNoBytes(t, s)
			b.wantOnly()
		}
	})
}

func TestStalledUploadIsEndedAndLeavesNothing(t *testing.T) {
	onBothBackends(t, func(t *testing.T, b *backend) {
		s, u := b.start(func(c *server.Config) { c.Patience = time.Second })
		conn := u.beginPost(12*mib, "Expect: 100-continue\r\n")
		wantStatus(t, conn, http.StatusContinue)
		_, err := io.Copy(conn, noise(1000))
		check(t, err)
		stream, err := u.grpc.UploadFile(u.ctx)
		check(t, err)
		check(t, stream.Send(&pb.UploadFileRequest{Name: "stalled", Data: []byte("a start")}))
		wantReason(t, stream.RecvMsg(new(pb.UploadFileResponse)), pb.ErrorReason_ERROR_REASON_INVALID_REQUEST)
		awaitNoBytes(t, s)
		b.wantOnly()
	})
}

func TestKilledServerKeepsWholeFilesAndErasesHalfOnes(t *testing.T) {
	onBothBackends(t, func(t *testing.T, b *backend) {
		s := b.serve()
		u := signIn(t, s.URL, s.GRPCAddr)
		sendHalf(u.ctx, u.rest)
		b.awaitHalfFile()
		whole := u.grpc.Upload(u.ctx, "whole", "all of it")
		s.Kill()
		if left := b.list(); len(left) != 2 {
			t.Fatalf("the crash left %v", left)
		}
		s = b.serve()
		eventually(t, "the half file is erased", func() bool { return len(b.list()) < 2 })
		b.wantOnly(whole)
		u.at(s.URL, s.GRPCAddr).wantContent(whole, "all of it")
	})
}

// behindProxy starts a board whose requests to its bucket go through serve.
func behindProxy(t *testing.T, serve func(w http.ResponseWriter, r *http.Request, store http.Handler)) (*backend, *servertest.Server, *user) {
	b := &backend{t: t, bucket: seaweed.Prefix(t)}
	endpoint, err := url.Parse(b.bucket.Endpoint)
	check(t, err)
	store := httputil.NewSingleHostReverseProxy(endpoint)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, store) }))
	t.Cleanup(proxy.Close)
	s, u := b.start(func(c *server.Config) { c.S3Endpoint = proxy.URL })
	return b, s, u
}

func TestFullBucketRefusesTheFileAndKeepsNoPart(t *testing.T) {
	t.Parallel()
	b, s, u := behindProxy(t, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.URL.Query().Get("partNumber") == "2" {
			w.WriteHeader(http.StatusInsufficientStorage)
		} else {
			store.ServeHTTP(w, r)
		}
	})
	_, err := u.grpc.TryUpload(u.ctx, "large", content(5*mib+1))
	wantReason(t, err, pb.ErrorReason_ERROR_REASON_STORAGE_FULL)
	awaitNoBytes(t, s)
	b.wantOnly()
}

func TestWhatABucketKeptThroughAnOutageIsErasedAfterIt(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	b, s, u := behindProxy(t, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if down.Load() || r.URL.Query().Get("partNumber") == "2" {
			down.Store(true)
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			store.ServeHTTP(w, r)
		}
	})
	earlier := u.rest.Upload(u.ctx, "earlier", "text")
	_, err := u.grpc.TryUpload(u.ctx, "large", content(5*mib+1))
	wantReason(t, err, pb.ErrorReason_ERROR_REASON_UNAVAILABLE)
	_, err = u.rest.Download(u.ctx, earlier)
	wantReason(t, err, pb.ErrorReason_ERROR_REASON_UNAVAILABLE)
	b.awaitHalfFile()
	down.Store(false)
	s.Advance(0)
	b.wantOnly(earlier)
	u.wantContent(earlier, "text")
}
