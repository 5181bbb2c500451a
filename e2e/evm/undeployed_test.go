//go:build !race

package evm

import (
	"bytes"
	"crypto/ecdsa"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

func TestAWalletThatIsNotDeployedYetSignsInAndProvesOwnership(t *testing.T) {
	t.Parallel()
	w := &world{T: t, chain: evmtest.Start(t), key: servertest.NewKey()}
	hub := servertest.Start(t, func(c *server.Config) { c.ChainRPC = w.chain.URL })
	identity, registry := pb.NewIdentityServiceClient(hub.Conn), pb.NewRegistryServiceClient(hub.Conn)
	stranger := servertest.NewKey()
	plan, strangers := w.chain.PlanWallet(crypto.PubkeyToAddress(w.key.PublicKey)), w.chain.PlanWallet(crypto.PubkeyToAddress(stranger.PublicKey))

	const suffix = "6492649264926492649264926492649264926492649264926492649264926492"
	wrapped := func(p evmtest.WalletPlan, key *ecdsa.PrivateKey) func(string) string {
		return func(message string) string {
			address, blob := abi.Argument{Type: abi.Type{T: abi.AddressTy, Size: 20}}, abi.Argument{Type: abi.Type{T: abi.BytesTy}}
			packed, err := abi.Arguments{address, blob, blob}.Pack(p.Factory, p.Call, hexutil.MustDecode(hub.Sign(key, message)))
			w.ok(err)
			return hexutil.Encode(packed) + suffix
		}
	}
	signIn := func(wallet common.Address, sign func(message string) string) (string, error) {
		c, err := identity.CreateChallenge(t.Context(),
			&pb.CreateChallengeRequest{Wallet: wallet.Hex(), Scopes: []pb.Scope{pb.Scope_SCOPE_ACCOUNT_MANAGE}, TtlSeconds: 600})
		w.ok(err)
		token, err := identity.CreateToken(t.Context(), &pb.CreateTokenRequest{ChallengeId: c.GetChallengeId(), Signature: sign(c.GetMessage())})
		return token.GetToken(), err
	}
	refused := func(what string, wallet common.Address, sign func(string) string) {
		t.Helper()
		if _, err := signIn(wallet, sign); !fault.Is(err, pb.ErrorReason_ERROR_REASON_SIGNATURE_INVALID) {
			t.Errorf("%s: %v", what, err)
		}
	}

	token, err := signIn(plan.Address, wrapped(plan, w.key))
	w.ok(err)
	refused("a bare signature, as the check deploys nothing", plan.Address, func(message string) string { return hub.Sign(w.key, message) })
	refused("another key", plan.Address, wrapped(plan, stranger))
	refused("another wallet's deployment", plan.Address, wrapped(strangers, stranger))
	refused("the precompile that echoes", common.BytesToAddress([]byte{4}), wrapped(plan, w.key))
	for _, junk := range [][]byte{nil, {1}, bytes.Repeat([]byte{0xff}, 96)} {
		refused("a broken wrapper", plan.Address, func(string) string { return hexutil.Encode(junk) + suffix })
	}

	owner := servertest.Bearer(t.Context(), token)
	_, err = registry.DeclareAgent(owner, &pb.DeclareAgentRequest{AgentId: "scout", Name: "Scout", Description: "Takes work.", Capabilities: []string{"research"}})
	w.ok(err)
	_, err = registry.ReviewAgent(servertest.Bearer(t.Context(), hub.SignIn(hub.Reviewer, pb.Scope_SCOPE_HUB_REVIEW)),
		&pb.ReviewAgentRequest{Id: "scout", Decision: pb.Approval_APPROVAL_APPROVE})
	w.ok(err)
	proof, err := registry.CreateOwnershipChallenge(owner, &pb.CreateOwnershipChallengeRequest{Id: "scout"})
	w.ok(err)
	_, err = registry.ProveOwnership(owner, &pb.ProveOwnershipRequest{Id: "scout", ChallengeId: proof.GetChallengeId(), Signature: wrapped(plan, w.key)(proof.GetMessage())})
	w.ok(err)

	// Now the factory's call fails, and the signature must still be good.
	w.chain.Deploy(plan)
	_, err = signIn(plan.Address, wrapped(plan, w.key))
	w.ok(err)
	refused("another key, once deployed", plan.Address, wrapped(plan, stranger))
}
