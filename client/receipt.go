package client

import (
	"context"
	"encoding/json"
	"fmt"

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

// ReceiptKeys gives the JSON Web Key Set with which the board signs receipts.
func (c *Client) ReceiptKeys(ctx context.Context) ([]byte, error) {
	resp, err := call(ctx, c, c.registry.GetReceiptKeys, new(pb.GetReceiptKeysRequest))
	if err != nil {
		return nil, err
	}
	return wire.Marshal(resp), nil
}

// VerifyReceipt gives a receipt's claims if a key of the set signed it. It uses
// no network, so it proves as much as the source of the keys does.
func VerifyReceipt(jws string, jwks []byte) (*pb.ReceiptClaims, error) {
	var keys jose.JSONWebKeySet
	if err := json.Unmarshal(wire.Trim(jwks), &keys); err != nil {
		return nil, fmt.Errorf("the keys are not a JSON Web Key Set: %w", err)
	}
	signed, err := jose.ParseSignedCompact(string(wire.Trim([]byte(jws))), []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil {
		return nil, fmt.Errorf("the receipt is not a JWS signed with EdDSA: %w", err)
	}
	payload, err := signed.Verify(keys)
	if err != nil {
		return nil, fmt.Errorf("the receipt was changed, or none of these keys signed it: %w", err)
	}
	claims := new(pb.ReceiptClaims)
	if err := wire.UnmarshalReply(payload, claims); err != nil {
		return nil, fmt.Errorf("what was signed is not a receipt: %w", err)
	}
	return claims, nil
}
