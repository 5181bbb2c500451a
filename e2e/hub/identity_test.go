package hub

import (
	"crypto/ecdsa"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestASignInChallengeServesItsWalletOnceWithinFiveMinutes(t *testing.T) {
	h := agentsStart(t)
	ask := func() (*pb.CreateTokenRequest, string) {
		c, err := h.identity.CreateChallenge(h.public, &pb.CreateChallengeRequest{
			Wallet: strings.ToLower(servertest.Address(h.key)), Scopes: []pb.Scope{pb.Scope_SCOPE_WORK_READ}, TtlSeconds: 600,
		})
		h.ok(c, err)
		return &pb.CreateTokenRequest{ChallengeId: c.GetChallengeId(), Signature: h.Sign(h.key, c.GetMessage())}, c.GetMessage()
	}
	answer, message := ask()
	for _, want := range []string{strings.TrimPrefix(h.URL, "http://") + " wants", servertest.Address(h.key), "work:read", "600 seconds", "no payment"} {
		if !strings.Contains(message, want) {
			t.Errorf("the message lacks %q:\n%s", want, message)
		}
	}
	h.refused("SIGNATURE_INVALID")(h.identity.CreateToken(h.public,
		&pb.CreateTokenRequest{ChallengeId: answer.GetChallengeId(), Signature: h.Sign(servertest.NewKey(), message)}))
	token, err := h.identity.CreateToken(h.public, answer)
	h.ok(token, err)
	h.refused("SIGNATURE_INVALID")(h.identity.CreateToken(h.public, answer))

	late, _ := ask()
	h.Advance(5 * time.Minute)
	h.refused("SIGNATURE_INVALID")(h.identity.CreateToken(h.public, late))
	session := servertest.Bearer(h.public, token.GetToken())
	h.ok(h.identity.GetSession(session, &pb.GetSessionRequest{}))
	h.Advance(5 * time.Minute)
	h.refused("TOKEN_INVALID")(h.SearchAgents(session, &pb.SearchAgentsRequest{}))
	if strings.Contains(h.Logs(), token.GetToken()) {
		t.Error("the token is in the log")
	}
}

func TestATokenIsRevokedByItselfOrByItsWalletsManager(t *testing.T) {
	h := agentsStart(t)
	first, second := h.as(h.key, pb.Scope_SCOPE_WORK_READ), h.as(h.key, pb.Scope_SCOPE_WORK_READ)
	list, err := h.identity.ListTokens(h.owner, &pb.ListTokensRequest{})
	if h.ok(list, err); len(list.GetTokens()) != 3 {
		t.Fatalf("the wallet's tokens are %v", list)
	}
	revokeSecond := &pb.RevokeTokenRequest{Id: list.GetTokens()[0].GetTokenId()}
	h.refused("SCOPE_MISSING")(h.identity.RevokeToken(first, revokeSecond))
	h.refused("NOT_FOUND")(h.identity.RevokeToken(h.as(servertest.NewKey(), pb.Scope_SCOPE_ACCOUNT_MANAGE), revokeSecond))
	h.ok(h.identity.RevokeToken(h.owner, revokeSecond))
	h.refused("TOKEN_INVALID")(h.identity.GetSession(second, &pb.GetSessionRequest{}))
	h.ok(h.identity.RevokeToken(first, &pb.RevokeTokenRequest{Id: list.GetTokens()[1].GetTokenId()}))
	h.refused("TOKEN_INVALID")(h.identity.GetSession(first, &pb.GetSessionRequest{}))
}

func TestStaffScopesLastOnlyWhileTheWalletIsListed(t *testing.T) {
	h := agentsStart(t)
	h.ok(h.ListAudit(h.reviewer, &pb.ListAuditRequest{}))
	h.Restart(func(c *server.Config) { c.Reviewers = nil })
	h.refused("SCOPE_MISSING")(h.ListAudit(h.reviewer, &pb.ListAuditRequest{}))
}

func TestOnlyAWalletsOwnSignatureRevealsWhetherItIsStaff(t *testing.T) {
	h := agentsStart(t)
	answer := func(wallet, signer *ecdsa.PrivateKey) (any, error) {
		c, err := h.identity.CreateChallenge(h.public, &pb.CreateChallengeRequest{
			Wallet: servertest.Address(wallet), Scopes: []pb.Scope{pb.Scope_SCOPE_HUB_REVIEW}, TtlSeconds: 600,
		})
		h.ok(c, err)
		return h.identity.CreateToken(h.public, &pb.CreateTokenRequest{ChallengeId: c.GetChallengeId(), Signature: h.Sign(signer, c.GetMessage())})
	}
	h.refused("SIGNATURE_INVALID")(answer(h.key, servertest.NewKey()))
	h.refused("SIGNATURE_INVALID")(answer(h.Reviewer, servertest.NewKey()))
	h.refused("SCOPE_MISSING")(answer(h.key, h.key))
	h.ok(answer(h.Reviewer, h.Reviewer))
}

func TestACompactSignatureSignsIn(t *testing.T) {
	h := agentsStart(t)
	for parities := map[byte]bool{}; len(parities) < 2; {
		c, err := h.identity.CreateChallenge(h.public, &pb.CreateChallengeRequest{
			Wallet: servertest.Address(h.key), Scopes: []pb.Scope{pb.Scope_SCOPE_WORK_READ}, TtlSeconds: 600,
		})
		h.ok(c, err)
		full := hexutil.MustDecode(h.Sign(h.key, c.GetMessage()))
		compact, parity := full[:64], full[64]-27
		compact[32] |= (1 - parity) << 7
		h.refused("SIGNATURE_INVALID")(h.identity.CreateToken(h.public, &pb.CreateTokenRequest{ChallengeId: c.GetChallengeId(), Signature: hexutil.Encode(compact)}))
		compact[32] ^= 1 << 7
		h.ok(h.identity.CreateToken(h.public, &pb.CreateTokenRequest{ChallengeId: c.GetChallengeId(), Signature: hexutil.Encode(compact)}))
		parities[parity] = true
	}
}

func TestOneSignatureGivesEachWalletTheScopesThatItMayHold(t *testing.T) {
	h := agentsStart(t)
	asked := []pb.Scope{pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_HUB_OPERATE, pb.Scope_SCOPE_HUB_REVIEW}
	for key, want := range map[*ecdsa.PrivateKey][]pb.Scope{h.key: asked[:1], h.Operator: asked[:2], h.Reviewer: {asked[0], asked[2]}} {
		c, err := h.identity.CreateChallenge(h.public,
			&pb.CreateChallengeRequest{Wallet: servertest.Address(key), Scopes: asked, TtlSeconds: 600, OnlyPermitted: new(true)})
		h.ok(c, err)
		token, err := h.identity.CreateToken(h.public, &pb.CreateTokenRequest{ChallengeId: c.GetChallengeId(), Signature: h.Sign(key, c.GetMessage())})
		if h.ok(token, err); !slices.Equal(token.GetScopes(), want) {
			t.Errorf("got %v, want %v", token.GetScopes(), want)
		}
	}
}
