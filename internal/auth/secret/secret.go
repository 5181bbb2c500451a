// Package secret makes bearer secrets, and the digests that are kept of them.
package secret

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
)

// The prefixes of our secrets, by which scanners and people can tell them.
const (
	CodePrefix    = "ata_v1_"
	GrantPrefix   = "atg_v1_"
	LinkPrefix    = "atl_v1_"
	OrderPrefix   = "ato_v1_"
	RefreshPrefix = "atr_v1_"
	TokenPrefix   = "att_v1_"
)

// New returns prefix followed by 32 random bytes in base64url.
func New(prefix string) string {
	var b [32]byte
	rand.Read(b[:])
	return prefix + base64.RawURLEncoding.EncodeToString(b[:])
}

// Digest is a SHA-256 sum in hex. The zero value stands for no secret.
type Digest string

// Sum digests its parts so that no two lists of parts run together.
func Sum(parts ...string) Digest {
	var b []byte
	for _, part := range parts {
		b = append(binary.AppendUvarint(b, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(b)
	return Digest(hex.EncodeToString(sum[:]))
}

// Is compares in constant time. The zero value matches nothing.
func (d Digest) Is(other Digest) bool {
	return d != "" && subtle.ConstantTimeCompare([]byte(d), []byte(other)) == 1
}
