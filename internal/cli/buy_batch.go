package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/jsoncheck"
	"github.com/automata-board/automata/internal/transport/wire"
)

// startBatch buys the offering once for each line of --batch.
func (b *buy) startBatch(ctx context.Context, ref string, args []string) error {
	if err := b.batch.inspect(args); err != nil {
		return err
	}
	reader, err := client.New(b.url.String(), narrated(client.Config{}, b.say))
	if err != nil {
		return err
	}
	offering, err := b.findOffering(ctx, reader, ref)
	if err != nil {
		return err
	}
	cost, refusal := b.agreeTo(offering)
	run := &batch{
		awaiting: &b.awaiting, batchFlags: *b.batch, book: b.book, board: b.url.String(),
		terms: b.purchaseKey(offering), price: cost, cheques: 1, offering: offering, refusal: cmp.Or(b.unlisted, refusal),
		// This is the share of a payer that has never paid the seller. Beyond it the board would
		// refuse a purchase after it was signed for.
		atFirst: max(int(offering.GetMaxOpen())/4, 1),
	}
	run.concurrency = min(run.concurrency, max(int(offering.GetMaxOpen()), 1))
	run.lines, err = readBatch(ctx, run.path, b.cmd.InOrStdin(), func(line batchLine) error {
		_, err := b.lineInput(offering, line)
		return err
	})
	if err != nil {
		return err
	}
	if run.config, err = b.config(ctx); err != nil {
		return err
	}
	if !offering.GetAutoAccept() && !b.accept && b.check == "" {
		b.say("without --accept or --check, each purchase stays open for its review time of %dm, and the seller takes only so many", offering.GetReviewMinutes())
	}
	run.place = func(ctx context.Context, line batchLine, item *localstate.Item) (*client.Delivery, localstate.Entry, error) {
		return b.placeLine(ctx, run, line, item)
	}
	return run.run(ctx)
}

// lineInput gives a line's input, checked as the board would.
func (b *buy) lineInput(offering *pb.Offering, line batchLine) (input json.RawMessage, err error) {
	if input = json.RawMessage(line.text); !line.isJSON {
		if input, err = b.input(offering, line.text); err != nil {
			return nil, err
		}
	}
	if err := wire.Validate(&pb.BuyOfferingRequest{Id: offering.GetOfferingId(), Input: new(string(input))}); err != nil {
		return nil, err
	}
	return input, jsoncheck.Value("input", offering.GetInputSchema(), string(input))
}

// placeLine sends an item on the terms that it was first sent on, which its purchase keeps. It
// gets the present terms only once the board has said that there is no such purchase.
func (b *buy) placeLine(ctx context.Context, run *batch, line batchLine, item *localstate.Item) (_ *client.Delivery, none localstate.Entry, _ error) {
	if terms := run.state.Offering(item.Version); item.Version != run.offering.GetVersion() && terms != "" {
		earlier := new(pb.Offering)
		if err := wire.UnmarshalReply([]byte(terms), earlier); err != nil {
			return nil, none, err
		}
		d, entry, err := b.buyLine(ctx, run, earlier, line, item.MessageID)
		if client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_OFFERING_CHANGED {
			return d, entry, err
		}
		if err := cmp.Or(line.flaw, run.refusal); err != nil {
			return nil, none, err
		}
		item.Version, item.Price = run.offering.GetVersion(), uint64(run.price)
		if err := run.state.Save(*item); err != nil {
			return nil, none, err
		}
	}
	return b.buyLine(ctx, run, run.offering, line, item.MessageID)
}

func (b *buy) buyLine(
	ctx context.Context, run *batch, offering *pb.Offering, line batchLine, messageID string,
) (_ *client.Delivery, entry localstate.Entry, _ error) {
	input, err := b.lineInput(offering, line)
	if err == nil {
		_, err = b.agreeTo(offering)
	}
	if err != nil {
		return nil, entry, err
	}
	options := client.BuyOptions{MaxPrice: uint64(b.maxPrice), MessageID: messageID, Queue: b.queue, Escrow: b.escrow, Files: run.files, WaitForRoom: true}
	for {
		// A quick seller's result comes with this reply, which saves three calls.
		purchase, err := run.client.StartPurchase(ctx, offering, input, 5*time.Second, options)
		if client.ReasonOf(err) == pb.ErrorReason_ERROR_REASON_OFFERING_FULL && ctx.Err() == nil {
			continue
		} else if err != nil {
			return nil, entry, withQueueHint(err)
		}
		price := money.AmountOf(purchase.Gig.GetRewardAmount()) + money.AmountOf(purchase.Gig.GetCommissionAmount())
		return &purchase.Delivery, localstate.Entry{Title: offering.GetTitle(), Offering: offering.GetOfferingId(), Reward: uint64(price)}, nil
	}
}
