package registry

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"time"

	"github.com/go-jose/go-jose/v4"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/store"
)

// receiptKey is an Ed25519 key as RFC 8037 writes it, with one member of our own.
type receiptKey struct {
	Use string `json:"use"`
	Kty string `json:"kty"`
	Kid string `json:"kid"`
	Crv string `json:"crv"`
	Alg string `json:"alg"`
	X   string `json:"x"`
	// ReplacedAt is when the board stopped signing with the key.
	ReplacedAt time.Time `json:"replaced_at,omitzero"`
}

// thumbprint names a public key as RFC 7638 says.
func thumbprint(public crypto.PublicKey) (string, error) {
	digest, err := (&jose.JSONWebKey{Key: public}).Thumbprint(crypto.SHA256)
	return base64.RawURLEncoding.EncodeToString(digest), err
}

// GetReceiptKeys gives the current key first, for a verifier that reads no further.
func (s *board) GetReceiptKeys(ctx context.Context, _ *pb.GetReceiptKeysRequest) (*pb.GetReceiptKeysResponse, error) {
	keys, err := s.Store.View(ctx).BoardKeys()
	if err != nil {
		return nil, err
	}
	reply := new(pb.GetReceiptKeysResponse)
	for _, k := range keys {
		kid, err := thumbprint(ed25519.PublicKey(k.ReceiptKey))
		if err != nil {
			return nil, err
		}
		text, err := json.Marshal(receiptKey{
			Use: "sig", Kty: "OKP", Kid: kid, Crv: "Ed25519", Alg: string(jose.EdDSA), X: base64.RawURLEncoding.EncodeToString(k.ReceiptKey), ReplacedAt: k.ReplacedAt,
		})
		if err != nil {
			return nil, err
		}
		reply.Keys = append(reply.Keys, string(text))
	}
	return reply, nil
}

// sign signs a receipt with the current key.
func (s *board) sign(v store.View, payload []byte) (string, error) {
	key, err := s.Keys.Current(v)
	if err != nil {
		return "", err
	}
	kid, err := thumbprint(key.Signer.Public())
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: jose.JSONWebKey{Key: key.Signer, KeyID: kid}}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}
