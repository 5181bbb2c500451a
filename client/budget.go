package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/x402"
)

// ErrOutsideBudget is wrapped by the error of a call whose price the [Budget]
// doesn't allow. That price was not signed for.
var ErrOutsideBudget = errors.New("payment outside the budget")

// ShortfallError is in the error of a payment that [Budget.Total] has no room for.
type ShortfallError struct {
	// Needed is the price, with any reward that must fit beside it. Left is what the
	// budget has. Both are atomic units.
	Needed, Left uint64
	// Unchecked, if set, is why expired payments could not be given back.
	Unchecked error
}

// Error gives the two amounts.
func (e *ShortfallError) Error() string {
	return fmt.Sprintf("this takes %d atomic units, and %d are left", e.Needed, e.Left)
}

// Budget says what a client may pay. Amounts are atomic units of the asset:
// 1 USDC is 1,000,000.
//
// A signature counts from the moment it is made, even if the board then refuses
// it, because whoever holds it can still settle it. So a cheque that became void,
// as when its worker gave up, is given back only once it has expired and ChainRPC
// shows it unused. Without a ChainRPC a board's simulator may show that, but only
// for Base Sepolia's test USDC: for real money no board is believed.
// An escrow counts with its commission, and is given back once the same sources show that
// it was returned, or can no longer be funded.
type Budget struct {
	// Total caps the sum of all that has been cashed, or still could be.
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
	// for a fee, a worker for a reward, and a seller for a purchase. An escrow with a
	// commission pays the board too.
	PayTo []string
	// ChainRPC is the JSON-RPC URL of a provider for Network that the user trusts.
	ChainRPC string
	// MaxNoShows is how many cheques in a row may become void within an hour. Then no
	// cheque is signed, and no gig with a reward posted, until the first of them is an
	// hour old. The default is [DefaultMaxNoShows]; a negative value sets no limit.
	MaxNoShows int
	// Ledger, if set, keeps the count for Total, which can then outlive the Client and
	// be shared with others. By default each Client counts for itself.
	Ledger Ledger
	// Record, if set, is called with the amount of each payment that the rest of the
	// budget allows, before it is signed. If it gives an error, nothing is signed and
	// the call fails with that error. It isn't told of what is given back.
	Record func(amount uint64) error
}

// payer is the only place where a wallet signs a payment.
type payer struct {
	wallet *Wallet
	budget Budget
	// board is the host that gets the payments.
	board    string
	onEscrow func(Escrow) error
	signed   atomic.Uint64
}

func newPayer(config Config) (*payer, error) {
	budget := config.Budget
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
	if u, err := url.Parse(budget.ChainRPC); budget.ChainRPC != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("the chain RPC's address is not an http or https URL") // not quoted, as it may hold a key
	}
	budget.MaxNoShows = cmp.Or(budget.MaxNoShows, DefaultMaxNoShows)
	if budget.Ledger == nil {
		budget.Ledger = new(memoryLedger)
	}
	return &payer{wallet: config.Wallet, budget: budget, board: config.SignInHost, onEscrow: config.OnEscrow}, nil
}

// paymentLimits holds the limits on one payment, beside those of the budget.
type paymentLimits struct {
	// amount and payTo, where set, are the only ones that an offer may have.
	amount, payTo string
	// validFor, where set, is the longest that the payment may last.
	validFor time.Duration
	// reserve must be left in the budget afterwards.
	reserve uint64
	// gig is set for a gig's reward, and offeringID for a purchase.
	gig        *pb.Gig
	offeringID string
	// escrow, unless zero, allows only an escrow, with exactly that commission. Zero allows none.
	escrow EscrowTerms
}

// covers gives an error if the budget has no room for a reward.
func (p *payer) covers(reward uint64) error {
	if most := p.budget.PerPayment; most > 0 && reward > most {
		return fmt.Errorf("%w: the reward is %d atomic units, and one payment may be %d", ErrOutsideBudget, reward, most)
	}
	spending, err := p.budget.Ledger.Read()
	if err != nil {
		return err
	}
	if err := p.fits(spending.Total, 0, reward); err != nil {
		return fmt.Errorf("%w: %w", ErrOutsideBudget, err)
	}
	return nil
}

// fits gives an error unless the total, less what is spent, holds a price and a reserve beside it.
func (p *payer) fits(spent, price, reserve uint64) error {
	left := p.budget.Total - min(spent, p.budget.Total)
	if price > left || reserve > left-price {
		return &ShortfallError{Needed: max(price, price+reserve), Left: left}
	}
	return nil
}

