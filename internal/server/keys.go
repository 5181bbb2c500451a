package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/store"
)

// checkFolder refuses a data folder that has lost its database, which SQLite
// would take for a new one. It runs first, as opening an empty file deletes its log.
func checkFolder(folder string) error {
	path := filepath.Join(folder, store.File)
	database, err := os.Stat(path)
	if err == nil && database.Size() == 0 {
		return fmt.Errorf("%s is empty: restore it from a backup, or use an empty folder for a new board", path)
	}
	if _, noKey := os.Stat(filepath.Join(folder, keyring.File)); errors.Is(err, fs.ErrNotExist) && noKey == nil {
		return fmt.Errorf("%s has a %s but no %s: restore that from a backup, or use an empty folder for a new board", folder, keyring.File, store.File)
	}
	return nil
}

// openKeys finds the secret keys, and refuses if they lack one that the data needs.
func (s *Server) openKeys(ctx context.Context) (err error) {
	set := s.settings
	s.keys, err = keyring.Open(ctx, keyring.Config{Store: s.store, Keys: set.keys, Folder: set.Data, ReplaceLost: set.ReplaceLostKey})
	return err
}

// confirmKeys carries out --replace-lost-key. It follows joinCluster, which refuses
// a replacement while another node still serves with the old key.
func (s *Server) confirmKeys(ctx context.Context) error {
	lost, err := s.keys.Confirm(ctx)
	for _, id := range lost {
		s.log.WarnContext(ctx, "a lost key was given up", "key", id)
	}
	s.sweeps = append(s.sweeps, s.followKeys)
	return err
}

// followKeys has a node stop if a rotation has left it behind.
func (s *Server) followKeys(ctx context.Context) error {
	err := s.keys.Follow(ctx)
	if errors.Is(err, keyring.ErrBehind) {
		select {
		case s.failed <- err:
		default:
		}
	}
	return err
}
