package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/internal/domain/boardkey"
)

const secretSize = 32

var errFormat = fmt.Errorf("it must be %d bytes in hex, as `openssl rand -hex %[1]d` gives, or several such keys with commas", secretSize)

// Key is one secret, and what is derived from it.
type Key struct {
	secret []byte
	sealer cipher.AEAD
	// Signer signs receipts.
	Signer ed25519.PrivateKey
	// Escrow signs captures and voids. It owns no money.
	Escrow *ecdsa.PrivateKey
}

// Parse reads secrets in hex, with commas or white space between them. Its error never quotes one.
func Parse(text string) (keys []*Key, err error) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r == ',' || r == '\uFEFF' || unicode.IsSpace(r) }) {
		secret, err := hex.DecodeString(strings.TrimPrefix(word, "0x"))
		if err != nil || len(secret) != secretSize {
			return nil, errFormat
		}
		key, err := derive(secret)
		if err != nil {
			return nil, err
		}
		if withID(keys, key.ID()) == nil {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errFormat
	}
	return keys, nil
}

func derive(secret []byte) (*Key, error) {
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
	return &Key{secret: secret, sealer: sealer, Signer: ed25519.NewKeyFromSeed(seed), Escrow: escrow}, err
}

// ID names the key, and gives none of it away.
func (k *Key) ID() string { return hex.EncodeToString(k.receiptKey()[:8]) }

func (k *Key) receiptKey() ed25519.PublicKey { return k.Signer.Public().(ed25519.PublicKey) }

// EscrowAddress is what the key's escrows name as their receiverAuthorizer.
func (k *Key) EscrowAddress() common.Address { return crypto.PubkeyToAddress(k.Escrow.PublicKey) }

// public gives the key's public half. currentSince is zero for a key that isn't in use yet.
func (k *Key) public(currentSince time.Time) boardkey.Key {
	return boardkey.Key{ID: k.ID(), ReceiptKey: k.receiptKey(), EscrowAddress: k.EscrowAddress().Hex(), CurrentSince: currentSince}
}

// Seal encrypts a secret so that it opens only under the same label.
func (k *Key) Seal(label string, plain []byte) []byte {
	return k.sealer.Seal(nil, nil, plain, []byte(label))
}

func (k *Key) open(label string, sealed []byte) (plain []byte, ok bool) {
	plain, err := k.sealer.Open(nil, nil, sealed, []byte(label))
	return plain, err == nil
}

// find gives the first key that matches, or nil.
func find(keys []*Key, matches func(*Key) bool) *Key {
	if i := slices.IndexFunc(keys, matches); i >= 0 {
		return keys[i]
	}
	return nil
}

func withID(keys []*Key, id string) *Key {
	return find(keys, func(k *Key) bool { return k.ID() == id })
}
