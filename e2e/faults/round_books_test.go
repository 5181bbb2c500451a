package faults

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402/simulator"
)

// books are three records of a round: the parties', the ledger's and the board's.
type books struct {
	accounts []account
	// owner is the wallet of --pay-to.
	owner   string
	faulted map[common.Hash]bool

	// gains are by wallet, and movements by nonce.
	gains     map[string]int64
	movements map[string]movement

	// journal is by nonce, and rewards are by gig.
	journal map[string]journal.Entry
	rewards map[string]reward.Status
}

// movement is what the ledger did with an authorization.
type movement struct {
	outcome outcome
	// transaction is the transfer, the capture or the void.
	transaction string
}

type outcome string

const (
	unmoved     outcome = ""
	transferred outcome = "transferred"
	captured    outcome = "captured"
	returned    outcome = "returned"
	locked      outcome = "still locked"
)

// readBooks stops the board, so that only what is on disk counts.
func (r *round) readBooks(trades []*trade) *books {
	board, ledger := r.venue.close()
	b := &books{
		owner: r.owner.Address, faulted: r.facilitator.faulted, gains: map[string]int64{}, movements: map[string]movement{},
		journal: map[string]journal.Entry{}, rewards: map[string]reward.Status{},
	}
	view, truth := board.View(r.t.Context()), ledger.View(r.t.Context())
	for _, d := range trades {
		b.accounts = append(b.accounts, d.account)
		for _, s := range d.signatures {
			m, err := readMovement(truth, d.payer, s)
			must(r.t, err)
			b.movements[s.nonce] = m
		}
		g, err := view.AnyGig(d.gig)
		if must(r.t, err); g != nil {
			b.rewards[d.gig] = g.Reward
		}
	}
	for wallet := range b.due() {
		balance, err := simulator.New(ledger).Balance(r.t.Context(), common.HexToAddress(wallet))
		must(r.t, err)
		b.gains[wallet] = balance - simulator.StartingBalance
	}
	for page := (store.Page{Limit: 1000}); ; {
		entries, next, err := view.Payments(store.PaymentFilter{}, page)
		must(r.t, err)
		for _, e := range entries {
			b.journal[e.Transfer.Nonce] = *e
		}
		if page.Token = next; next == "" {
			return b
		}
	}
}

func readMovement(ledger store.View, payer string, s signature) (movement, error) {
	if s.escrow == "" {
		used, err := ledger.SimulatedPayer(payer, s.nonce)
		if used.Transaction == "" {
			return movement{}, err
		}
		return movement{transferred, used.Transaction}, nil
	}
	switch held, err := ledger.SimulatedEscrow(s.escrow); {
	case held == nil:
		return movement{}, err
	case held.Capturable > 0:
		return movement{outcome: locked}, nil
	case held.Refundable > 0:
		return movement{captured, held.ClosingTransaction}, nil
	default:
		return movement{returned, held.ClosingTransaction}, nil
	}
}

// The rules of a round.
const (
	balancesRight = "every wallet ends with what it is due"
	nothingLocked = "every escrow is captured or returned"
	fundedOnce    = "at most one payment moves for a fee, a claim or a purchase"
	workPaid      = "accepted work is paid, and no other"
	journalTrue   = "the journal agrees with the ledger"
)

// check gives the breaches of each rule that was broken.
func (b *books) check() map[string][]string {
	breaches := map[string][]string{}
	for name, rule := range map[string]func(reporter){
		balancesRight: b.checkBalances, nothingLocked: b.checkEscrows, fundedOnce: b.checkClaims, workPaid: b.checkWork, journalTrue: b.checkJournal,
	} {
		rule(func(format string, args ...any) {
			breaches[name] = append(breaches[name], fmt.Sprintf(format, args...))
		})
	}
	return breaches
}

// due gives what each wallet should have gained, by the parties' accounts alone. It sums to zero.
func (b *books) due() map[string]int64 {
	due := map[string]int64{}
	move := func(from, to string, amount int64) {
		due[from] -= amount
		due[to] += amount
	}
	for _, a := range b.accounts {
		move(a.payer, b.owner, a.fee)
		for _, worker := range a.workers {
			move(a.payer, worker, 0)
		}
		if a.accepted {
			move(a.payer, a.workers[len(a.workers)-1], tradeAmount)
		}
		if a.accepted && a.kind.escrowed() {
			move(a.payer, b.owner, commission)
		}
	}
	return due
}

