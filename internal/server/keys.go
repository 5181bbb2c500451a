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

const lostKeyAdvice = "Restore the board's own key. If it is lost for good, --replace-lost-key starts with a new one: " +
	"cheques under way then can't be cashed, and earlier receipts no longer verify"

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

// openKeys finds the secret key, and refuses any but the one that the data was written with.
func (s *Server) openKeys(ctx context.Context) error {
	set := s.settings
	return s.store.Update(ctx, func(tx *store.Tx) error {
		evidence, err := tx.KeyEvidence()
		if err != nil {
			return err
		}
		source := "--secret-key"
		if s.keys = set.keys; s.keys == nil {
			source = filepath.Join(set.Data, keyring.File)
			if s.keys, err = keyring.Load(set.Data); errors.Is(err, fs.ErrNotExist) {
				if evidence.Used && !set.ReplaceLostKey {
					return fmt.Errorf("%s is missing, and no --secret-key is set. %s", source, lostKeyAdvice)
				}
				s.keys, err = keyring.Create(set.Data)
			}
			if err != nil {
				return fmt.Errorf("--data: %w", err)
			}
		}
		if evidence.KeyID == s.keys.ID() {
			return nil
		}
		switch {
		case fits(s.keys, evidence):
			return tx.SetKeyID(s.keys.ID())
		case set.ReplaceLostKey:
			return nil // replaceKey records it
		}
		return fmt.Errorf("%s is not the key that this board's data was written with. %s", source, lostKeyAdvice)
	})
}

// replaceKey carries out --replace-lost-key. It follows joinCluster, which refuses
// a new key while another node still serves with the old one.
func (s *Server) replaceKey(ctx context.Context) error {
	if !s.settings.ReplaceLostKey {
		return nil
	}
	return s.store.Update(ctx, func(tx *store.Tx) error { return tx.SetKeyID(s.keys.ID()) })
}

// fits reports whether a database that names no key could have been written with these.
func fits(keys *keyring.Keyring, evidence store.KeyEvidence) bool {
	_, err := keys.Open(evidence.Label, evidence.Sealed)
	return evidence.KeyID == "" && (evidence.Sealed == nil || err == nil)
}
