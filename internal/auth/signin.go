// Package auth says who a caller has proven to be. A wallet proves itself by signing
// an EIP-4361 message that the server wrote, which serves one purpose, once.
package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"

	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/chain"
)

const (
	lifetime = 5 * time.Minute

	errSignature   refusal.Reason = "SIGNATURE_INVALID"
	errUnavailable refusal.Reason = "UNAVAILABLE"
)

// Challenger issues and checks challenges.
type Challenger struct {
	Store     *store.Store
	PublicURL *url.URL
	ChainID   uint64
	// Chain is asked about contract wallets (EIP-1271, ERC-6492). Without it, only keys can sign.
	Chain *chain.Chain
	Log   *slog.Logger
}

// Request is what a wallet is to be asked.
type Request struct {
	Purpose string
	Wallet  common.Address
	// Statement is one line of ASCII for the person who signs. It must hold no
	// text of a user's.
	Statement string
	// Terms come back with the answered challenge.
	Terms string
}

// Ask writes and stores a challenge.
func (d *Challenger) Ask(ctx context.Context, r Request) (*store.Challenge, error) {
	now := d.Store.Now()
	c := &store.Challenge{ID: uuid.NewString(), Purpose: r.Purpose, Wallet: r.Wallet.Hex(), Terms: r.Terms, ExpiresAt: now.Add(lifetime)}
	c.Message = fmt.Sprintf(`%s wants you to sign in with your Ethereum account:
%s

%s This signature authorizes no payment.

URI: %s
Version: 1
Chain ID: %d
Nonce: %s
Issued At: %s
Expiration Time: %s
Request ID: %s`, d.PublicURL.Host, c.Wallet, r.Statement, d.PublicURL, d.ChainID, rand.Text(),
		now.Format(time.RFC3339), c.ExpiresAt.Format(time.RFC3339), c.ID)
	return c, d.Store.Update(ctx, func(tx *store.Tx) error { return tx.AddChallenge(c) })
}

// Answer checks a signature in hex. If it is good, then runs in the transaction
// that uses the challenge up.
func (d *Challenger) Answer(ctx context.Context, purpose, id, signature string, then func(*store.Tx, *store.Challenge) error) error {
	gone := errSignature.Because("the challenge is unknown, used or expired: ask for a new one")
	c, err := d.Store.View(ctx).Challenge(strings.ToLower(id), purpose)
	if err != nil {
		return err
	} else if c == nil {
		return gone
	}
	if err := d.verify(ctx, c, common.FromHex(signature)); err != nil {
		return err
	}
	return d.Store.Update(ctx, func(tx *store.Tx) error {
		if used, err := tx.UseChallenge(c); err != nil {
			return err
		} else if !used {
			return gone
		}
		return then(tx, c)
	})
}

func (d *Challenger) verify(ctx context.Context, c *store.Challenge, signature []byte) (err error) {
	wallet, hash := common.HexToAddress(c.Wallet), common.BytesToHash(accounts.TextHash([]byte(c.Message)))
	signed := x402.SignedBy(wallet, hash, expanded(signature))
	if !signed && d.Chain != nil {
		if signed, err = d.Chain.SignedMessage(ctx, wallet, hash, signature); err != nil {
			d.Log.ErrorContext(ctx, "asking a contract wallet failed", "wallet", wallet, "error", err)
			return errUnavailable.Because("the chain could not be asked whether a contract wallet made the signature: try again")
		}
	}
	if !signed {
		return errSignature.Because("the signature is not %s's signature of the challenge's message", c.Wallet)
	}
	return nil
}

// expanded gives the 65 bytes of a compact signature (EIP-2098), which keeps its
// recovery bit in the top bit of s. Any other signature is returned as it is.
func expanded(signature []byte) []byte {
	const compactSize, startOfS = 64, 32
	if len(signature) != compactSize {
		return signature
	}
	full := append(slices.Clone(signature), signature[startOfS]>>7)
	full[startOfS] &= 0x7f
	return full
}
