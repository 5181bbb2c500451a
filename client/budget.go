package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/x402"
)

// ErrOutsideBudget is wrapped by the error of a call whose price the [Budget]
// doesn't allow. That price was not signed for.
var ErrOutsideBudget = errors.New("payment outside the budget")

// Budget says what a client may pay. Amounts are atomic units of the asset:
// 1 USDC is 1,000,000.
//
// A signature counts from the moment it is made, even if the board then refuses
// it, because whoever holds it can still settle it. So a cheque that became void,
// as when its worker gave up, is not given back.
type Budget struct {
	// Total caps the sum of all that one Client signs.
	Total uint64
	// PerPayment, unless zero, caps each payment.
	PerPayment uint64
	// Network is the one chain to pay on, in CAIP-2 form. The default is Base
	// Sepolia, "eip155:84532", where money isn't real.
	Network string
	// Asset is the address of the one token to pay in. The default is the
	// network's USDC.
	Asset string
	// PayTo, unless empty, lists the only addresses that may be paid: the board
	// for a fee, and a worker for a reward.
	PayTo []string
	// Record, if set, is called with the amount of each payment that the rest of the
	// budget allows, before it is signed. If it gives an error, nothing is signed and
	// the call fails with that error. It can keep a cap that outlives the Client.
	Record func(amount uint64) error
}

// purse is the only place where a wallet signs a payment.
type purse struct {
	wallet *Wallet
	budget Budget

	mu     sync.Mutex
	signed uint64
}

func newPurse(wallet *Wallet, budget Budget) (*purse, error) {
	budget.Network = cmp.Or(budget.Network, x402.BaseSepolia)
	if _, err := x402.ChainID(budget.Network); err != nil {
		return nil, fmt.Errorf("the budget's network: %w", err)
	}
	if budget.Asset == "" {
		usdc, known := x402.USDC(budget.Network)
		if !known {
			return nil, fmt.Errorf("the budget needs an asset, as no USDC contract is known on %s", budget.Network)
		}
		budget.Asset = usdc.Address.Hex()
	}
	budget.PayTo = slices.Clone(budget.PayTo)
	for _, address := range append([]string{budget.Asset}, budget.PayTo...) {
		if !common.IsHexAddress(address) {
			return nil, fmt.Errorf("%.50q in the budget is not an EVM address", address)
		}
	}
	return &purse{wallet: wallet, budget: budget}, nil
}

func (p *purse) authorized() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.signed
}

// errand is what a payment is for, beyond what the budget allows.
type errand struct {
	// amount and payTo, where set, are the only ones that an offer may have.
	amount, payTo string
	// reserve must be left in the budget afterwards.
	reserve uint64
}

// covers objects to a reward that could not be signed for.
func (p *purse) covers(reward uint64) error {
	left := p.budget.Total - p.authorized()
	if most := min(left, cmp.Or(p.budget.PerPayment, left)); reward > most {
		return fmt.Errorf("%w: the reward is %d atomic units, and %d may be paid", ErrOutsideBudget, reward, most)
	}
	return nil
}

// pay signs the first offer of the challenge that the budget and the errand allow.
func (p *purse) pay(challenge *pb.PaymentRequired, e errand) (*pb.PaymentPayload, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	objection := errors.New("the board made no offer")
	for _, offer := range challenge.GetAccepts() {
		var amount uint64
		if amount, objection = p.allow(offer); objection != nil {
			continue
		}
		if objection = e.allow(offer, p.budget.Total-p.signed-amount); objection != nil {
			continue
		}
		draft, err := x402.Authorize(crypto.PubkeyToAddress(p.wallet.key.PublicKey), offer, time.Now())
		if err != nil {
			return nil, err
		}
		if p.budget.Record != nil {
			if err := p.budget.Record(amount); err != nil {
				return nil, err
			}
		}
		payment, err := draft.Sign(p.wallet.key, challenge, offer)
		if err == nil {
			p.signed += amount
		}
		return payment, err
	}
	return nil, fmt.Errorf("%w: %w", ErrOutsideBudget, objection)
}

// allow gives an offer's price, or the objection to it.
func (p *purse) allow(offer *pb.PaymentRequirements) (uint64, error) {
	amount, err := strconv.ParseUint(offer.GetAmount(), 10, 64)
	b, method := p.budget, cmp.Or(offer.GetExtra().GetAssetTransferMethod(), "eip3009")
	switch {
	case p.wallet == nil:
		return 0, errors.New("the client has no wallet")
	case offer.GetScheme() != x402.Scheme || method != "eip3009":
		return 0, fmt.Errorf("the board asks for scheme %.20q by %.20q, not exact by eip3009", offer.GetScheme(), method)
	case offer.GetNetwork() != b.Network:
		return 0, fmt.Errorf("the board asks for network %.40q, not %s", offer.GetNetwork(), b.Network)
	case !isAmong(offer.GetAsset(), b.Asset):
		return 0, fmt.Errorf("the board asks for asset %.50q, not %s", offer.GetAsset(), b.Asset)
	case len(b.PayTo) > 0 && !isAmong(offer.GetPayTo(), b.PayTo...):
		return 0, fmt.Errorf("the recipient %.50q is not an allowed one", offer.GetPayTo())
	case err != nil:
		return 0, fmt.Errorf("the price %.80q is not an amount that a budget can hold", offer.GetAmount())
	case b.PerPayment > 0 && amount > b.PerPayment:
		return 0, fmt.Errorf("the price is %d atomic units, and one payment may be %d", amount, b.PerPayment)
	case amount > b.Total-p.signed:
		return 0, fmt.Errorf("the price is %d atomic units, and %d are left", amount, b.Total-p.signed)
	}
	return amount, nil
}

func (e errand) allow(offer *pb.PaymentRequirements, leftAfter uint64) error {
	switch {
	case e.amount != "" && offer.GetAmount() != e.amount:
		return fmt.Errorf("the board asks for %s atomic units, and the reward is %.20s", offer.GetAmount(), e.amount)
	case e.payTo != "" && !isAmong(offer.GetPayTo(), e.payTo):
		return fmt.Errorf("the recipient %.50q is not the gig's worker %.50q", offer.GetPayTo(), e.payTo)
	case leftAfter < e.reserve:
		return fmt.Errorf("the fee would leave %d atomic units, and the reward is %d", leftAfter, e.reserve)
	}
	return nil
}

func isAmong(address string, allowed ...string) bool {
	return common.IsHexAddress(address) &&
		slices.ContainsFunc(allowed, func(a string) bool { return common.HexToAddress(a) == common.HexToAddress(address) })
}
