package server

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/blob"
)

// The uploads that may be under way, from one client and from all.
const clientUploads, allUploads = 16, 64

func (s *settings) checkFiles(p *problems) {
	const most = 1 << 30
	s.Files = strings.TrimSpace(s.Files)
	if s.Files != "" && !strings.EqualFold(s.Files, "off") {
		s.checkBucket(p)
	}
	p.unless(s.Files != "" || s.S3Endpoint == "", "s3-endpoint", "needs --files s3://BUCKET/PREFIX")
	p.unless(s.MaxFileSize >= 1 && s.MaxFileSize <= 5<<10, "max-file-size", "must be from 1 to %d MiB", 5<<10)
	p.unless(s.FileQuota >= s.MaxFileSize && s.FileQuota <= most, "file-quota", "must be from --max-file-size to %d MiB", most)
	p.unless(s.MaxFileStorage >= s.MaxFileSize && s.MaxFileStorage <= most, "max-file-storage", "must be from --max-file-size to %d MiB", most)
}

// checkBucket quotes no URL, as one may have been given a password.
func (s *settings) checkBucket(p *problems) {
	u, err := url.Parse(s.Files)
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
		p.unless(false, "files", "must be s3://BUCKET/PREFIX, off, or empty for the data folder")
		return
	}
	s.bucket = &blob.BucketConfig{Name: u.Host, Prefix: path.Clean("/" + u.Path)[1:], Region: strings.TrimSpace(s.S3Region), Key: s.S3Key}
	p.unless(s.S3Key.ID != "" && s.S3Key.Secret != "", "files", "a bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, in the environment or --env-file")
	switch {
	case strings.TrimSpace(s.S3Endpoint) == "":
		p.unless(false, "s3-endpoint", "is required with a bucket: the http or https URL of its store")
	case strings.Contains(s.S3Endpoint, "@"):
		p.unless(false, "s3-endpoint", "must have no user or password")
	default:
		s.bucket.Endpoint = p.origin("s3-endpoint", s.S3Endpoint)
	}
}

// openFiles leaves the backend nil where the board takes no files.
func (s *Server) openFiles(ctx context.Context) (err error) {
	set := s.settings
	s.files = &blob.Files{
		Store: s.store, Log: s.log, Uploads: set.pool("uploads under way", clientUploads, allUploads),
		PerDay: int64(set.FileQuota) << 20, MaxTotal: int64(set.MaxFileStorage) << 20,
	}
	switch {
	case set.bucket != nil:
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		if s.files.Backend, err = blob.OpenBucket(ctx, *set.bucket); err != nil {
			return fmt.Errorf("--files: %w", err)
		}
	case set.Files == "" && set.NATS != "":
		s.log.WarnContext(ctx, "this board takes no files, since one node can't read another's folder; give --files a bucket, or set it to off")
	case set.Files == "" && set.Data != "":
		s.files.Backend = blob.Folder{Path: filepath.Join(set.Data, blob.FolderName), KeepFree: int64(set.MinFreeDisk) << 20}
	}
	if s.files.Backend != nil {
		s.files.MaxSize = int64(set.MaxFileSize) << 20
	}
	s.sweeps = append(s.sweeps, s.files.Sweep)
	return nil
}
