package client

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/x402"
)

// ErrWrongHost is wrapped by the error of a sign-in whose message is for another
// host than the Config's SignInHost. That message was not signed.
var ErrWrongHost = errors.New("the sign-in is for another host")

// SignIn proves the wallet to the board and gets a token for [Config], which
// lasts from five minutes to a day. The signature authorizes no payment.
func (c *Client) SignIn(ctx context.Context, lifetime time.Duration, scopes ...pb.Scope) (*pb.CreateTokenResponse, error) {
	wallet := c.config.Wallet
	if wallet == nil || c.config.SignInHost == "" {
		return nil, errors.New("signing in needs a Wallet and, over gRPC, a SignInHost")
	}
	identity := pb.NewIdentityServiceClient(tokenConn{client: c})
	challenge, err := identity.CreateChallenge(ctx,
		&pb.CreateChallengeRequest{Wallet: wallet.Address(), Scopes: scopes, TtlSeconds: int32(lifetime.Seconds())})
	if err != nil {
		return nil, err
	}
	if err := checkSignIn(challenge.GetMessage(), c.config.SignInHost, wallet.Address()); err != nil {
		return nil, err
	}
	signature, err := x402.SignHash(wallet.key, common.BytesToHash(accounts.TextHash([]byte(challenge.GetMessage()))))
	if err != nil {
		return nil, err
	}
	return identity.CreateToken(ctx, &pb.CreateTokenRequest{ChallengeId: challenge.GetChallengeId(), Signature: hexutil.Encode(signature)})
}

var (
	// signInMessage is EIP-4361 as boards write it. It captures the host, the account and the URI.
	signInMessage = regexp.MustCompile(`^(\S+) wants you to sign in with your Ethereum account:\n(0x[0-9a-fA-F]{40})\n\n.*\n\n` +
		`URI: (\S+)\nVersion: 1\nChain ID: \d+\nNonce: \w+\nIssued At: \S+\nExpiration Time: \S+(?:\nRequest ID: \S+)?$`)
	defaultPort = regexp.MustCompile(`:(80|443)$`)
)

// checkSignIn keeps a board from passing on another site's message, whose
// signature would let it in there as this wallet.
func checkSignIn(message, host, address string) error {
	match := signInMessage.FindStringSubmatch(message)
	if match == nil || !strings.EqualFold(match[2], address) {
		return fmt.Errorf("the board's message is not a sign-in of %s, so it was not signed", address)
	}
	if !sameHost(match[1], host) {
		return fmt.Errorf("%w: %.100q, not %q", ErrWrongHost, match[1], host)
	}
	if uri, err := url.Parse(match[3]); err != nil || !sameHost(uri.Host, host) {
		return fmt.Errorf("%w: its URI is %.100q, which is not at %q", ErrWrongHost, match[3], host)
	}
	return nil
}

func sameHost(a, b string) bool {
	return strings.EqualFold(defaultPort.ReplaceAllString(a, ""), defaultPort.ReplaceAllString(b, ""))
}
