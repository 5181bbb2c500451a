package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/brief"
	"github.com/automata-board/automata/internal/transport/wire"
)

// The longest work and review times, in minutes.
const (
	longestWork   = 10_080
	longestReview = 4320
)

// offeringTerms is the flags that say what an offering is.
type offeringTerms struct {
	cmd                                   *cobra.Command
	file, name, title, description, agent string
	inputSchema, resultSchema             string
	exampleInput, exampleResult           string
	tags                                  []string
	price                                 money.Amount
	work, review                          time.Duration
	autoAccept, escrow                    bool
	maxOpen, maxRevisions                 int32
}

func addOfferingFlags(cmd *cobra.Command) *offeringTerms {
	t, flags := &offeringTerms{cmd: cmd}, cmd.Flags()
	flags.StringVar(&t.file, "terms", "", "read the terms from this JSON or YAML `file`; a flag wins over it")
	flags.StringVar(&t.name, "name", "", "letters, digits and hyphens; selling the same name again updates the offering")
	flags.Var(&t.price, "price", "what a buyer pays for a delivery; 0 is free")
	flags.StringVar(&t.title, "title", "", "a short name for listings (default: the name)")
	flags.StringVar(&t.description, "description", "", "what it does (default: the title)")
	flags.StringSliceVar(&t.tags, "tags", nil, "up to 5 `words` to be found by, comma-separated")
	flags.StringVar(&t.inputSchema, "input-schema", "", "a JSON Schema, or a `file` with one, that the input must fit")
	flags.StringVar(&t.resultSchema, "result-schema", "", "a JSON Schema, or a `file` with one, that the result fits; the command's output is then read as JSON")
	flags.StringVar(&t.exampleInput, "example-input", "", "a sample input, to go with --example-result")
	flags.StringVar(&t.exampleResult, "example-result", "", "the result of that input")
	flags.DurationVar(&t.work, "work", 10*time.Minute, "how long the command may take, from 1m to 168h")
	flags.DurationVar(&t.review, "review", 10*time.Minute, "how long a buyer has to review, from 1m to 72h, with --auto-accept=false")
	flags.BoolVar(&t.autoAccept, "auto-accept", true, "be paid on delivery; with =false the buyer reviews first")
	flags.BoolVar(&t.escrow, "escrow", false, "have each buyer lock the price on the chain before you start; the buyer pays the board's commission")
	flags.Int32Var(&t.maxOpen, "max-open", 32, "how many purchases may be unfinished at once")
	flags.Int32Var(&t.maxRevisions, "max-revisions", 0, "how many times a buyer may send a delivery back, up to 3; it turns --auto-accept off")
	flags.StringVar(&t.agent, "agent", "", "the `id` of the wallet's hub agent that provides it")
	neverFromVariables(flags, "terms", "name", "price", "title", "description", "tags", "input-schema", "result-schema",
		"example-input", "example-result", "work", "review", "auto-accept", "escrow", "max-open", "max-revisions", "agent")
	return t
}

// request joins the file and the flags, and checks the terms as the board would.
func (t *offeringTerms) request() (_ *pb.PublishOfferingRequest, err error) {
	r := new(pb.PublishOfferingRequest)
	if t.file != "" {
		if r, err = readTermsFile(t.cmd.Context(), t.file, t.cmd.InOrStdin()); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(t.setSchemas(r), t.setLimits(r)); err != nil {
		return nil, err
	}
	r.Name, r.AgentId = cmp.Or(t.name, r.GetName()), cmp.Or(t.agent, r.GetAgentId())
	r.Title = cmp.Or(t.title, r.GetTitle(), r.GetName())
	r.Description = cmp.Or(t.description, r.GetDescription(), r.GetTitle())
	if t.cmd.Flags().Changed("tags") {
		r.Tags = t.tags
	}
	r.Tags = trimmed(r.GetTags())
	if t.cmd.Flags().Changed("price") {
		r.PriceAmount = atomicUnits(t.price)
	}
	if r.GetName() == "" || r.GetPriceAmount() == "" {
		return nil, errors.New("an offering needs a name and a price, as in: automata sell --name shout --price 0.01 -- tr a-z A-Z")
	}
	if r.GetEscrow() && money.Units(r.GetPriceAmount()).IsZero() {
		return nil, errors.New("escrow needs a price to lock, and this offering is free")
	}
	if err := wire.Validate(r); err != nil {
		return nil, fmt.Errorf("the offering can't be published: %w", err)
	}
	return r, nil
}

func (t *offeringTerms) setSchemas(r *pb.PublishOfferingRequest) (err error) {
	if t.inputSchema != "" {
		if r.InputSchema, err = readSchema(t.cmd.Context(), "input-schema", t.inputSchema); err != nil {
			return err
		}
	}
	if t.resultSchema != "" {
		if r.ResultSchema, err = readSchema(t.cmd.Context(), "result-schema", t.resultSchema); err != nil {
			return err
		}
	}
	if t.exampleInput == "" && t.exampleResult == "" {
		return nil
	}
	if t.exampleInput == "" || t.exampleResult == "" {
		return errors.New("--example-input and --example-result go together")
	}
	r.Example = &pb.OfferingExample{
		Input: string(valueFor(r.GetInputSchema(), t.exampleInput)), Result: string(valueFor(r.GetResultSchema(), t.exampleResult)),
	}
	return nil
}

func (t *offeringTerms) setLimits(r *pb.PublishOfferingRequest) (err error) {
	given := t.cmd.Flags().Changed
	if given("auto-accept") {
		r.AutoAccept = &t.autoAccept
	}
	if given("escrow") {
		r.Escrow = &t.escrow
	}
	if given("max-open") {
		r.MaxOpen = &t.maxOpen
	}
	if given("max-revisions") {
		r.MaxRevisions = &t.maxRevisions
	}
	if r.GetMaxRevisions() > 0 && r.AutoAccept == nil {
		r.AutoAccept = new(false)
	}
	if given("work") {
		r.WorkMinutes = new(int32)
		*r.WorkMinutes, err = wholeMinutes("work", t.work, longestWork)
	}
	if given("review") && err == nil {
		r.ReviewMinutes = new(int32)
		*r.ReviewMinutes, err = wholeMinutes("review", t.review, longestReview)
	}
	return err
}

// valueFor gives the JSON value that a text stands for. It is a string where there is no
// schema, where the schema is for a string, and where the text isn't JSON.
func valueFor(schema, text string) json.RawMessage {
	var rules struct {
		Type any `json:"type"`
	}
	_ = json.Unmarshal([]byte(schema), &rules) // a schema that can't be read names no type
	if value := wire.Trim([]byte(text)); schema != "" && rules.Type != "string" && json.Valid(value) {
		return value
	}
	return json.RawMessage(brief.Quote(text))
}
