package files

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/natstest"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestNodesTakeFilesOnlyWithABucketAndThenShareThem(t *testing.T) {
	t.Parallel()
	b := &backend{t: t}
	database, nats := pgtest.Database(t), natstest.Start(t).URL
	one, u := b.start(func(c *server.Config) { c.Database, c.SecretKey, c.NATS = database, servertest.SecretKey, nats })
	for _, c := range u.clients() {
		_, err := c.TryUpload(u.ctx, "a.txt", "text")
		wantReason(t, err, pb.ErrorReason_ERROR_REASON_FILES_OFF)
	}
	b.wantOnly()

	b.bucket = seaweed.Prefix(t)
	one.Restart(inBucket(b.bucket))
	two := one.Twin(func(c *server.Config) { c.Data = t.TempDir() })
	u = u.at(one.URL, one.GRPCAddr)
	id := u.grpc.Upload(u.ctx, "a.txt", "text")
	one.Stop()
	u.at(two.URL, two.GRPCAddr).wantContent(id, "text")
	two.Advance(time.Hour)
	b.wantOnly()
}

func TestBadSettingsOfTheFileStoreAreNamed(t *testing.T) {
	t.Parallel()
	bucket := seaweed.Prefix(t)
	for words, tune := range map[string]func(*server.Config){
		"--files: must be s3://":          func(c *server.Config) { c.Files = "s3://me:hunter2@files" },
		"or empty for the data folder":    func(c *server.Config) { c.Files = "/var/files" },
		"--s3-endpoint: is required":      func(c *server.Config) { c.S3Endpoint = "" },
		"--s3-endpoint: needs --files":    func(c *server.Config) { c.Files = "" },
		"--s3-endpoint: must have no":     func(c *server.Config) { c.S3Endpoint = "http://me:hunter2@127.0.0.1" },
		"is not an http or https URL":     func(c *server.Config) { c.S3Endpoint += "/files" },
		"needs AWS_ACCESS_KEY_ID":         func(c *server.Config) { c.S3Key = blob.AccessKey{} },
		"has no bucket absent":            func(c *server.Config) { c.Files = "S3://absent" },
		"--files: looking for the bucket": func(c *server.Config) { c.S3Key.Secret = "hunter2" },
	} {
		c := server.Defaults()
		c.Listen, c.GRPCListen, c.Data = "127.0.0.1:0", "127.0.0.1:0", t.TempDir()
		inBucket(bucket)(&c)
		tune(&c)
		s, err := server.Start(t.Context(), c)
		if err == nil {
			check(t, s.Stop(t.Context()))
		}
		if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want a refusal with %q and no password", err, words)
		}
	}
}

func backUp(t *testing.T, data string) (folder, output string) {
	t.Helper()
	folder = filepath.Join(t.TempDir(), "monday")
	out, err := binarytest.Command(t, "backup", "--data", data, folder).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return folder, string(out)
}

func TestRestoredBoardServesTheFilesOfItsBackup(t *testing.T) {
	onBothBackends(t, func(t *testing.T, b *backend) {
		s, u := b.start(servertest.OnSQLite)
		loose, attached := u.rest.Upload(u.ctx, "loose", content(mib)), postWithFile(s, "attached")
		ctx, cut := context.WithCancel(u.ctx)
		sendHalf(ctx, u.grpc)
		b.awaitHalfFile()
		folder, output := backUp(t, b.data)
		cut()
		s.Stop()
		if warned := strings.Contains(output, "lacks 2 of the board's files"); warned != (b.bucket != nil) {
			t.Errorf("the backup said: %s", output)
		}
		if b.data = folder; b.bucket == nil {
			b.wantOnly(loose, attached.id)
		}

		restored := s.Twin(func(c *server.Config) { c.Data = folder })
		u.at(restored.URL, restored.GRPCAddr).wantContent(loose, content(mib))
		if got, err := restored.Download(restored.WithGrant(attached.buyer), attached.id); got != "attached" {
			t.Errorf("the gig's file is %q, %v", got, err)
		}
		restored.Advance(time.Hour)
		if b.wantOnly(attached.id); !countsBytes(t, restored, len("attached")) {
			t.Error("the gauge doesn't count the attached file alone")
		}
	})
}

func TestFilesMoveFromTheFolderToABucketByAPlainCopy(t *testing.T) {
	t.Parallel()
	b, bucket := &backend{t: t}, seaweed.Prefix(t)
	s, u := b.start()
	copied, forgotten := u.grpc.Upload(u.ctx, "copied", "text"), u.grpc.Upload(u.ctx, "forgotten", "text")
	folder := filepath.Join(b.data, blob.FolderName)
	bucket.Copy(copied, filepath.Join(folder, copied))
	check(t, os.RemoveAll(folder))
	_, err := u.grpc.Download(u.ctx, forgotten)
	wantReason(t, err, pb.ErrorReason_ERROR_REASON_NOT_FOUND)

	s.Restart(inBucket(bucket))
	u = u.at(s.URL, s.GRPCAddr)
	u.wantContent(copied, "text")
	_, err = u.grpc.Download(u.ctx, forgotten)
	wantReason(t, err, pb.ErrorReason_ERROR_REASON_NOT_FOUND)
}

func TestBoardFromBeforeFilesIsBackedUpAsItIs(t *testing.T) {
	t.Parallel()
	packed, err := os.ReadFile("../access/testdata/1/automata.db.gz")
	check(t, err)
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	database, err := io.ReadAll(zip)
	check(t, err)
	data := t.TempDir()
	check(t, os.WriteFile(filepath.Join(data, store.File), database, 0o600))
	folder, output := backUp(t, data)
	if kept, _ := os.ReadDir(folder); len(kept) != 1 || kept[0].Name() != store.File || strings.Contains(output, "lacks") {
		t.Errorf("the backup holds %v, and said: %s", kept, output)
	}
}
