package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/x402"
)

// ProveOwnership signs for an approved agent of the wallet's. The configured
// Token needs the scope account:manage. The signature authorizes no payment.
func (c *Client) ProveOwnership(ctx context.Context, agentID string) (*pb.ProveOwnershipResponse, error) {
	wallet := c.config.Wallet
	if wallet == nil || c.config.SignInHost == "" {
		return nil, errors.New("proving ownership needs a Wallet and, over gRPC, a SignInHost")
	}
	registry := pb.NewRegistryServiceClient(c.Conn())
	challenge, err := registry.CreateOwnershipChallenge(ctx, &pb.CreateOwnershipChallengeRequest{Id: agentID})
	if err != nil {
		return nil, err
	}
	message := challenge.GetMessage()
	if err := checkSignIn(message, c.config.SignInHost, wallet.Address()); err != nil {
		return nil, err
	}
	if !strings.Contains(message, strings.ToLower(agentID)) {
		return nil, fmt.Errorf("the board's message doesn't name the agent %q, so it was not signed", agentID)
	}
	signature, err := x402.SignHash(wallet.key, common.BytesToHash(accounts.TextHash([]byte(message))))
	if err != nil {
		return nil, err
	}
	return registry.ProveOwnership(ctx,
		&pb.ProveOwnershipRequest{Id: agentID, ChallengeId: challenge.GetChallengeId(), Signature: hexutil.Encode(signature)})
}

// PayQuote pays a quote, if the budget allows it, and gives its report. The
// configured Token needs the scope payment:use. For a quote that is settled or
// held nothing is signed, so the call is safe to repeat.
func (c *Client) PayQuote(ctx context.Context, quoteID string) (*pb.PayQuoteResponse, error) {
	payments, req := pb.NewPaymentServiceClient(c.Conn()), &pb.PayQuoteRequest{Id: quoteID}
	reply, err := payments.PayQuote(ctx, req)
	refusal, refused := errors.AsType[*Error](err)
	if !refused || refusal.challenge == nil {
		return reply, err
	}
	if req.Payment, err = c.sign(ctx, refusal.challenge, paymentLimits{}); err != nil {
		return nil, err
	}
	return retryIf(ctx, c, unverified, func() (*pb.PayQuoteResponse, error) { return payments.PayQuote(ctx, req) })
}
