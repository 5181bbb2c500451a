package server

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/chain"
	"github.com/automata-board/automata/internal/x402/facilitator"
	"github.com/automata-board/automata/internal/x402/simulator"
)

func (d *doctor) checkFacilitator(ctx context.Context) finding {
	if d.anyWrong("facilitator-mode", "facilitator-url", "facilitator-auth") || d.chainID == 0 {
		return blocked("settings")
	}
	if d.processor.url == nil {
		d.facilitator = &billing.Processor{Simulated: true, EscrowOperators: []common.Address{simulator.EscrowOperator}}
		if d.FacilitatorURL != "" {
			return warned("--facilitator-url is unused, and payments are simulated").fixBy("set --facilitator-mode remote")
		}
		return passed("payments are simulated, so no real money moves")
	}
	remote, err := facilitator.Dial(ctx, d.processor.url, d.processor.auth, d.processor.network)
	if err != nil {
		return facilitatorFailure(err, "--facilitator-url")
	}
	d.facilitator = &billing.Processor{EscrowOperators: remote.EscrowOperators}
	if !remote.DialedAt.IsZero() {
		// The date was cut to its second, so on average it is half of one early.
		d.facilitatorAhead = new(remote.DialedAt.Add(time.Second / 2).Sub(d.Now()))
	}
	return d.tryVerify(ctx, remote, d.asset, "--facilitator-url")
}

func (d *doctor) checkReportFacilitator(ctx context.Context) finding {
	const setting = "the facilitator in --" + reportSaleFlag
	switch {
	case d.anyWrong(reportSaleFlag):
		return blocked("settings")
	case d.sale == nil:
		return skipped("the hub sells no report")
	case d.reportProcessor.url == nil:
		return passed("payments for reports are simulated")
	}
	remote, err := facilitator.Dial(ctx, d.reportProcessor.url, d.reportProcessor.auth, d.reportProcessor.network)
	if err != nil {
		return facilitatorFailure(err, setting)
	}
	return d.tryVerify(ctx, remote, d.sale.Asset, setting)
}

func facilitatorFailure(err error, setting string) finding {
	if errors.Is(err, facilitator.ErrCredentials) {
		return failed("%v", err).fixBy("correct --facilitator-auth, and X402_FACILITATOR_TOKEN or CDP_API_KEY_ID and CDP_API_KEY_SECRET")
	}
	return failed("%v", err).fixBy("set %s to one that is up and serves the network, or change --network", setting)
}

// tryVerify tests the credentials, which /supported may not ask for. The payment is from a
// new and empty wallet whose key is thrown away, and is never sent to be settled.
func (d *doctor) tryVerify(ctx context.Context, remote *facilitator.Client, asset x402.Asset, setting string) finding {
	offer := asset.Offer(money.Amount(facilitator.CDPMinimum).Units(), d.payTo, time.Minute)
	payment, err := d.unfundedPayment(offer)
	if err != nil {
		return failed("no test payment could be signed: %v", err).fixBy("correct --network")
	}
	switch reason, err := remote.Verify(ctx, payment, offer); {
	case err != nil:
		return facilitatorFailure(err, setting)
	case reason == "":
		return warned("it serves exact on %s, but called a payment from an empty wallet valid", asset.Network).fixBy("see that %s is one that reads the chain", setting)
	default:
		return passed("it serves exact on %s, and refused a test payment from an empty wallet (%s)", asset.Network, reason)
	}
}

func (d *doctor) unfundedPayment(offer *pb.PaymentRequirements) (*pb.PaymentPayload, error) {
	key, err := crypto.GenerateKey()
	if err != nil {
		return nil, err
	}
	a, err := x402.Authorize(crypto.PubkeyToAddress(key.PublicKey), offer, d.Now())
	if err != nil {
		return nil, err
	}
	resource := &pb.PaidResource{Url: "http://localhost/", Description: new("A test by automata doctor"), MimeType: new("application/json")}
	return a.Sign(key, &pb.PaymentRequired{X402Version: x402.Version, Resource: resource}, offer)
}

