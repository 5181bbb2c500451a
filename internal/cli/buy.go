package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

// buy is one run of the buy command.
type buy struct {
	awaiting
	url              *boardURL
	payer            *payer
	host             *string
	batch            *batchFlags
	maxPrice         money.Amount
	file, resume     string
	queue, jsonInput bool
	escrow           bool
	book             localstate.Book
	// unlisted is the board's refusal of a name that findOffering knew from an earlier run.
	unlisted error
}

func buyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "buy [flags] OFFERING [INPUT]",
		Short: "Buy an offering, and print its result",
		Long: `Buy one delivery of an offering, and print the result alone on standard output.
OFFERING is its id or SELLER/NAME, as automata search lists it. The input, which only
the seller sees, is INPUT, the content of --file or else standard input. It is sent
as a string, or as JSON if the offering's input schema is for something else.
You pay only for a delivery. If buy is interrupted, the same command again goes on
with the same purchase, and never pays twice.

With --attach the input may be left out, and standard input is read only if INPUT is -.
With --batch, buy once for each line of a file, and print a line of JSON for each.`,
		Example: `  automata buy 0xSELLER/shout "hello"
  automata buy --max-price 0.25 --file report.txt 0xSELLER/summarize > summary.txt
  automata buy --escrow 0xSELLER/shout "hello"
  automata buy --attach big.log --out results 0xSELLER/gzip
  automata buy --check 'grep -q Total' 0xSELLER/invoice "3 hours at 80"
  automata buy --batch inputs.txt 0xSELLER/shout > results.jsonl
  automata buy --resume GIG_ID`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	b := &buy{url: addURLFlag(flags), payer: addPayerFlags(flags), host: addSignInHostFlag(flags), maxPrice: 50_000}
	b.purchase = true
	b.addFlags(cmd)
	spend := flags.Lookup("max-spend")
	spend.Usage, spend.DefValue = spend.Usage+" (default: --max-price, or the price of each item of a --batch)", "0"
	flags.Var(&b.maxPrice, "max-price", "buy only if it costs at most this, with any commission")
	flags.BoolVar(&b.escrow, "escrow", false, "lock the price on the chain, even if the offering doesn't ask for that; the board's commission comes on top")
	flags.StringVar(&b.file, "file", "", "read the input from this `file`")
	flags.BoolVar(&b.jsonInput, "json-input", false, "send the input as JSON, whatever the offering's schema")
	flags.BoolVar(&b.queue, "queue", false, "wait up to an hour for a seller that is offline")
	flags.BoolVar(&b.accept, "accept", false, "where the offering lets you review, accept whatever is delivered")
	flags.StringVar(&b.resume, "resume", "", "wait for the purchase with this `gig` id that an earlier run made")
	neverFromVariables(flags, "max-price", "escrow", "file", "json-input", "queue", "accept", "resume")
	b.batch = addBatchFlags(cmd)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("resume", completeGigs))
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := b.prepare(cmd.Context()); err != nil {
			return err
		}
		if b.book, err = localstate.Open(); err != nil {
			return err
		}
		switch resuming := flags.Changed("resume"); {
		case resuming && (len(args) > 0 || b.file != ""):
			return errors.New("--resume takes no offering or input: the purchase has its own")
		case resuming && flags.Changed("escrow"):
			return errors.New("--resume can't change --escrow: a purchase is paid as it was made")
		case resuming:
			return b.pickUp(cmd.Context())
		case len(args) == 0:
			return errors.New("name the offering, as in: automata buy 0xSELLER/shout hello")
		}
		switch ref := strings.TrimSpace(args[0]); {
		case uuid.Validate(ref) != nil && !strings.Contains(ref, "/"):
			return fmt.Errorf("%.80q is neither an offering's id nor SELLER/NAME; find one with automata search", ref)
		case flags.Changed("batch"):
			return withHostHint(b.startBatch(cmd.Context(), ref, args[1:]))
		default:
			return withHostHint(b.start(cmd.Context(), ref, args[1:]))
		}
	}
	return cmd
}

// config opens the wallet with a budget for one purchase.
func (b *buy) config(ctx context.Context) (client.Config, error) {
	config, err := b.payer.config(ctx)
	if config.SignInHost = *b.host; !b.cmd.Flags().Changed("max-spend") {
		config.Budget.Total = uint64(b.maxPrice)
	}
	return config, err
}

// readInput gives "" for files that come alone. Standard input is then left unread, as it may be a shell loop's list of files.
func (b *buy) readInput(ctx context.Context, args []string) (string, error) {
	if len(b.attached.paths) > 0 && len(args) == 0 && b.file == "" {
		return "", nil
	}
	return readContent(ctx, args, b.file, b.cmd.InOrStdin(), maxPrivateText)
}

func (b *buy) start(ctx context.Context, ref string, args []string) error {
	text, err := b.readInput(ctx, args)
	if err != nil {
		return err
	}
	config, err := b.config(ctx)
	if err != nil {
		return err
	}
	g := &ownGig{book: b.book, say: b.say, entry: localstate.Entry{Board: b.url.String()}}
	c, err := g.connect(narrated(config, b.say))
	if err != nil {
		return err
	}
	offering, err := b.findOffering(ctx, c, ref)
	if err != nil {
		return err
	}
	// The draft has the terms that an interrupted run agreed to, which its purchase keeps.
	draft, err := b.book.Draft(localstate.Post{
		Board: g.entry.Board, Buyer: config.Wallet.Address(), Attached: b.attached.digest,
		Purchase: fmt.Sprintf("%s %x", b.purchaseKey(offering), sha256.Sum256([]byte(text))), Offering: string(wire.Marshal(offering)),
	})
	if err != nil {
		return fmt.Errorf("the purchase couldn't be remembered, so it was not made: %w", err)
	}
	defer draft.Keep()
	if b.unlisted != nil && !draft.Resumed {
		return errors.Join(b.unlisted, draft.Discard())
	}
	party, err := b.place(ctx, c, g, draft, text)
	if err != nil {
		return b.afterRefusal(ctx, draft, err)
	}
	if err = b.await(ctx, party); !b.over {
		return err
	}
	return errors.Join(err, draft.Discard())
}

