package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/x402"
)

// lateVerifier gives no verdict the first time that it is asked.
type lateVerifier struct {
	x402.Facilitator
	asked *atomic.Int32
}

func (f lateVerifier) Verify(ctx context.Context, p *pb.PaymentPayload, offer *pb.PaymentRequirements) (string, error) {
	if f.asked.Add(1) == 1 {
		return "", errors.New("connection reset")
	}
	return f.Facilitator.Verify(ctx, p, offer)
}

func TestAQuoteIsPaidWithOneSignatureThroughAnOutageOfVerify(t *testing.T) {
	const terms = `{"enabled":true,"service":"capability-report-v1","network":"eip155:84532","asset":"0x036CbD53842c5426634e7929541eC2318f3dCF7e",
		"payTo":"0x000000000000000000000000000000000000beef","amount":"20000","decimals":6,"assetName":"USDC","assetVersion":"2","facilitator":"simulator"}`
	path, asked := filepath.Join(t.TempDir(), "x402.json"), new(atomic.Int32)
	if err := os.WriteFile(path, []byte(terms), 0o600); err != nil {
		t.Fatal(err)
	}
	startHub(t, func(c *server.Config) {
		c.HubX402Config = path
		c.WrapFacilitator = func(f x402.Facilitator) x402.Facilitator { return lateVerifier{f, asked} }
	})
	buyer := newPerson(t)
	id := fact(buyer.sees(`hub quote create --brief "Data analysis of a dataset"`, "OPEN"), "id")
	buyer.sees("hub quote pay "+id+" --max-spend 0.02", "SETTLED")
	if asked.Load() != 2 {
		t.Errorf("the facilitator was asked %d times, want 2", asked.Load())
	}
}
