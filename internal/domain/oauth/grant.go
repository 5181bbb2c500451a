package oauth

import (
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
)

const (
	// CodeLifetime is how long an authorization code can be redeemed.
	CodeLifetime = 5 * time.Minute
	// AccessLifetime is how long one bearer token lasts.
	AccessLifetime = time.Hour
	// ConsentDays is how long a client can renew its token before the wallet must sign again.
	ConsentDays = 30
)

var (
	challengeForm = regexp.MustCompile(`^[A-Za-z0-9_-]{43}$`)
	verifierForm  = regexp.MustCompile(`^[A-Za-z0-9._~-]{43,128}$`)
)

// IsChallenge reports whether text has the form of an S256 PKCE challenge.
func IsChallenge(text string) bool { return challengeForm.MatchString(text) }

// Verifies reports whether a PKCE verifier answers an S256 challenge (RFC 7636).
func Verifies(verifier, challenge string) bool {
	sum := sha256.Sum256([]byte(verifier))
	return verifierForm.MatchString(verifier) && base64.RawURLEncoding.EncodeToString(sum[:]) == challenge
}

// Family is the secret that begins every refresh token of one consent. By it a
// spent token is recognized, though only the latest one's digest is kept.
type Family string

// FamilyOfCode gives the family that a code starts. The code alone, which passes
// through a browser, doesn't give it away.
func FamilyOfCode(code, verifier string) Family {
	return Family(secret.RefreshPrefix + secret.Sum(code, verifier))
}

// FamilyOfToken gives a refresh token's family.
func FamilyOfToken(refreshToken string) Family {
	family, _, _ := strings.Cut(refreshToken, ".")
	return Family(family)
}

// NewToken makes the family's next refresh token.
func (f Family) NewToken() string { return secret.New(string(f) + ".") }

// Digest is what is kept of the family. Under another client's id, the family is unknown.
func (f Family) Digest(clientID string) secret.Digest { return secret.Sum(string(f), clientID) }
