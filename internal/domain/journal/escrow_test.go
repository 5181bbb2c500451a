package journal_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/reward"
)

const locked = 105

func newEscrow(now time.Time) *journal.Entry {
	e := &journal.Entry{Purpose: journal.Reward, ValidBefore: now.Add(2 * time.Minute), Escrow: journal.Escrow{Commission: 5, Deadline: now.Add(48 * time.Hour)}}
	e.Transfer.Amount = "100"
	e.Fund("gig", []byte("sealed"), now)
	return e
}

// contract is the escrow contract as a plain model, with every block that it has had.
type contract struct{ blocks []journal.Holding }

func (c *contract) head() journal.Holding { return c.blocks[len(c.blocks)-1] }

func (c *contract) mine(e *journal.Entry, step journal.EscrowStep, now time.Time) {
	h := c.head()
	switch h.At = now; {
	case step == journal.StepFund && !h.Collected && now.Before(e.ValidBefore):
		h.Collected, h.Capturable = true, locked
	case step == journal.StepCapture && h.Capturable > 0 && now.Before(e.Escrow.Deadline):
		h.Capturable, h.Refundable = 0, locked
	case step == journal.StepVoid:
		h.Capturable = 0
	}
	c.blocks = append(c.blocks, h)
}

// ending is the state that the journal must end in.
func (c *contract) ending(owed bool) reward.EscrowState {
	switch h := c.head(); {
	case !h.Collected:
		return reward.Unfunded
	case h.Refundable > 0:
		return reward.Captured
	case owed:
		return reward.Lapsed
	}
	return reward.Returned
}

// catchUp lets all go well from now on.
func (c *contract) catchUp(e *journal.Entry, now time.Time) time.Time {
	for range 5 {
		now = now.Add(6 * time.Minute)
		step, _ := e.TakeUp(now)
		c.mine(e, step, now)
		e.Observe(c.head(), now)
	}
	return now
}

// Steps are mined late, twice or never, the facilitator lies, and the ledger is read at any old block.
func TestEveryEscrowEndsAsItsLedgerDoes(t *testing.T) {
	reached := map[reward.EscrowState]bool{}
	for seed := range uint64(3000) {
		random, now := rand.New(rand.NewPCG(seed, 1)), time.Unix(1_800_000_000, 0)
		e, ledger, owed := newEscrow(now), &contract{[]journal.Holding{{At: now}}}, false
		var unmined []journal.EscrowStep
		for range 12 {
			switch random.IntN(8) {
			case 0:
				now = now.Add([]time.Duration{3 * time.Second, 3 * time.Second, 3 * time.Minute, 49 * time.Hour}[random.IntN(4)])
			case 1:
				if e.Escrow.State == reward.Funded {
					owed = true
					e.Owe(now)
				}
			case 2:
				if !owed && random.IntN(3) == 0 {
					e.Void(now)
				}
			case 3, 4:
				if len(unmined) > 0 {
					ledger.mine(e, unmined[random.IntN(len(unmined))], now)
				}
			default:
				now = now.Add(2 * time.Second)
				if step, due := e.TakeUp(now); due {
					unmined = append(unmined, step)
					e.Sent(step, journal.Outcome{Status: []journal.Status{journal.Settled, journal.Failed, journal.Held}[random.IntN(3)]})
					e.Observe(ledger.blocks[max(len(ledger.blocks)-1-random.IntN(2), 0)], now)
				}
			}
			if e.Escrow.State == reward.Funded && ledger.head().Capturable != locked || !owed && ledger.head().Refundable > 0 {
				t.Fatalf("seed %d: it is %s, and the ledger has %+v", seed, e.Escrow.State, ledger.head())
			}
		}
		if !owed {
			e.Void(now)
		}
		now = ledger.catchUp(e, now)
		h, want := ledger.head(), ledger.ending(owed)
		if reached[want] = true; e.Escrow.State != want || h.Capturable > 0 || !e.DueAt.IsZero() || e.Sealed != nil || (e.Status == journal.Settled) != (want == reward.Captured) ||
			want == reward.Lapsed && now.Before(e.Escrow.Deadline) {
			t.Fatalf("seed %d: the ledger has %+v, and the journal %+v", seed, h, e)
		}
	}
	if len(reached) != 4 {
		t.Errorf("the runs reached only %v", reached)
	}
}

func TestAnEscrowThatOthersMovedLapsesAndWhatRemainsIsVoided(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	for name, c := range map[string]struct {
		owed                   bool
		capturable, refundable money.Amount
	}{
		"voided while owed": {true, 0, 0}, "captured in part": {true, 5, 100}, "captured while returning": {false, 0, locked},
	} {
		e := newEscrow(now)
		e.Observe(journal.Holding{Collected: true, Capturable: locked, At: now}, now)
		if c.owed {
			e.Owe(now)
		} else {
			e.Void(now)
		}
		e.Observe(journal.Holding{Collected: true, Capturable: c.capturable, Refundable: c.refundable, At: now}, now)
		if step, _ := e.TakeUp(now); e.Escrow.State != reward.Lapsed || e.Reason != journal.ReasonMoved || e.BlamesPayer(now) || (step == journal.StepVoid) != (c.capturable > 0) {
			t.Errorf("%s: the next step is %q, of %+v", name, step, e)
		}
	}
}