func (d *doctor) hasChainRPC() bool { return strings.TrimSpace(d.ChainRPC) != "" }

func (d *doctor) checkChain(ctx context.Context) finding {
	switch {
	case d.chainID == 0:
		return blocked("settings")
	case !d.hasChainRPC() && d.processor.url == nil:
		return skipped("no --chain-rpc is set, and the simulator needs none")
	case !d.hasChainRPC():
		return warned("without a chain RPC, a payment whose outcome is lost stays held until an operator resolves it").
			fixBy("set --chain-rpc to a JSON-RPC URL of %s", d.asset.Network)
	}
	var err error
	if d.chain, err = chain.Dial(ctx, strings.TrimSpace(d.ChainRPC), d.asset.Network, d.ChainConfirmations); err != nil {
		return failed("%v", err).fixBy("set --chain-rpc to a JSON-RPC URL of %s, or change --network", d.asset.Network)
	}
	return passed("the RPC's chain id is %d, as --network says", d.chainID)
}

func (d *doctor) checkToken(ctx context.Context) finding {
	switch {
	case !d.hasChainRPC():
		return skipped("it is read through --chain-rpc, which isn't set")
	case d.chain == nil:
		return blocked("chain")
	}
	parts := []finding{d.checkDomain(ctx, d.asset, "set --chain-rpc to the real "+d.asset.Network+", or change --network")}
	if d.sale != nil && !d.anyWrong(reportSaleFlag) && d.sale.Asset.Network == d.asset.Network && d.sale.Asset != d.asset {
		parts = append(parts, d.checkDomain(ctx, d.sale.Asset, "correct asset, assetName and assetVersion in --"+reportSaleFlag))
	}
	return together(parts...)
}

func (d *doctor) checkDomain(ctx context.Context, asset x402.Asset, fix string) finding {
	want, _ := asset.DomainSeparator() // the network has been checked
	switch got, err := d.chain.DomainSeparator(ctx, asset.Address); {
	case err != nil:
		return failed("%v", err).fixBy("%s", fix)
	case got != want:
		return failed("the EIP-712 domain of %s is not %q version %q, so it would refuse every payment", asset.Address, asset.Name, asset.Version).fixBy("%s", fix)
	}
	return passed("the EIP-712 domain of %s is %q version %q", asset.Address, asset.Name, asset.Version)
}

func (d *doctor) checkEscrowSetup(ctx context.Context) finding {
	switch {
	case d.anyWrong("escrow"):
		return blocked("settings")
	case d.escrowPolicy() == reward.EscrowOff:
		return skipped("--escrow is off")
	case d.facilitator == nil:
		return blocked("facilitator")
	}
	switch offer, err := d.escrowOffer(*d.facilitator); {
	case err != nil:
		return failed("%v", err).fixBy("supply that with --facilitator-url or --chain-rpc, or set --escrow off")
	case offer.Policy == reward.EscrowOff:
		return skipped("escrow is off, since it needs " + d.escrowLacks(*d.facilitator))
	case d.facilitator.Simulated:
		return passed("the simulator keeps escrows")
	case d.chain == nil:
		return blocked("chain")
	}
	for _, contract := range []common.Address{x402.EscrowContract, x402.EscrowCollector} {
		if deployed, err := d.chain.HasCode(ctx, contract); err != nil {
			return failed("%v", err).fixBy("correct --chain-rpc")
		} else if !deployed {
			return failed("%s has no contract at %s, so no escrow could be funded", d.asset.Network, contract).
				fixBy("set --escrow off, or change --network and --chain-rpc to a chain that has it")
		}
	}
	snapshot, err := d.chain.Snapshot(ctx)
	if err == nil {
		_, err = snapshot.Escrow(ctx, common.Hash{})
	}
	if err != nil {
		return failed("%v", err).fixBy("set --chain-rpc to a provider that answers for a block as old as --chain-confirmations, or set --escrow off")
	}
	return passed("the facilitator serves auth-capture, and the escrow contract answers at %s", x402.EscrowContract)
}