// findOffering also finds an offering that has been removed since this user named it, so
// that its purchases can still be collected. It then sets unlisted, and no new one may be made.
func (b *buy) findOffering(ctx context.Context, c *client.Client, ref string) (*pb.Offering, error) {
	offering, err := c.Offering(ctx, ref)
	if err == nil {
		return offering, b.book.SaveOfferingID(b.url.String(), ref, offering.GetOfferingId())
	}
	id := b.book.OfferingID(b.url.String(), ref)
	if id == "" || client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_NOT_FOUND {
		return nil, err
	}
	b.unlisted = err
	return c.Offering(ctx, id)
}

// purchaseKey tells the purchases that one command line makes from those of another.
func (b *buy) purchaseKey(offering *pb.Offering) string {
	key := fmt.Sprint(offering.GetOfferingId(), " ", b.jsonInput)
	if b.escrow {
		key += " escrow"
	}
	return key
}

// place makes the draft's purchase, or finds the one that it has made.
func (b *buy) place(ctx context.Context, c *client.Client, g *ownGig, draft *localstate.Draft, text string) (*client.Party, error) {
	offering := new(pb.Offering)
	if err := wire.UnmarshalReply([]byte(draft.Offering), offering); err != nil {
		return nil, err
	}
	input, err := b.input(offering, text)
	if err != nil {
		return nil, err
	}
	if _, err := b.agreeTo(offering); err != nil {
		return nil, err
	}
	if err := b.attached.uploadFor(ctx, c, draft); err != nil {
		return nil, errors.New(err.Error()) // without its reason, which says nothing of the purchase
	}
	if draft.Resumed {
		b.say("going on with the purchase that an earlier run began; it is paid only once")
	}
	g.entry.Title, g.entry.Offering, g.entry.DraftID, g.entry.PostedAt = offering.GetTitle(), offering.GetOfferingId(), draft.MessageID, time.Now()
	purchase, err := c.StartPurchase(ctx, offering, input, 0, client.BuyOptions{
		MaxPrice: uint64(b.maxPrice), MessageID: draft.MessageID, Queue: b.queue, Escrow: b.escrow, Files: draft.Files,
	})
	if err != nil {
		return nil, err
	}
	b.say("the purchase is gig %s", purchase.Party.GigID())
	return purchase.Party, nil
}

// input gives the JSON value that a text stands for. An empty one has none.
func (b *buy) input(offering *pb.Offering, text string) (input json.RawMessage, err error) {
	switch {
	case text == "":
	case !b.jsonInput:
		input = valueFor(offering.GetInputSchema(), text)
	default:
		if err := json.Unmarshal([]byte(text), &input); err != nil {
			return nil, fmt.Errorf("--json-input: the input is not JSON: %w", err)
		}
	}
	return input, nil
}

// agreeTo gives what a purchase costs, unless the flags rule its terms out.
func (b *buy) agreeTo(offering *pb.Offering) (money.Amount, error) {
	units, err := client.Cost(offering, b.escrow)
	cost, price := money.Amount(units), money.AmountOf(offering.GetPriceAmount())
	switch {
	case err != nil:
		return 0, err
	case cost > b.maxPrice && cost > price:
		return 0, fmt.Errorf("%s costs %s USDC, of which %s is the board's commission; to pay more than %s, give --max-price",
			offeringRef(offering), cost, cost-price, b.maxPrice)
	case cost > b.maxPrice:
		return 0, fmt.Errorf("%s costs %s USDC; to pay more than %s, give --max-price", offeringRef(offering), cost, b.maxPrice)
	case b.check != "" && offering.GetAutoAccept():
		return 0, fmt.Errorf("--check needs a review, and %s is paid on delivery (auto_accept)", offeringRef(offering))
	}
	return cost, nil
}

func withQueueHint(err error) error {
	if client.ReasonOf(err) == pb.ErrorReason_ERROR_REASON_SELLER_OFFLINE {
		return errors.New("the seller is offline; try later, or give --queue to wait up to an hour for it")
	}
	return err
}

// afterRefusal keeps the draft while a purchase may stand behind it, and says what to do.
func (b *buy) afterRefusal(ctx context.Context, draft *localstate.Draft, err error) error {
	if ctx.Err() != nil || localstate.IsUnanswered(err) {
		return fmt.Errorf("%w; the purchase may have been made: run the same command again to go on, and it is paid only once", err)
	}
	// These refusals come before the board has looked for the purchase of an earlier run.
	undecided := []pb.ErrorReason{
		pb.ErrorReason_ERROR_REASON_UNSPECIFIED, pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID, pb.ErrorReason_ERROR_REASON_TOKEN_INVALID,
	}
	if draft.Resumed && slices.Contains(undecided, client.ReasonOf(err)) {
		return err
	}
	return errors.Join(withQueueHint(err), draft.Discard())
}

func (b *buy) pickUp(ctx context.Context) error {
	entry, err := b.book.Find(b.resume)
	if err != nil {
		return err
	}
	party, err := (&ownGig{book: b.book, say: b.say, entry: entry}).resume(narrated(client.Config{}, b.say))
	if err != nil {
		return err
	}
	if err = b.await(ctx, party); !b.over {
		return err
	}
	return errors.Join(err, b.book.DiscardDraft(entry.DraftID))
}
