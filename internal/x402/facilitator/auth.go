package facilitator

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// Auth gives the bearer token for one request.
type Auth func(*http.Request) (string, error)

// Bearer sends the same token every time.
func Bearer(token string) Auth {
	return func(*http.Request) (string, error) { return token, nil }
}

// CDPMinimum is the smallest amount that CDP's facilitator settles, in atomic units.
const CDPMinimum = 1000

const cdpTokenLife = 2 * time.Minute

type cdpClaims struct {
	jwt.Claims
	URIs []string `json:"uris"`
}

// CDP signs a JWT for each request with an API key of the Coinbase Developer Platform.
func CDP(keyID, secret string) (Auth, error) {
	key, ok := cdpKey(secret)
	if !ok {
		return nil, errors.New("it is neither an Ed25519 key of 64 bytes in base64 nor a P-256 key in PEM")
	}
	return func(req *http.Request) (string, error) {
		var nonce [16]byte
		rand.Read(nonce[:])
		signer, err := jose.NewSigner(key,
			new(jose.SignerOptions).WithType("JWT").WithHeader("kid", keyID).WithHeader("nonce", hex.EncodeToString(nonce[:])))
		if err != nil {
			return "", err
		}
		now := time.Now()
		return jwt.Signed(signer).Claims(cdpClaims{
			Claims: jwt.Claims{
				Subject: keyID, Issuer: "cdp",
				IssuedAt: jwt.NewNumericDate(now), NotBefore: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(now.Add(cdpTokenLife)),
			},
			URIs: []string{req.Method + " " + req.URL.Host + req.URL.EscapedPath()},
		}).Serialize()
	}, nil
}

func cdpKey(secret string) (_ jose.SigningKey, ok bool) {
	// A PEM key that was copied out of JSON still has its line ends escaped.
	block, _ := pem.Decode([]byte(strings.ReplaceAll(secret, `\n`, "\n")))
	if block == nil {
		raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(secret, "="))
		if err != nil || len(raw) != ed25519.PrivateKeySize {
			return jose.SigningKey{}, false
		}
		key := ed25519.NewKeyFromSeed(raw[:ed25519.SeedSize])
		return jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, key.Equal(ed25519.PrivateKey(raw))
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if block.Type == "EC PRIVATE KEY" {
		parsed, err = x509.ParseECPrivateKey(block.Bytes)
	}
	key, ok := parsed.(*ecdsa.PrivateKey)
	return jose.SigningKey{Algorithm: jose.ES256, Key: key}, err == nil && ok && key.Curve == elliptic.P256()
}
