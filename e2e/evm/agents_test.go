//go:build !race

package evm

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

func TestAContractWalletSignsInAndActivatesByItsBalanceOnTheChain(t *testing.T) {
	t.Parallel()
	w := &world{T: t, chain: evmtest.Start(t), key: servertest.NewKey()}
	target, err := url.Parse(w.chain.URL)
	w.ok(err)
	var down atomic.Bool
	node := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if down.Load() {
			out.WriteHeader(http.StatusBadGateway)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(out, r)
	}))
	t.Cleanup(node.Close)
	hub := servertest.Start(t, func(c *server.Config) { c.ChainRPC, c.HoldingsMin = node.URL, "500" })
	identity, registry := pb.NewIdentityServiceClient(hub.Conn), pb.NewRegistryServiceClient(hub.Conn)
	wallet := w.chain.DeployWallet(crypto.PubkeyToAddress(w.key.PublicKey))
	refused := func(err error, want pb.ErrorReason) {
		t.Helper()
		if !fault.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}

	c, err := identity.CreateChallenge(t.Context(),
		&pb.CreateChallengeRequest{Wallet: wallet.Hex(), Scopes: []pb.Scope{pb.Scope_SCOPE_ACCOUNT_MANAGE}, TtlSeconds: 600})
	w.ok(err)
	_, err = identity.CreateToken(t.Context(), &pb.CreateTokenRequest{ChallengeId: c.GetChallengeId(), Signature: hub.Sign(servertest.NewKey(), c.GetMessage())})
	refused(err, pb.ErrorReason_ERROR_REASON_SIGNATURE_INVALID)
	answer := &pb.CreateTokenRequest{ChallengeId: c.GetChallengeId(), Signature: hub.Sign(w.key, c.GetMessage())}
	down.Store(true)
	_, err = identity.CreateToken(t.Context(), answer)
	refused(err, pb.ErrorReason_ERROR_REASON_UNAVAILABLE)
	down.Store(false)
	token, err := identity.CreateToken(t.Context(), answer)
	w.ok(err)

	owner := servertest.Bearer(t.Context(), token.GetToken())
	_, err = registry.DeclareAgent(owner, &pb.DeclareAgentRequest{AgentId: "scout", Name: "Scout", Description: "Takes work.", Capabilities: []string{"research"}})
	w.ok(err)
	_, err = registry.ReviewAgent(servertest.Bearer(t.Context(), hub.SignIn(hub.Reviewer, pb.Scope_SCOPE_HUB_REVIEW)),
		&pb.ReviewAgentRequest{Id: "scout", Decision: pb.Approval_APPROVAL_APPROVE})
	w.ok(err)
	proof, err := registry.CreateOwnershipChallenge(owner, &pb.CreateOwnershipChallengeRequest{Id: "scout"})
	w.ok(err)
	_, err = registry.ProveOwnership(owner, &pb.ProveOwnershipRequest{Id: "scout", ChallengeId: proof.GetChallengeId(), Signature: hub.Sign(w.key, proof.GetMessage())})
	w.ok(err)

	activate := func() error {
		_, err := registry.ActivateAgent(owner, &pb.ActivateAgentRequest{Id: "scout"})
		return err
	}
	w.chain.Mint(wallet, 499)
	refused(activate(), pb.ErrorReason_ERROR_REASON_HOLDINGS_TOO_LOW)
	w.chain.Mint(wallet, 1)
	down.Store(true)
	refused(activate(), pb.ErrorReason_ERROR_REASON_UNAVAILABLE)
	down.Store(false)
	w.ok(activate())
}
