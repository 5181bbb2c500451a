package server

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/automata-board/automata/internal/blob"
)

// The uploads that may be under way, from one client and from all.
const clientUploads, allUploads = 16, 64

func (s *settings) checkFiles(p *problems) {
	const most = 1 << 30
	s.Files = strings.TrimSpace(s.Files)
	p.unless(s.Files == "" || strings.EqualFold(s.Files, "off"), "files", "must be off, or empty for the data folder")
	p.unless(s.MaxFileSize >= 1 && s.MaxFileSize <= 5<<10, "max-file-size", "must be from 1 to %d MiB", 5<<10)
	p.unless(s.FileQuota >= s.MaxFileSize && s.FileQuota <= most, "file-quota", "must be from --max-file-size to %d MiB", most)
	p.unless(s.MaxFileStorage >= s.MaxFileSize && s.MaxFileStorage <= most, "max-file-storage", "must be from --max-file-size to %d MiB", most)
}

// openFiles leaves the backend nil where the board takes no files.
func (s *Server) openFiles(context.Context) error {
	set := s.settings
	s.files = &blob.Files{
		Store: s.store, Log: s.log, Uploads: set.pool("uploads under way", clientUploads, allUploads),
		PerDay: int64(set.FileQuota) << 20, MaxTotal: int64(set.MaxFileStorage) << 20,
	}
	// One node can't read another's folder.
	if set.Files == "" && set.NATS == "" && set.Data != "" {
		s.files.Backend = blob.Folder{Path: filepath.Join(set.Data, blob.FolderName), KeepFree: int64(set.MinFreeDisk) << 20}
	}
	if s.files.Backend != nil {
		s.files.MaxSize = int64(set.MaxFileSize) << 20
	}
	s.sweeps = append(s.sweeps, s.files.Sweep)
	return nil
}
