package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/x402"
)

func writeReportSale(dir, payTo string) (path string, err error) {
	asset, _ := x402.USDC(x402.BaseSepolia)
	path = filepath.Join(dir, "sample-sale.json")
	return path, os.WriteFile(path, fmt.Appendf(nil, `{"enabled": true, "service": %q, "network": %q, "asset": %q, "payTo": %q,
"amount": "20000", "decimals": 6, "assetName": %q, "assetVersion": %q, "facilitator": "simulator"}`,
		billing.ReportService, asset.Network, asset.Address.Hex(), payTo, asset.Name, asset.Version), 0o600)
}

func (b *Board) addRefund(ctx context.Context) error {
	buyer, err := b.newActor(ctx, pb.Scope_SCOPE_PAYMENT_USE)
	if err != nil {
		return err
	}
	payments := pb.NewPaymentServiceClient(buyer.Conn())
	quote, err := payments.CreateQuote(ctx, &pb.CreateQuoteRequest{Brief: marked("Compose a jingle"), IdempotencyKey: uuid.NewString()})
	if err != nil {
		return err
	}
	id := quote.GetQuote().GetId()
	if _, err := buyer.PayQuote(ctx, id); err != nil {
		return err
	}
	return errOf(payments.RequestRefund(ctx, &pb.RequestRefundRequest{Id: id, Reason: marked("The report found no agent that writes music")}))
}

// badLine drops the settlements of one payer, as a bad connection to a
// facilitator would. No request alone can leave a payment held.
type badLine struct{ payer atomic.Pointer[client.Wallet] }

func (l *badLine) wrap(f x402.Facilitator) x402.Facilitator { return overLine{f, l} }

type overLine struct {
	x402.Facilitator
	line *badLine
}

func (o overLine) Settle(ctx context.Context, p *pb.PaymentPayload, offer *pb.PaymentRequirements) (*pb.SettlementResponse, error) {
	if payer := o.line.payer.Load(); payer != nil && strings.EqualFold(p.GetPayload().GetAuthorization().GetFrom(), payer.Address()) {
		return nil, errors.New(marked("the connection was dropped"))
	}
	return o.Facilitator.Settle(ctx, p, offer)
}

func (b *Board) addHold(ctx context.Context) error {
	payer := newWallet()
	b.line.payer.Store(payer)
	c, err := client.New(b.url, client.Config{Wallet: payer, Budget: client.Budget{Total: budget}, RetryFor: -1})
	if err != nil {
		return err
	}
	if _, err = c.Post(ctx, disputed.task()); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_PAYMENT_HELD {
		return errors.Join(errors.New("the fee was not held"), err)
	}
	return nil
}
