package receiver

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	secretPrefix = "whsec_"
	// Standard Webhooks bounds a secret's bytes.
	shortestSecret, longestSecret = 24, 64
)

// Secrets sign a message, each by itself, so that a receiver can change from one to another.
type Secrets struct{ signers []*standardwebhooks.Webhook }

// NewSecret makes a secret in the form that ParseSecrets reads.
func NewSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// ParseSecrets reads secrets, of which one text may hold several between commas or spaces. Its errors quote none.
func ParseSecrets(texts ...string) (Secrets, error) {
	var s Secrets
	for i, text := range strings.Fields(strings.ReplaceAll(strings.Join(texts, " "), ",", " ")) {
		encoded, prefixed := strings.CutPrefix(text, secretPrefix)
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
		if !prefixed || err != nil || len(key) < shortestSecret || len(key) > longestSecret {
			return Secrets{}, fmt.Errorf("secret %d is not %s and then %d to %d bytes in base64; `echo %[2]s$(openssl rand -base64 32)` makes one",
				i+1, secretPrefix, shortestSecret, longestSecret)
		}
		signer, err := standardwebhooks.NewWebhookRaw(key)
		if err != nil {
			return Secrets{}, err
		}
		s.signers = append(s.signers, signer)
	}
	return s, nil
}

// Empty reports whether there is no secret.
func (s Secrets) Empty() bool { return len(s.signers) == 0 }

// sign gives the value of the webhook-signature header.
func (s Secrets) sign(id string, at time.Time, body []byte) (string, error) {
	signatures := make([]string, len(s.signers))
	for i, signer := range s.signers {
		var err error
		if signatures[i], err = signer.Sign(id, at, body); err != nil {
			return "", err
		}
	}
	return strings.Join(signatures, " "), nil
}
