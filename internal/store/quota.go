package store

import (
	"maps"
	"slices"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/transport/fault"
)

// quota bounds what one address, or one wallet, can have the board keep. Its
// period begins with the first use.
type quota struct {
	// name is part of the stored key, and unit is how a refusal names it.
	name, unit string
	most       int64
	period     time.Duration
}

const day = 24 * time.Hour

// The quotas that have no setting. docs/reference/limits.md states them.
var (
	unpaidOrders   = quota{"orders", "unpaid tasks an hour", 256, time.Hour}
	challenges     = quota{"challenges", "sign-in challenges and links an hour", 1000, time.Hour}
	tokens         = quota{"tokens", "tokens a day", 2000, day}
	retries        = quota{"retries", "signed retries a day", 10_000, day}
	exports        = quota{"exports", "exports a day", 50, day}
	quotes         = quota{"quotes", "quotes an hour", 256, time.Hour}
	workRequests   = quota{"work", "work requests a day", 500, day}
	agents         = quota{"agents", "new agents a day", 100, day}
	reports        = quota{"reports", "reports a day", 20, day}
	agentsOfWallet = quota{"wallet agents", "new agents a day", 20, day}
)

// rowBytes is what a row is taken to need beside its long texts, with its indexes and events.
const rowBytes = 2048

// maxOfferingBytes is charged for a new offering, since its terms can grow to that later.
const maxOfferingBytes = 72 << 10

// charge is what a transaction adds to one quota of one holder.
type charge struct {
	quota
	holder string
	amount int64
}

// chargeFor counts a new row against its caller's quotas. Whatever a caller can
// have the board insert has a case here, unless the rules bound it by something that has.
func (tx *Tx) chargeFor(row any) {
	var text int
	switch row := row.(type) {
	case *gigRow:
		text = rowBytes + len(row.Brief.Title) + len(row.Brief.Description) + len(row.Brief.Params) + len(row.Buyer.Identity) +
			len(row.Brief.ResultSchema) + len(row.Terms.AllowedWorkers) + len(row.Terms.BlockedWorkers)
	case *paymentRow:
		if row.Status == journal.Proof {
			tx.charge(retries, tx.address, 1) // a full quota of bytes mustn't keep a payer from what it paid for
			return
		} else if row.Purpose == journal.Reward || row.Purpose == journal.Commission {
			return // a gig has few, and a refusal would cost its worker the claim
		}
	case *resultRow:
		text = len(row.Result.Body)
	case *contentRow:
		text = len(row.Content.Description) + len(row.Content.Params)
	case *file.File:
		text = len(row.Name)
	case *offeringRow:
		text = maxOfferingBytes
	case *orderRow:
		text = len(row.Task) + len(row.ContextID)
		tx.charge(unpaidOrders, tx.address, 1)
	case *Challenge:
		text = max(0, len(row.Terms)-rowBytes/2) // only an OAuth client's state makes them long
		tx.charge(challenges, tx.address, 1)
	case *Token:
		tx.charge(tokens, tx.address, 1)
	case *quoteRow:
		text = len(row.Report)
		tx.charge(quotes, tx.address, 1)
	case *workRow:
		text = len(row.Request.Brief) + len(strings.Join(row.Request.Criteria, ""))
		tx.charge(workRequests, tx.address, 1)
	case *reportRow:
		text = len(row.Reason)
		tx.charge(reports, tx.address, 1)
		tx.charge(reportsOn(row.Subject), tx.address, 1)
	case *agentRow:
		text = len(row.Description)
		tx.charge(agents, tx.address, 1)
		tx.charge(agentsOfWallet, row.Owner, 1)
	default:
		return
	}
	tx.charge(storedBytes(tx.store.options.BytesPerDay), tx.address, int64(rowBytes+text))
}

// reportsOn keeps one address from taking up the room that a subject has for others' reports.
func reportsOn(subject string) quota {
	return quota{"reports on " + subject, "reports a day on one subject", 3, day}
}

func storedBytes(most int64) quota { return quota{"bytes", "stored bytes a day", most, day} }

// charge does nothing where quotas are off, or in the server's own work.
func (tx *Tx) charge(q quota, holder string, amount int64) {
	if tx.store.options.BytesPerDay == 0 || tx.address == "" {
		return
	}
	if tx.charges == nil {
		tx.charges = map[string]charge{}
	}
	id := q.name + ":" + holder
	tx.charges[id] = charge{q, holder, tx.charges[id].amount + amount}
}

// writeCharges refuses the transaction if it goes over a quota. It runs late and in
// a fixed order, so that the rows are locked briefly and without deadlock.
func (tx *Tx) writeCharges() error {
	now := tx.Now.UnixMilli()
	for _, id := range slices.Sorted(maps.Keys(tx.charges)) {
		c := tx.charges[id]
		var total struct{ Used, ResetsAt int64 }
		err := tx.db.Raw(`INSERT INTO quotas (id, used, resets_at) VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET
			used = CASE WHEN quotas.resets_at <= ? THEN excluded.used WHEN quotas.used + ? < 0 THEN 0 ELSE quotas.used + ? END,
			resets_at = CASE WHEN quotas.resets_at <= ? THEN excluded.resets_at ELSE quotas.resets_at END
			RETURNING used, resets_at`, id, max(c.amount, 0), now+c.period.Milliseconds(), now, c.amount, c.amount, now).Scan(&total).Error
		if err != nil {
			return failed(err)
		}
		if c.amount > 0 && total.Used > c.most {
			full := fault.New(pb.ErrorReason_ERROR_REASON_LIMIT_REACHED, "%s is at its limit of %d %s, until %s",
				c.holder, c.most, c.unit, time.UnixMilli(total.ResetsAt).UTC().Format(time.RFC3339))
			full.RetryAfter = time.Duration(total.ResetsAt-now) * time.Millisecond
			return full
		}
	}
	return nil
}
