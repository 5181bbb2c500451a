package faults

import (
	"flag"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

var (
	payments = flag.Int("payments", 100, "how many payments must meet a fault in the volume run")
	boards   = flag.Int("boards", 1, "how many boards the volume run plays on at once")
)

// TestVolumeRun plays rounds of every kind of trade until enough payments have met a fault.
func TestVolumeRun(t *testing.T) {
	t.Parallel()
	var (
		total  = &tally{counts: map[string]int{}}
		rounds atomic.Uint64
		lanes  sync.WaitGroup
		began  = time.Now()
	)
	for range *boards {
		lanes.Go(func() {
			for total.count(faultedPayments) < *payments && total.count("rounds that failed") < 5 {
				number := rounds.Add(1)
				passed := t.Run(fmt.Sprint(number), func(t *testing.T) {
					r := newRound(t, number)
					r.useSimulator()
					r.play(min(*payments, 500))
					total.merge(r.tally)
				})
				if total.add("rounds"); !passed {
					total.add("rounds that failed")
				}
				t.Logf("%d faulted payments judged in %s; %d rounds failed",
					total.count(faultedPayments), time.Since(began).Round(time.Second), total.count("rounds that failed"))
			}
		})
	}
	lanes.Wait()
	t.Logf("seed %d\n%s", *seed, total)
	total.require(t,
		"faulted payments: fee, transferred", "faulted payments: cheque for a gig, transferred", "faulted payments: cheque for a purchase, transferred",
		"faulted payments: escrow for a gig, captured", "faulted payments: escrow for a gig, returned",
		"faulted payments: escrow for a purchase, captured", "faulted payments: escrow for a purchase, returned",
		"faults by kind: stall", "buyers: told to wait")
}

// inProcess is a board in the test's own process, on its simulator and with a clock that jumps.
type inProcess struct {
	grpc.ClientConnInterface
	t      *testing.T
	server *servertest.Server
}

func (r *round) useSimulator() {
	s := servertest.Start(r.t, servertest.OnSQLite, func(c *server.Config) {
		c.PostFee, c.CommissionBps, c.PayTo = fmt.Sprint(postFee), commissionBps, r.owner.Address
		c.WrapFacilitator, c.FacilitatorTimeout = r.facilitator.wrap, 2*boardPatience
		c.ClaimTimeout, c.Log = time.Hour, slog.New(slog.DiscardHandler)
	})
	r.venue, r.operator = inProcess{s.Conn, r.t, s}, party.Of(s.Operator)
	r.kinds = []tradeKind{feeOnly, chequeGig, chequePurchase, escrowedGig, escrowedPurchase}
	r.fee, r.timers, r.facilitator.outages, r.restartEvery = postFee, true, true, 12
}

func (p inProcess) now() time.Time { return p.server.Now() }
func (p inProcess) pass()          { p.server.Advance(30 * time.Second) }
func (p inProcess) restart()       { p.server.Restart() }

// outlast passes the day that a dispute waits for a ruling.
func (p inProcess) outlast() { p.server.Advance(26 * time.Hour) }

func (p inProcess) close() (board, ledger *store.Store) {
	p.server.Stop()
	board = openStore(p.t, p.server.Config().Data, p.now)
	return board, board
}

func openStore(t *testing.T, folder string, now func() time.Time) *store.Store {
	s, err := store.Open(t.Context(), store.Options{Folder: folder, Now: now})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}
