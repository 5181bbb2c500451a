// Package keyring derives the server's keys from its one secret: the key that
// seals cheques, the key that signs receipts, and the key that releases escrows.
package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"github.com/ethereum/go-ethereum/crypto"
)

const (
	secretSize = 32
	// File is the secret's name in the data folder.
	File = "secret.key"
)

// Keyring holds the keys.
type Keyring struct {
	sealer cipher.AEAD
	// Signer signs receipts.
	Signer ed25519.PrivateKey
	// Escrow signs captures and voids. It owns no money.
	Escrow *ecdsa.PrivateKey
}

// Parse derives the keys from a secret in hex. Its error never quotes the secret.
func Parse(text string) (*Keyring, error) {
	secret, err := hex.DecodeString(strings.TrimPrefix(strings.TrimSpace(text), "0x"))
	if err != nil || len(secret) != secretSize {
		return nil, fmt.Errorf("it must be %d bytes in hex, as `openssl rand -hex %[1]d` gives", secretSize)
	}
	sealing, err := hkdf.Key(sha256.New, secret, nil, "automata seal v1", 32)
	if err != nil {
		return nil, err
	}
	seed, err := hkdf.Key(sha256.New, secret, nil, "automata receipts v1", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	scalar, err := hkdf.Key(sha256.New, secret, nil, "automata escrow v1", 32)
	if err != nil {
		return nil, err
	}
	escrow, err := crypto.ToECDSA(scalar)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(sealing)
	if err != nil {
		return nil, err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	return &Keyring{sealer: sealer, Signer: ed25519.NewKeyFromSeed(seed), Escrow: escrow}, err
}

// Load reads the secret in a folder.
func Load(folder string) (*Keyring, error) {
	path := filepath.Join(folder, File)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	keys, err := Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return keys, nil
}

// Create writes a new secret into a folder.
func Create(folder string) (*Keyring, error) {
	secret := make([]byte, secretSize)
	rand.Read(secret)
	if err := maybe.WriteFile(filepath.Join(folder, File), fmt.Appendf(nil, "%x\n", secret), 0o600); err != nil {
		return nil, err
	}
	return Load(folder)
}

// ID tells whether two servers have the same secret, and gives none of it away.
func (k *Keyring) ID() string {
	return hex.EncodeToString(k.Signer.Public().(ed25519.PublicKey)[:8])
}

// Seal encrypts a secret so that it opens only under the same label.
func (k *Keyring) Seal(label string, plain []byte) []byte {
	return k.sealer.Seal(nil, nil, plain, []byte(label))
}

// Open undoes Seal.
func (k *Keyring) Open(label string, sealed []byte) ([]byte, error) {
	plain, err := k.sealer.Open(nil, nil, sealed, []byte(label))
	if err != nil {
		return nil, errors.New("it was sealed under another --secret-key")
	}
	return plain, nil
}
