//go:build !race

package evmtest

import (
	"crypto/ecdsa"
	"encoding/json"
	"io"
	"testing"
)

// Payer is the official npm client, @x402/fetch, with the schemes exact and auth-capture.
// It makes one call at a time.
type Payer struct {
	calls   io.Writer
	replies *json.Decoder
}

// StartPayer runs a payer until the test ends. It needs Node, as the facilitator does.
func StartPayer(t testing.TB) *Payer {
	t.Helper()
	calls, replies := startNode(t, nodeCommand(t, "payer.js"))
	return &Payer{calls, json.NewDecoder(replies)}
}

// Reply is the board's last answer to a call.
type Reply struct {
	Status int    `json:"status"`
	Body   string `json:"body"`
}

// Post starts one call, which signs a challenge with the key. The bearer token may be empty.
func (p *Payer) Post(key *ecdsa.PrivateKey, url, token, body string) error {
	return json.NewEncoder(p.calls).Encode(map[string]string{"key": hexKey(key), "url": url, "token": token, "body": body})
}

// Reply waits for the end of the call.
func (p *Payer) Reply() (reply Reply, err error) {
	err = p.replies.Decode(&reply)
	return reply, err
}
