package mcpstdio

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// overCap words, for a model, that the cap is short of what a call needs.
func (a *agent) overCap(needed, left uint64, unchecked error) error {
	limit := a.Client.Budget.Total
	if limit == 0 {
		return fmt.Errorf("%w: the server was started without --max-spend, so it pays nothing", client.ErrOutsideBudget)
	}
	return errors.Join(fmt.Errorf("%w: this takes at least %s USDC, and %s of the --max-spend of %s is left",
		client.ErrOutsideBudget, money.Amount(needed), money.Amount(left), money.Amount(limit)), unchecked)
}

// explain rewords a shortfall for a model. reward is the amount that poster took off the client's budget.
func (a *agent) explain(err error, reward uint64) error {
	if s, short := errors.AsType[*client.ShortfallError](err); short {
		return a.overCap(max(s.Needed, s.Needed+reward), s.Left+reward, s.Unchecked)
	}
	return err
}

// poster gives a client whose budget is the cap less the reward, so the fee can't use the reward up.
// It also checks now that the reward fits, since on a free board the client checks nothing.
func (a *agent) poster(ctx context.Context, reward uint64) (*client.Client, error) {
	config, limit := a.Client, a.Client.Budget.Total
	config.Budget.Total -= min(reward, limit)
	c, err := client.New(a.Board, config)
	if err != nil {
		return nil, err
	}
	spending, err := config.Budget.Ledger.Read()
	if err != nil || reward <= limit-min(spending.Total, limit) {
		return c, err
	}
	spent, unchecked := c.Spent(ctx)
	if left := limit - min(spent, limit); reward > left {
		return nil, a.overCap(reward, left, unchecked)
	}
	return c, nil
}

// post pays for a gig, or finds the one that an interrupted call has paid for.
func (a *agent) post(ctx context.Context, task *pb.TaskDelegation, hired bool) (party, *pb.Gig, error) {
	if err := wire.Validate(task); err != nil {
		return party{}, nil, fault.Invalid(err)
	}
	reward, _ := strconv.ParseUint(task.GetRewardAmount(), 10, 64) // valid, or absent
	escrow, err := a.client.EscrowTerms(ctx, task)
	if err != nil {
		return party{}, nil, err
	}
	c, err := a.poster(ctx, reward+escrow.Commission)
	if err != nil {
		return party{}, nil, err
	}
	draft, err := a.Book.Draft(localstate.Post{Board: a.Board, Buyer: a.address, Task: string(wire.Marshal(task))})
	if err != nil {
		return party{}, nil, fmt.Errorf("the gig couldn't be remembered, so it was not posted: %w", err)
	}
	defer draft.Keep()
	posting, err := draft.Send(ctx, c, task)
	if err != nil {
		return party{}, nil, a.explain(err, reward+escrow.Commission)
	}
	e := a.entry(posting.Gig, posting.Grant())
	e.Reward, e.Escrow, e.Attempts, e.Hired = reward, escrow, task.GetMaxAttempts(), hired
	if err := a.Book.Save(e); err != nil {
		return party{}, nil, advisedError{fmt.Errorf("saving the gig's grant: %w", err), askUser + " Then the same call goes on, for no second fee."}
	}
	a.discard(draft)
	p, err := a.party(e, buyer)
	return p, posting.Gig, err
}

func (a *agent) entry(gig *pb.Gig, grant *pb.TunnelGrant) localstate.Entry {
	return localstate.Entry{
		GigID: gig.GetGigId(), Board: a.Board, Buyer: gig.GetBuyerPubkey(), Grant: grant.GetToken(), Title: gig.GetTitle(),
		PostedAt: gig.GetCreatedAt().AsTime(), Expires: grant.GetExpiresAt().AsTime(),
	}
}

// authorize signs the present worker's cheque or escrow, unless it has one. Without the
// lock, two processes would each sign one, and both would count.
func (a *agent) authorize(ctx context.Context, p party, retryFor time.Duration) error {
	if p.Reward == 0 {
		return fault.New(pb.ErrorReason_ERROR_REASON_WRONG_STATE, "the gig has no reward to authorize")
	}
	unlock, err := a.Book.Lock(ctx, p.GigID)
	if err != nil {
		return err
	}
	defer unlock()
	// The SDK would wait for an escrow's funding, which can outlast a call, and which the board sees through by itself.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	config := a.whenHeld(stop)
	config.Budget.PerPayment, config.RetryFor = p.Reward+p.Escrow.Commission, retryFor
	c, err := client.New(a.Board, config)
	if err != nil {
		return err
	}
	if _, err = p.Buying(c).Authorize(ctx); client.ReasonOf(context.Cause(ctx)) == pb.ErrorReason_ERROR_REASON_PAYMENT_HELD {
		return nil
	}
	return a.explain(err, 0)
}

// whenHeld gives the client's settings, with held told of each answer that a payment's outcome isn't known yet.
func (a *agent) whenHeld(held func(error)) client.Config {
	config := a.Client
	config.OnRetry = func(err error, wait time.Duration) {
		if a.Client.OnRetry != nil {
			a.Client.OnRetry(err, wait)
		}
		if client.ReasonOf(err) == pb.ErrorReason_ERROR_REASON_PAYMENT_HELD {
			held(err)
		}
	}
	return config
}

func (a *agent) getBudget(ctx context.Context, _ *call) (*reply, error) {
	c, err := client.New(a.Board, a.Client)
	if err != nil {
		return nil, err
	}
	next := "A purchase takes its price. A gig takes the board's fee, and its reward for each worker that tries it. " +
		"An escrow takes its commission too. Only the user can raise max_spend."
	if _, unchecked := c.Spent(ctx); unchecked != nil {
		a.Logf("warning: %v", unchecked)
		next += " More may be left, as expired payments could not be checked."
	}
	spending, err := a.Client.Budget.Ledger.Read()
	if err != nil {
		return nil, err
	}
	limit, spent := a.Client.Budget.Total, spending.Total
	return show(next, struct {
		MaxSpend uint64 `json:"max_spend,string"`
		Spent    uint64 `json:"spent,string"`
		Left     uint64 `json:"left,string"`
	}{limit, spent, limit - min(spent, limit)}), nil
}
