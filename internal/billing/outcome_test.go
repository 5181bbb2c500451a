package billing

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/simulator"
)

func TestWhateverIsNotPlainlyASuccessOrARefusalIsHeld(t *testing.T) {
	hash := "0x" + strings.Repeat("Ab", 32)
	type reply = pb.SettlementResponse
	for name, c := range map[string]struct {
		reply  *reply
		err    error
		status journal.Status
		reason string
	}{
		"success":            {&reply{Success: true, Transaction: hash, Network: x402.Base}, nil, journal.Settled, ""},
		"on another network": {&reply{Success: true, Transaction: hash, Network: x402.BaseSepolia}, nil, journal.Held, journal.ReasonPending},
		"with no hash":       {&reply{Success: true, Transaction: "0x1", Network: x402.Base}, nil, journal.Held, journal.ReasonPending},
		"refusal":            {&reply{ErrorReason: new("insufficient_funds")}, nil, journal.Failed, "insufficient_funds"},
		"with a transaction": {&reply{ErrorReason: new("insufficient_funds"), Transaction: "pending"}, nil, journal.Held, "insufficient_funds"},
		"free text":          {&reply{ErrorReason: new("<b>No</b>")}, nil, journal.Held, journal.ReasonPending},
		"no answer":          {nil, io.EOF, journal.Held, journal.ReasonPending},
		"turned away":        {nil, fmt.Errorf("429: %w", x402.ErrNotSubmitted), journal.Failed, journal.ReasonNotSubmitted},
	} {
		got := classify(c.reply, c.err, &pb.PaymentRequirements{Network: x402.Base})
		if got.Status != c.status || got.Reason != c.reason || got.Status == journal.Settled && got.Transaction != strings.ToLower(hash) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAChequeIsSettledOnlyWithTheMoneyThatItWasVerifiedFor(t *testing.T) {
	board, simulated := new(noFacilitator), new(simulator.Simulator)
	for _, c := range []struct {
		boardSimulated, chequeSimulated bool
		network                         string
		want                            x402.Facilitator
	}{
		{false, false, x402.Base, board}, {true, true, x402.BaseSepolia, board}, {false, true, x402.Base, simulated},
		{true, false, x402.Base, nil}, {false, false, x402.BaseSepolia, nil},
	} {
		got := New(Config{Processor: Processor{Facilitator: board, Simulated: c.boardSimulated}, Simulator: simulated, Asset: x402.Asset{Network: x402.Base}}).
			processorOf(&journal.Entry{Simulated: c.chequeSimulated, Transfer: journal.Transfer{Money: money.Money{Network: c.network}}})
		if c.want == nil {
			if _, err := got.Settle(t.Context(), nil, nil); !errors.Is(err, x402.ErrNotSubmitted) {
				t.Errorf("%+v: got %v", c, err)
			}
		} else if got.Facilitator != c.want {
			t.Errorf("%+v: got %T", c, got.Facilitator)
		}
	}
}

func TestAMalformedPaymentIdentifierIsRefusedAndNotIgnored(t *testing.T) {
	id := func(value string) string { return `{"payment-identifier":{"info":{"id":` + value + `}}}` }
	for extensions, want := range map[string]string{
		"": "", `{"other":1}`: "", id(`"0123456789abcdef"`): "known", id(`"short"`): "refused", id("1"): "refused", id(`"0123456789 abcdef"`): "refused",
	} {
		got, err := identifier(&pb.PaymentPayload{Extensions: &extensions})
		if (err != nil) != (want == "refused") || (got != "") != (want == "known") {
			t.Errorf("%s: got %q, %v", extensions, got, err)
		}
	}
}
