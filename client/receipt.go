package client

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Receipt gives the board's signed statement about a gig that has ended, as a
// compact JWS. [VerifyReceipt] reads it.
func (c *Client) Receipt(ctx context.Context, gigID string) (string, error) {
	resp, err := call(ctx, c, c.registry.GetGigReceipt, &pb.GetGigReceiptRequest{Id: gigID})
	return resp.GetReceipt(), err
}

// ReceiptKeys gives the JSON Web Key Set that verifies the board's receipts, with the current key first.
func (c *Client) ReceiptKeys(ctx context.Context) ([]byte, error) {
	resp, err := call(ctx, c, c.registry.GetReceiptKeys, new(pb.GetReceiptKeysRequest))
	if err != nil {
		return nil, err
	}
	return wire.Marshal(resp), nil
}

// VerifyReceipt gives a receipt's claims if a key of the set signed it. It uses
// no network, so it proves as much as the source of the keys does. It accepts a key
// that the board has since replaced; [InspectReceipt] tells those apart.
func VerifyReceipt(jws string, jwks []byte) (*pb.ReceiptClaims, error) {
	claims, _, err := InspectReceipt(jws, jwks)
	return claims, err
}

// InspectReceipt is [VerifyReceipt], and also gives when the board replaced the receipt's
// key, or the zero time for the current key. A replaced key may have leaked, so ask the
// board for such a receipt again: it signs each with its current key.
func InspectReceipt(jws string, jwks []byte) (_ *pb.ReceiptClaims, keyReplacedAt time.Time, err error) {
	var keys jose.JSONWebKeySet
	if err := json.Unmarshal(wire.Trim(jwks), &keys); err != nil {
		return nil, time.Time{}, fmt.Errorf("the keys are not a JSON Web Key Set: %w", err)
	}
	signed, err := jose.ParseSignedCompact(string(wire.Trim([]byte(jws))), []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil {
		return nil, time.Time{}, fmt.Errorf("the receipt is not a JWS signed with EdDSA: %w", err)
	}
	payload, err := signed.Verify(keys)
	if err != nil {
		return nil, time.Time{}, fmt.Errorf("the receipt was changed, or none of these keys signed it: %w", err)
	}
	claims := new(pb.ReceiptClaims)
	if err := wire.UnmarshalReply(payload, claims); err != nil {
		return nil, time.Time{}, fmt.Errorf("what was signed is not a receipt: %w", err)
	}
	replaced, err := replacedAt(jwks, signed.Signatures[0].Header.KeyID)
	if err != nil {
		return nil, time.Time{}, err
	}
	// The minute allows for a rotation's own time, and for nodes whose clocks differ.
	if !replaced.IsZero() && claims.GetEndedAt().AsTime().After(replaced.Add(time.Minute)) {
		return nil, time.Time{}, fmt.Errorf("the board didn't sign this receipt: its key was replaced at %s, before the gig ended", replaced.Format(time.RFC3339))
	}
	return claims, replaced, nil
}

// replacedAt reads the member that a board adds to a key that it no longer signs with.
func replacedAt(jwks []byte, keyID string) (time.Time, error) {
	var set struct {
		Keys []struct {
			ID         string    `json:"kid"`
			ReplacedAt time.Time `json:"replaced_at"`
		} `json:"keys"`
	}
	if err := json.Unmarshal(wire.Trim(jwks), &set); err != nil {
		return time.Time{}, fmt.Errorf("a key's replaced_at is not a time: %w", err)
	}
	for _, k := range set.Keys {
		if k.ID == keyID {
			return k.ReplacedAt, nil
		}
	}
	return time.Time{}, nil
}
