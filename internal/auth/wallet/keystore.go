// Package wallet finds a client's private key, in a keystore file or from a
// mnemonic. It signs nothing.
package wallet

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/google/uuid"

	"github.com/automata-board/automata/internal/transport/wire"
)

// DefaultPath is the keystore file under the user's configuration folder.
func DefaultPath() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("no folder for the wallet: %w", err)
	}
	return filepath.Join(dir, "automata", "wallet.json"), nil
}

// Open reads the key in a go-ethereum keystore file, and makes the file if
// there is none. Processes that race to make it all get the same key. With an
// empty passphrase only the file's mode guards the key.
func Open(path, passphrase string) (*ecdsa.PrivateKey, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := create(path, passphrase); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("making the wallet %s: %w", path, err)
		}
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the wallet: %w", err)
	}
	return decrypt(path, wire.Trim(data), passphrase)
}

func decrypt(path string, data []byte, passphrase string) (key *ecdsa.PrivateKey, err error) {
	// DecryptKey panics on a file that lacks one of its KDF parameters.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("the wallet %s is not a whole keystore file", path)
		}
	}()
	stored, err := keystore.DecryptKey(data, passphrase)
	if errors.Is(err, keystore.ErrDecrypt) {
		return nil, fmt.Errorf("the wallet %s has another passphrase", path)
	} else if err != nil {
		return nil, fmt.Errorf("the wallet %s is not a keystore file: %w", path, err)
	}
	return stored.PrivateKey, nil
}

func create(path, passphrase string) error {
	data, err := newKeystore(passphrase)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".wallet-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link never replaces a key that may already hold money.
	return os.Link(draft.Name(), path)
}

func newKeystore(passphrase string) ([]byte, error) {
	key := NewKey()
	n, p := keystore.StandardScryptN, keystore.StandardScryptP
	if passphrase == "" {
		// Stretching an empty passphrase would slow every command and guard nothing.
		n, p = keystore.LightScryptN, 1
	}
	return keystore.EncryptKey(&keystore.Key{Id: uuid.New(), Address: crypto.PubkeyToAddress(key.PublicKey), PrivateKey: key}, passphrase, n, p)
}

// NewKey makes a random key. Like crypto/rand, it treats a lack of randomness as fatal.
func NewKey() *ecdsa.PrivateKey {
	key, err := crypto.GenerateKey()
	if err != nil {
		panic(err)
	}
	return key
}
