package client_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

// forger is a real board whose messages are seen or changed on their way.
type forger struct {
	grpc.ClientConnInterface
	offer          func(*pb.PaymentRequirements)
	request, reply func(any)
}

func (f forger) Invoke(ctx context.Context, method string, req, reply any, opts ...grpc.CallOption) error {
	if f.request != nil {
		f.request(req)
	}
	err := f.ClientConnInterface.Invoke(ctx, method, req, reply, opts...)
	if err == nil {
		if f.reply != nil {
			f.reply(reply)
		}
		return nil
	}
	refusal := fault.From(err)
	for _, offer := range refusal.Challenge.GetAccepts() {
		if f.offer != nil {
			f.offer(offer)
		}
	}
	return refusal
}

func TestNoEscrowButTheAgreedOneIsSigned(t *testing.T) {
	type offer = *pb.PaymentRequirements
	deadline := func(change func(int64) int64) func(offer) {
		return func(o offer) {
			o.Extra.CaptureDeadline = new(change(o.GetExtra().GetCaptureDeadline()))
			o.Extra.RefundDeadline = o.Extra.CaptureDeadline
		}
	}
	s := servertest.Start(t, withCommission)
	sale := offered(t, s)
	for name, lie := range map[string]func(offer){
		"a cheque":                func(o offer) { o.Scheme = x402.Scheme },
		"a cheque for the reward": func(o offer) { o.Scheme, o.Amount = x402.Scheme, "50000" },
		"more":                    func(o offer) { o.Amount = "51251" },
		"another worker":          func(o offer) { o.PayTo = o.GetExtra().GetFeeRecipient() },
		"a larger share":          func(o offer) { o.Extra.MaxFeeBps = new(int32(251)) },
		"a negative share":        func(o offer) { o.Extra.MaxFeeBps = new(int32(-250)) },
		"a least share":           func(o offer) { o.Extra.MinFeeBps = new(int32(250)) },
		"no operator":             func(o offer) { o.Extra.CaptureAuthorizer = nil },
		"slow funding":            func(o offer) { o.MaxTimeoutSeconds = 3600 },
		"a late deadline":         deadline(func(t int64) int64 { return t + 26*3600 }),
		"a negative deadline":     deadline(func(t int64) int64 { return -2 * t }),
		"a deadline that wraps":   deadline(func(t int64) int64 { return t + 1<<62 }),
	} {
		c := must(client.NewGRPC(forger{ClientConnInterface: s.Conn, offer: lie}, paying(client.Budget{Total: opening})))
		_, hire := claimWithCheque(t, s, must(c.Post(t.Context(), escrowed())))
		_, buy := startQueued(t, c, sale)
		if !errors.Is(hire, client.ErrOutsideBudget) || !errors.Is(buy, client.ErrOutsideBudget) || c.Authorized() != 0 {
			t.Errorf("%s: signed for %d, errors %v and %v", name, c.Authorized(), hire, buy)
		}
	}
}

func TestLongestTermsAreWithinTheDeadlineThatIsSigned(t *testing.T) {
	s := servertest.Start(t, withCommission)
	for _, work := range []*int32{nil, new(int32(1)), new(int32(10080))} {
		task := escrowed()
		task.TtlMinutes, task.WorkMinutes, task.ReviewMinutes, task.MaxRevisions = 120, work, new(int32(4320)), new(int32(3))
		posting := must(overREST(s)(paying(client.Budget{Total: locked})).Post(t.Context(), task))
		worker := overREST(s)(client.Config{Sender: servertest.Address(servertest.NewKey())})
		must(worker.ClaimWith(t.Context(), posting.GigID(), client.WorkOptions{Revisions: true}))
		must(posting.Authorize(t.Context()))
	}
}

func TestCommissionThatWasNotShownOrIsOverAFifthIsNotSigned(t *testing.T) {
	s, ctx := servertest.Start(t, withCommission), t.Context()
	posing := func(bps int32) *client.Client {
		return must(client.NewGRPC(forger{ClientConnInterface: s.Conn, reply: func(reply any) {
			if board, ok := reply.(*pb.GetBoardResponse); ok {
				board.CommissionBps = bps
			}
		}}, paying(client.Budget{Total: opening})))
	}
	_, raised := claimWithCheque(t, s, must(posing(100).Post(ctx, escrowed())))
	_, greedy := posing(2001).Post(ctx, escrowed())
	sale := offered(t, s)
	sale.CommissionAmount = new("10001")
	_, dear := client.Cost(sale, false)
	for i, err := range []error{raised, greedy, dear} {
		if !errors.Is(err, client.ErrOutsideBudget) {
			t.Errorf("case %d gave %v", i, err)
		}
	}
}

func TestResumedBuyerSignsOnlyTheKindThatItAskedFor(t *testing.T) {
	s, ctx := servertest.Start(t, withCommission), t.Context()
	c := overREST(s)(paying(client.Budget{Total: opening}))
	for task, terms := range map[*pb.TaskDelegation]client.EscrowTerms{escrowed(): {}, rewarded("x"): {Reward: reward, LockFor: 100 * time.Hour}} {
		posting := must(c.Post(ctx, task))
		posting.Party = c.Resume(posting.GigID(), posting.Grant())
		posting.RequireEscrow(terms)
		if _, err := claimWithCheque(t, s, posting); !errors.Is(err, client.ErrOutsideBudget) || c.Authorized() != 0 {
			t.Errorf("signed for %d, error %v", c.Authorized(), err)
		}
	}
}

func TestBoardsWordThatRealMoneyWasReturnedFreesNothing(t *testing.T) {
	s := servertest.Start(t, withCommission)
	usdc, _ := x402.USDC(x402.Base)
	c := must(client.NewGRPC(forger{
		ClientConnInterface: s.Conn,
		offer:               func(o *pb.PaymentRequirements) { o.Network, o.Asset = usdc.Network, usdc.Address.Hex() },
		reply: func(reply any) {
			if escrow, ok := reply.(*pb.GetSimulatorEscrowResponse); ok {
				escrow.Collected = true
			}
		},
	}, paying(client.Budget{Total: locked, Network: x402.Base})))
	_, _ = startQueued(t, c, offered(t, s))
	s.Advance(time.Hour)
	if spent := must(c.Spent(t.Context())); spent != locked {
		t.Errorf("%d is spent", spent)
	}
}

func TestEscrowThatWouldExpireWhileTheOfferingIsFullIsSignedAgain(t *testing.T) {
	t.Parallel()
	s, config := servertest.Start(t, withCommission), paying(client.Budget{Total: opening})
	sale := offered(t, s, func(o *pb.PublishOfferingRequest) { o.MaxOpen = new(int32(4)) })
	first := must(startQueued(t, overREST(s)(config), sale))
	config.OnRetry = func(error, time.Duration) { must(first.Party.Cancel(t.Context(), "")) }
	c := must(client.NewGRPC(forger{ClientConnInterface: s.Conn, offer: func(o *pb.PaymentRequirements) { o.MaxTimeoutSeconds = 25 }}, config))
	must(c.StartPurchase(t.Context(), sale, []byte("1"), 0, client.BuyOptions{MaxPrice: locked, Queue: true, WaitForRoom: true}))
	if c.Authorized() != 2*locked {
		t.Errorf("signed for %d", c.Authorized())
	}
}