// pay signs the first offer of the challenge that the budget and the limits allow.
// The payment is in the ledger before it is signed.
func (p *payer) pay(ctx context.Context, challenge *pb.PaymentRequired, limits paymentLimits) (*pb.PaymentPayload, error) {
	var (
		offer *pb.PaymentRequirements
		draft x402.Authorization
	)
	err := p.budget.Ledger.Update(ctx, func(s *Spending) (err error) {
		if offer, err = p.choose(challenge, limits, s.Total); err != nil {
			return err
		}
		now := time.Now()
		if draft, err = x402.Authorize(crypto.PubkeyToAddress(p.wallet.key.PublicKey), offer, now); err != nil {
			return err
		}
		entry := SignedPayment{
			Nonce: draft.Nonce.Hex(), Amount: draft.Value.Uint64(), PayTo: common.HexToAddress(offer.GetPayTo()).Hex(),
			SignedAt: now, ExpiresAt: draft.Expiry(), Board: p.board, GigID: limits.gig.GetGigId(), GigVersion: limits.gig.GetLifecycleVersion(),
		}
		if x402.IsEscrow(offer) {
			if entry.EscrowHash, err = p.announceEscrow(draft.PaymentInfo(offer), limits, now); err != nil {
				return err
			}
		}
		if p.budget.Record != nil {
			if err := p.budget.Record(entry.Amount); err != nil {
				return err
			}
		}
		s.Total, s.Open = s.Total+entry.Amount, append(s.Open, entry)
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.signed.Add(draft.Value.Uint64())
	return draft.Sign(p.wallet.key, challenge, offer)
}

// announceEscrow tells [Config.OnEscrow] of an escrow, and gives its hash.
func (p *payer) announceEscrow(info *pb.PaymentInfo, limits paymentLimits, now time.Time) (string, error) {
	hash, err := x402.EscrowHash(p.budget.Network, info)
	if err == nil && p.onEscrow != nil {
		err = p.onEscrow(Escrow{
			Network: p.budget.Network, Hash: hash.Hex(), Info: info, Board: p.board, GigID: limits.gig.GetGigId(), OfferingID: limits.offeringID, SignedAt: now,
		})
	}
	return hash.Hex(), err
}

func (p *payer) choose(challenge *pb.PaymentRequired, limits paymentLimits, spent uint64) (*pb.PaymentRequirements, error) {
	objection := errors.New("the board made no offer")
	for _, offer := range challenge.GetAccepts() {
		amount, err := p.allow(offer)
		if objection = cmp.Or(err, limits.allow(offer), p.fits(spent, amount, limits.reserve)); objection == nil {
			return offer, nil
		}
	}
	return nil, fmt.Errorf("%w: %w", ErrOutsideBudget, objection)
}

// allow gives an offer's price, or the objection to it.
func (p *payer) allow(offer *pb.PaymentRequirements) (uint64, error) {
	amount, err := strconv.ParseUint(offer.GetAmount(), 10, 64)
	b, method := p.budget, cmp.Or(offer.GetExtra().GetAssetTransferMethod(), "eip3009")
	switch {
	case p.wallet == nil:
		return 0, errors.New("the client has no wallet")
	case offer.GetScheme() != x402.Scheme && !x402.IsEscrow(offer) || method != "eip3009":
		return 0, fmt.Errorf("the board asks for scheme %.20q by %.20q, not exact or auth-capture by eip3009", offer.GetScheme(), method)
	case offer.GetNetwork() != b.Network:
		return 0, fmt.Errorf("the board asks for network %.40q, not %s", offer.GetNetwork(), b.Network)
	case !isAmong(offer.GetAsset(), b.Asset):
		return 0, fmt.Errorf("the board asks for asset %.50q, not %s", offer.GetAsset(), b.Asset)
	case len(b.PayTo) > 0 && !isAmong(offer.GetPayTo(), b.PayTo...):
		return 0, fmt.Errorf("the recipient %.50q is not an allowed one", offer.GetPayTo())
	case len(b.PayTo) > 0 && offer.GetExtra().GetMaxFeeBps() != 0 && !isAmong(offer.GetExtra().GetFeeRecipient(), b.PayTo...):
		return 0, fmt.Errorf("the commission's recipient %.50q is not an allowed one", offer.GetExtra().GetFeeRecipient())
	case err != nil:
		return 0, fmt.Errorf("the price %.80q is not an amount that a budget can hold", offer.GetAmount())
	case b.PerPayment > 0 && amount > b.PerPayment:
		return 0, fmt.Errorf("the price is %d atomic units, and one payment may be %d", amount, b.PerPayment)
	case offer.GetMaxTimeoutSeconds() < 0:
		// A negative validBefore would be signed without its sign, and outlive the expiry in the ledger.
		return 0, fmt.Errorf("the board asks for a payment that lasts %d seconds", offer.GetMaxTimeoutSeconds())
	}
	return amount, nil
}

func (limits paymentLimits) allow(offer *pb.PaymentRequirements) error {
	escrow := limits.escrow != EscrowTerms{}
	switch {
	case escrow && !x402.IsEscrow(offer):
		return errors.New("the board asks for a cheque, and an escrow was agreed")
	case !escrow && x402.IsEscrow(offer):
		return errors.New("the board asks for an escrow, and none was agreed")
	case limits.amount != "" && offer.GetAmount() != limits.amount:
		return fmt.Errorf("the board asks for %s atomic units, and %.20s were agreed", offer.GetAmount(), limits.amount)
	case limits.payTo != "" && !isAmong(offer.GetPayTo(), limits.payTo):
		return fmt.Errorf("the recipient %.50q is not the gig's worker or seller %.50q", offer.GetPayTo(), limits.payTo)
	case limits.validFor > 0 && time.Duration(offer.GetMaxTimeoutSeconds())*time.Second > limits.validFor:
		return fmt.Errorf("the board asks for a payment that lasts %d seconds, and the terms need at most %.0f",
			offer.GetMaxTimeoutSeconds(), limits.validFor.Seconds())
	case escrow:
		return limits.escrow.allow(offer, time.Now())
	}
	return nil
}

func isAmong(address string, allowed ...string) bool {
	return common.IsHexAddress(address) &&
		slices.ContainsFunc(allowed, func(a string) bool { return common.HexToAddress(a) == common.HexToAddress(address) })
}
