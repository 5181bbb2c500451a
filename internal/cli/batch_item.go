package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/transport/brief"
)

// The statuses of a batch's items.
const (
	itemAccepted  = "accepted"
	itemDelivered = "delivered"
	itemDisputed  = "disputed"
	itemFailed    = "failed"
	// itemPending is for an item that this run couldn't place. It is never stored.
	itemPending = "pending"
)

// do sees one item through, and gives it an outcome. After an error the item is left for the next run.
func (b *batch) do(ctx context.Context, line batchLine, item *localstate.Item) error {
	resumed, objection := item.MessageID != "", b.reasonUnlessChecked(item.Outcome)
	d, err := b.begin(ctx, line, item)
	if err == nil && (d.Result == nil || d.State != pb.LifecycleState_LIFECYCLE_STATE_CLOSED) {
		d, err = b.follow(ctx, d.Party, client.HireOptions{Review: b.review(line, &objection)})
	}
	switch reason := client.ReasonOf(err); {
	case err == nil:
		err = b.conclude(ctx, item, d, objection)
	case errors.Is(err, errUnchecked):
	case reason == pb.ErrorReason_ERROR_REASON_PURCHASE_FAILED && item.Outcome == nil:
		// It cost nothing and can't any more, so the next run buys it afresh.
		item.Outcome = &localstate.Outcome{Status: itemFailed, Reason: err.Error()}
		return b.state.Save(localstate.Item{Key: item.Key})
	case reason == pb.ErrorReason_ERROR_REASON_PURCHASE_FAILED, reason == pb.ErrorReason_ERROR_REASON_REWARD_BOUNCED,
		reason == pb.ErrorReason_ERROR_REASON_GIG_ENDED && d != nil && d.State != pb.LifecycleState_LIFECYCLE_STATE_DELIVERED:
		ended := &localstate.Outcome{Status: itemFailed, Reason: err.Error(), Cost: item.Fee}
		if earlier := item.Outcome; earlier != nil && earlier.Status == itemDisputed {
			ended.Status, ended.Result, ended.Reason = itemDisputed, earlier.Result, earlier.Reason
		}
		item.Outcome, err = ended, nil
	case resumed && isErased(reason):
		item.Outcome, err = afterErasure(*item, d, err), nil
	}
	if err != nil {
		return err
	}
	return b.state.Save(*item)
}

// reasonUnlessChecked gives the reason of an item that this run finds answered.
func (b *batch) reasonUnlessChecked(earlier *localstate.Outcome) string {
	switch {
	case earlier != nil && earlier.Status != itemDelivered:
		return earlier.Reason
	case b.check != "":
		return "it had been answered already, so the check was not run"
	default:
		return ""
	}
}

// begin gives the item's gig, which it places unless an earlier run has.
func (b *batch) begin(ctx context.Context, line batchLine, item *localstate.Item) (*client.Delivery, error) {
	if item.GigID != "" {
		entry, err := b.book.Find(item.GigID)
		if err != nil {
			return nil, err
		}
		return &client.Delivery{Party: entry.Buying(b.client)}, nil
	}
	if item.MessageID == "" {
		item.MessageID, item.Fee, item.Price = client.NewMessageID(), uint64(b.fee), uint64(b.price)
		item.Version = b.offering.GetVersion()
		if err := b.state.Save(*item); err != nil {
			return nil, err
		}
	}
	d, entry, err := b.place(ctx, line, item)
	if err != nil {
		return nil, err
	}
	entry.Board, entry.PostedAt = b.board, time.Now()
	if err := (&ownGig{book: b.book, entry: entry}).save(d.Party.GigID(), d.Party.Grant()); err != nil {
		return nil, err
	}
	item.GigID, item.Price = d.Party.GigID(), entry.Cost()
	return d, b.state.Save(*item)
}

// review answers an item's deliveries, and notes the check's objection to the last.
func (b *batch) review(line batchLine, objection *string) client.Review {
	say := func(format string, args ...any) { b.say("line %d: %s", line.number, fmt.Sprintf(format, args...)) }
	return func(ctx context.Context, d *client.Delivery) (_ client.Verdict, err error) {
		if b.check != "" {
			if *objection, err = b.check.judge(ctx, d, say, io.Discard); err != nil || *objection != "" {
				return client.Revise(*objection), err
			}
		} else if !b.accept {
			return client.Verdict{}, nil
		}
		// The files come before the acceptance, so nobody pays for any that couldn't be written.
		_, err = b.saveFiles(ctx, d)
		return client.Accept(), err
	}
}

// conclude gives an item with a result its outcome.
func (b *batch) conclude(ctx context.Context, item *localstate.Item, d *client.Delivery, objection string) (err error) {
	o := &localstate.Outcome{
		Result: d.Result, Reason: brief.Prefix(objection, 500), Cost: item.Fee, Folder: b.folder,
		Open: d.State == pb.LifecycleState_LIFECYCLE_STATE_DELIVERED,
	}
	switch {
	case d.Reward == pb.RewardStatus_REWARD_STATUS_BOUNCED:
		o.Status, o.Reason = itemFailed, "the reward bounced, so the worker was not paid"
	case d.Reward == pb.RewardStatus_REWARD_STATUS_DISPUTED, !o.Open && !isAccepted(d.State):
		o.Status = itemDisputed
	default:
		if o.Status, o.Cost = itemAccepted, item.Fee+item.Price; o.Open {
			o.Status = itemDelivered
		}
		o.Files, err = b.saveFiles(ctx, d)
	}
	item.Outcome = o
	return err
}

// saveFiles describes a delivery's files, and with --out saves them in a folder named after the gig.
// The line's number won't do, as an edit of the file gives it to another item.
func (b *batch) saveFiles(ctx context.Context, d *client.Delivery) ([]localstate.File, error) {
	files := each(d.Files, func(f *pb.File) localstate.File {
		return localstate.File{Name: f.GetName(), Size: f.GetSize(), SHA256: f.GetSha256()}
	})
	if b.folder == "" {
		return files, nil
	}
	paths, err := d.Party.Files().Save(ctx, filepath.Join(b.out.path, d.Party.GigID()), d.Files...)
	for i, path := range paths {
		files[i].Path = path
	}
	return files, err
}

// isErased reports whether a refusal to go on with an item means that the board no longer has its gig, result or files.
func isErased(reason pb.ErrorReason) bool {
	return reason == pb.ErrorReason_ERROR_REASON_NOT_FOUND || reason == pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND ||
		reason == pb.ErrorReason_ERROR_REASON_IDEMPOTENCY_CONFLICT
}

// afterErasure keeps a result that an earlier run has read. Without one the item has failed, and may have been paid for.
func afterErasure(item localstate.Item, d *client.Delivery, refusal error) *localstate.Outcome {
	o := *cmp.Or(item.Outcome, &localstate.Outcome{Status: itemFailed, Reason: "it was resumed too late, and may have been paid for: " + refusal.Error()})
	if o.Open = false; o.Result != nil && d != nil && isAccepted(d.State) {
		o.Status = itemAccepted
	}
	if o.Status != itemDisputed {
		o.Cost = item.Fee + item.Price
	}
	return &o
}
