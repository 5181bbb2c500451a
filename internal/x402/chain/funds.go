package chain

import (
	"context"
	"errors"
	"time"

	"github.com/automata-board/automata/internal/domain/journal"
)

// blockSlack is how much older than a payment the newest block may be.
const blockSlack = time.Minute

// Unfunded reports whether the newest block shows an authorization unused, and
// its payer with less than the amount. Both are read from that one block, so the
// payment itself can't be what emptied the wallet.
func (c *Chain) Unfunded(ctx context.Context, e *journal.Entry) (bool, error) {
	head, err := c.client.HeaderByNumber(ctx, nil)
	if err != nil {
		return false, failure("eth_getBlockByNumber", err)
	}
	if time.Unix(int64(head.Time), 0).Before(e.CreatedAt.Add(-blockSlack)) {
		return false, errors.New("chain RPC: the provider lags, and may not have seen the wallet funded")
	}
	spent, err := c.number(ctx, "authorizationState", token(e), head.Number, authorizationState, payer(e).Bytes(), nonce(e).Bytes())
	if err != nil || spent.Sign() != 0 {
		return false, err
	}
	has, err := c.number(ctx, "balanceOf", token(e), head.Number, balanceOf, payer(e).Bytes())
	return err == nil && has.Cmp(e.Transfer.Amount.Big()) < 0, err
}
