package agentmcp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/gigbook"
	"github.com/automata-board/automata/internal/usdc"
	"github.com/automata-board/automata/internal/wire"
)

// affords objects unless the cap, less what is spent, holds a price and a reward beside it.
func (a *agent) affords(spent, price, reward uint64) error {
	limit := a.Client.Budget.Total
	switch left := limit - min(spent, limit); {
	case price <= left && reward <= left-price:
		return nil
	case limit == 0:
		return fmt.Errorf("%w: the server was started without --max-spend, so it pays nothing", client.ErrOutsideBudget)
	default:
		return fmt.Errorf("%w: this takes at least %s USDC, and %s of the --max-spend of %s is left",
			client.ErrOutsideBudget, usdc.Amount(max(price, price+reward)), usdc.Amount(left), usdc.Amount(limit))
	}
}

// paying configures a client whose every signature is in the ledger first, and
// leaves room there for a reward.
func (a *agent) paying(ctx context.Context, reward uint64) client.Config {
	config := a.Client
	config.Budget.Total = math.MaxUint64 // the ledger has the cap
	config.Budget.Record = func(price uint64) error {
		return a.ledger.Add(ctx, price, func(spent uint64) error { return a.affords(spent, price, reward) })
	}
	return config
}

// post pays for a gig, or finds the one that an interrupted call has paid for.
func (a *agent) post(ctx context.Context, task *pb.TaskDelegation, hired bool) (party, *pb.Gig, error) {
	if err := wire.Validate(task); err != nil {
		return party{}, nil, fault.Invalid(err)
	}
	reward, _ := strconv.ParseUint(task.GetRewardAmount(), 10, 64) // valid, or absent
	spent, err := a.ledger.Spent()
	if err == nil {
		err = a.affords(spent, 0, reward) // a free board asks for no signature
	}
	if err != nil {
		return party{}, nil, err
	}
	c, err := client.New(a.Board, a.paying(ctx, reward))
	if err != nil {
		return party{}, nil, err
	}
	draft, err := a.Book.Draft(a.Board, a.address, string(wire.Marshal(task)))
	if err != nil {
		return party{}, nil, fmt.Errorf("the gig couldn't be remembered, so it was not posted: %w", err)
	}
	defer draft.Keep()
	posting, err := c.PostWithID(ctx, draft.MessageID, task)
	if isUnanswered(err) || errors.Is(err, client.ErrOutsideBudget) {
		// The draft stays: it may be the only way to a gig that an earlier call paid for.
		return party{}, nil, err
	} else if err != nil {
		return party{}, nil, errors.Join(err, draft.Discard())
	}
	e := a.entry(posting.Gig, posting.Grant())
	e.Reward, e.Attempts, e.Hired = reward, task.GetMaxAttempts(), hired
	if err := a.Book.Save(e); err != nil {
		return party{}, nil, mendable{fmt.Errorf("saving the gig's grant: %w", err), askUser + " Then the same call goes on, for no second fee."}
	}
	if err := draft.Discard(); err != nil {
		a.Logf("warning: %v", err)
	}
	p, err := a.party(e, buyer)
	return p, posting.Gig, err
}

func (a *agent) entry(gig *pb.Gig, grant *pb.TunnelGrant) gigbook.Entry {
	return gigbook.Entry{
		GigID: gig.GetGigId(), Board: a.Board, Buyer: gig.GetBuyerPubkey(), Grant: grant.GetToken(), Title: gig.GetTitle(),
		PostedAt: gig.GetCreatedAt().AsTime(), Expires: grant.GetExpiresAt().AsTime(),
	}
}

// authorize signs the present worker's cheque, unless it has one. Without the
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
	config := a.paying(ctx, 0)
	config.Budget.PerPayment, config.RetryFor = p.Reward, retryFor
	c, err := client.New(a.Board, config)
	if err != nil {
		return err
	}
	_, err = c.Resume(p.GigID, &pb.TunnelGrant{Token: p.Grant, Role: p.role, AgentIdentity: a.address}).Authorize(ctx)
	return err
}

func (a *agent) getBudget(context.Context, *call) (*reply, error) {
	spent, err := a.ledger.Spent()
	if err != nil {
		return nil, err
	}
	limit := a.Client.Budget.Total
	return show("A gig takes the board's fee, and its reward for each worker that tries it. Only the user can raise max_spend.", struct {
		MaxSpend uint64 `json:"max_spend,string"`
		Spent    uint64 `json:"spent,string"`
		Left     uint64 `json:"left,string"`
	}{limit, spent, limit - min(spent, limit)}), nil
}