func (b *books) checkBalances(report reporter) {
	for wallet, due := range b.due() {
		if b.gains[wallet] != due {
			report("%s gained %d, and is due %d", wallet, b.gains[wallet], due)
		}
	}
}

func (b *books) checkEscrows(report reporter) {
	for nonce, m := range b.movements {
		if m.outcome == locked {
			report("%s is still locked, and the journal has it as %q", nonce, b.journal[nonce].Escrow.State)
		}
	}
}

func (b *books) checkClaims(report reporter) {
	for _, a := range b.accounts {
		moved := map[int]string{}
		for _, s := range a.signatures {
			if b.movements[s.nonce].outcome == unmoved {
				continue
			}
			if other, ok := moved[s.claim]; ok {
				report("gig %s took both %s and %s (%s)", a.gig, other, s.nonce, s.kind)
			}
			moved[s.claim] = s.nonce
		}
	}
}

func (b *books) checkWork(report reporter) {
	for _, a := range b.accounts {
		paid := false
		for _, s := range a.signatures {
			o := b.movements[s.nonce].outcome
			paid = paid || s.kind != feeOnly && (o == transferred || o == captured)
		}
		if status := b.rewards[a.gig]; paid != a.accepted || paid != (status == reward.Paid) {
			report("gig %s (%s): accepted is %t, paid is %t, and the board says %q", a.gig, a.kind, a.accepted, paid, status)
		}
	}
}

// claimed gives what an entry says that the ledger did, or false if it hasn't ended well.
func claimed(e journal.Entry) (outcome, bool) {
	if e.Escrowed() {
		o, ended := map[reward.EscrowState]outcome{reward.Captured: captured, reward.Returned: returned, reward.Unfunded: unmoved}[e.Escrow.State]
		return o, ended
	}
	o, ended := map[journal.Status]outcome{journal.Settled: transferred, journal.Failed: unmoved, journal.Proof: unmoved, "": unmoved}[e.Status]
	return o, ended
}

func (b *books) checkJournal(report reporter) {
	const share = "/commission"
	for nonce, m := range b.movements {
		e := b.journal[nonce]
		switch says, ended := claimed(e); {
		case !ended || says != m.outcome:
			report("the ledger has %s as %q, and the journal as %q %s", nonce, m.outcome, e.Status, e.Escrow.State)
		case m.outcome != unmoved && e.Transaction != m.transaction:
			report("%s was %s by %s, and the journal names %q", nonce, m.outcome, m.transaction, e.Transaction)
		case m.outcome == captured && b.journal[nonce+share].Status != journal.Settled:
			report("%s was captured, and the journal lacks its commission", nonce)
		}
	}
	// A void gives back what was taken, so the settled entries alone must explain every balance.
	gains := map[string]int64{}
	for _, e := range b.journal {
		if amount := e.Transfer.Amount.Big().Int64(); e.Status == journal.Settled {
			gains[e.Transfer.Payer] -= amount
			gains[e.Transfer.PayTo] += amount
		}
	}
	for wallet, gained := range b.gains {
		if gains[wallet] != gained {
			report("%s gained %d, and %d by the journal", wallet, gained, gains[wallet])
		}
	}
}

// faultedPayments counts the authorizations that met a fault in a call to settle. An escrow is one, whatever its steps met.
const faultedPayments = "faulted payments"

func (b *books) count(t *tally) {
	for _, a := range b.accounts {
		t.add("trades")
		for _, s := range a.signatures {
			if t.add("signatures"); !b.faulted[s.id] {
				continue
			}
			t.add(faultedPayments)
			o := b.movements[s.nonce].outcome
			if o == unmoved {
				o = "moved no money"
			}
			t.add(fmt.Sprintf("%s: %s, %s", faultedPayments, s.kind, o))
		}
	}
}
