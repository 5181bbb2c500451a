package party

import (
	"crypto/ecdsa"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/x402"
)

// Sign signs a message as personal_sign does.
func (c *Client) Sign(key *ecdsa.PrivateKey, message string) string {
	c.T.Helper()
	signature, err := x402.SignHash(key, common.BytesToHash(accounts.TextHash([]byte(message))))
	c.OK(err)
	return hexutil.Encode(signature)
}

// SignIn gives a token of the wallet's that lasts 24 hours.
func (c *Client) SignIn(key *ecdsa.PrivateKey, scopes ...pb.Scope) string {
	c.T.Helper()
	challenge, err := c.CreateChallenge(c.Ctx, &pb.CreateChallengeRequest{Wallet: Address(key), Scopes: scopes, TtlSeconds: 86400})
	c.OK(err)
	token, err := c.CreateToken(c.Ctx, &pb.CreateTokenRequest{ChallengeId: challenge.GetChallengeId(), Signature: c.Sign(key, challenge.GetMessage())})
	c.OK(err)
	return token.GetToken()
}

// SignedIn gives the party with a gig:work token.
func (c *Client) SignedIn(p Party) Party {
	c.T.Helper()
	p.Token = c.SignIn(p.Key, pb.Scope_SCOPE_GIG_WORK)
	return p
}
