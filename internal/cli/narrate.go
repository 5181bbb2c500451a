package cli

import (
	"fmt"
	"io"
	"log"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/x402"
)

// stepLog prints lines from several named sources, and never mixes two lines.
type stepLog struct{ out *log.Logger }

func newStepLog(w io.Writer) stepLog { return stepLog{log.New(w, "", 0)} }

func (s stepLog) speaker(name string) sim.Narrator {
	return func(format string, args ...any) {
		s.out.Printf("%-6s  %s", name, terminal.Line(fmt.Sprintf(format, args...)))
	}
}

// narrated makes a client tell of its payments and retries.
func narrated(config client.Config, say sim.Narrator) client.Config {
	config.OnPayment = func(offer *pb.PaymentRequirements) {
		say("402 Payment Required: %s USDC on %s, to %s", inUSDC(offer.GetAmount()), offer.GetNetwork(), offer.GetPayTo())
		if x402.IsEscrow(offer) {
			say("it goes into escrow; unless it is paid or returned by %s, automata escrow reclaim takes it back",
				time.Unix(offer.GetExtra().GetCaptureDeadline(), 0).UTC().Format(time.RFC3339))
		}
		say("signed the x402 payment as %s", config.Wallet)
	}
	config.OnRetry = func(err error, wait time.Duration) {
		say("trying again in %s: %v", wait.Round(100*time.Millisecond), err)
	}
	return config
}
