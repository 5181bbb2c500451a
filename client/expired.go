package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/chain"
)

// expiryCheckLimit bounds one look for expired payments. The next goes on with the rest.
const expiryCheckLimit = 10 * time.Second

// Spent gives the atomic units that count against [Budget.Total], after giving back
// each expired payment that is shown unused, and each escrow that is shown returned.
// If the chain can't be read, the sum comes with the error, and the payments that weren't checked are still in it.
func (c *Client) Spent(ctx context.Context) (uint64, error) {
	unchecked := c.releaseExpired(ctx)
	spending, err := c.payer.budget.Ledger.Read()
	return spending.Total, cmp.Or(err, unchecked)
}

// withinTotal runs try, and once more if it lacked funds that expired payments give back.
func (c *Client) withinTotal(ctx context.Context, try func() error) error {
	err := try()
	if _, short := errors.AsType[*ShortfallError](err); !short {
		return err
	}
	unchecked := c.releaseExpired(ctx)
	err = try()
	if shortfall, short := errors.AsType[*ShortfallError](err); short && unchecked != nil {
		shortfall.Unchecked = unchecked
		return fmt.Errorf("%w; %w", err, unchecked)
	}
	return err
}

// releaseExpired takes the payments whose outcome is known out of the ledger's open
// ones, and those that can never be cashed out of its total.
func (c *Client) releaseExpired(ctx context.Context) error {
	ledger := c.payer.budget.Ledger
	spending, err := ledger.Read()
	if err != nil || len(spending.Open) == 0 || c.config.Wallet == nil {
		return err
	}
	// The largest come first, in case time runs out.
	slices.SortStableFunc(spending.Open, func(x, y SignedPayment) int { return cmp.Compare(y.Amount, x.Amount) })
	checking, cancel := context.WithTimeout(ctx, expiryCheckLimit)
	defer cancel()
	cashed := map[string]bool{}
	unchecked := c.askSimulator(checking, spending.Open, cashed)
	if c.payer.budget.ChainRPC != "" {
		unchecked = c.askChain(checking, spending.Open, cashed)
	}
	if unchecked != nil {
		unchecked = fmt.Errorf("expired payments could not be checked: %w", unchecked)
	}
	if len(cashed) == 0 {
		return unchecked
	}
	return errors.Join(unchecked, ledger.Update(ctx, func(s *Spending) error {
		// Only what is still open is given back, as another process may have been first.
		s.Open = slices.DeleteFunc(s.Open, func(p SignedPayment) bool {
			wasCashed, known := cashed[p.Nonce]
			if known && !wasCashed {
				s.Total -= min(p.Amount, s.Total)
			}
			return known
		})
		return nil
	}))
}

// askSimulator notes, by nonce, whether the board's simulator cashed the payments that
// the board was given. Any board can pose as a simulator. So "cashed" is always believed,
// since it frees nothing, and "unused" only of test money that no chain RPC can vouch for.
func (c *Client) askSimulator(ctx context.Context, open []SignedPayment, cashed map[string]bool) error {
	budget := c.payer.budget
	testUSDC, _ := x402.USDC(x402.BaseSepolia)
	if budget.Network != testUSDC.Network || !isAmong(budget.Asset, testUSDC.Address.Hex()) {
		return nil
	}
	var now time.Time
	for _, p := range open {
		if p.Board != c.config.SignInHost || p.EscrowHash == "" && !now.IsZero() && now.Before(p.ExpiresAt) {
			continue
		}
		shown, err := c.simulated(ctx, p)
		if err = public(ctx, err); ReasonOf(err) == pb.ErrorReason_ERROR_REASON_NOT_FOUND {
			return nil // the board has no simulator
		} else if err != nil {
			return err
		}
		if now = shown.at; shown.final && (shown.cashed || budget.ChainRPC == "") {
			cashed[p.Nonce] = shown.cashed
		}
	}
	return nil
}

// paymentState is what a chain or a simulator shows of a payment at some time.
type paymentState struct {
	at time.Time
	// final is set once cashed can no longer change.
	final, cashed bool
}

// escrowState counts an escrow as cashed if any of it was captured.
func escrowState(p SignedPayment, h holding) paymentState {
	return paymentState{at: h.at, final: h.collected && !h.locked || !h.collected && !h.at.Before(p.ExpiresAt), cashed: h.captured}
}

func (c *Client) simulated(ctx context.Context, p SignedPayment) (paymentState, error) {
	if p.EscrowHash != "" {
		reply, err := c.payments.GetSimulatorEscrow(ctx, &pb.GetSimulatorEscrowRequest{Hash: p.EscrowHash})
		return escrowState(p, holding{
			at: reply.GetCheckedAt().AsTime(), collected: reply.GetCollected(),
			locked: money.AmountOf(reply.GetCapturableAmount()) > 0, captured: money.AmountOf(reply.GetRefundableAmount()) > 0,
		}), err
	}
	reply, err := c.payments.GetSimulatorAuthorization(ctx, &pb.GetSimulatorAuthorizationRequest{Address: c.config.Wallet.Address(), Nonce: p.Nonce})
	at := reply.GetCheckedAt().AsTime()
	return paymentState{at: at, final: !at.Before(p.ExpiresAt), cashed: reply.GetSettled()}, err
}

// askChain notes, by nonce, whether the payments that have expired by the chain's own
// clock, and the escrows that have ended, were cashed.
func (c *Client) askChain(ctx context.Context, open []SignedPayment, cashed map[string]bool) error {
	budget := c.payer.budget
	provider, err := chain.Dial(ctx, budget.ChainRPC, budget.Network, chain.DefaultConfirmations)
	if err != nil {
		return err
	}
	defer provider.Close()
	trusted, err := provider.Snapshot(ctx)
	if err != nil {
		return err
	}
	token, signer := common.HexToAddress(budget.Asset), common.HexToAddress(c.config.Wallet.Address())
	for _, p := range open {
		var shown paymentState
		switch {
		case cashed[p.Nonce]:
		case p.EscrowHash != "":
			var h holding
			h, err = readHolding(ctx, trusted, p.EscrowHash)
			shown = escrowState(p, h)
		case !trusted.Time.Before(p.ExpiresAt):
			shown.final = true
			shown.cashed, err = trusted.NonceSpent(ctx, token, signer, common.HexToHash(p.Nonce))
		}
		if err != nil {
			return err
		}
		if shown.final {
			cashed[p.Nonce] = shown.cashed
		}
	}
	return nil
}
