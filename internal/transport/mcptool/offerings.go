package mcptool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/jsoncheck"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	// textArgument gives a purchase's input as a string, since `input` may read a string as JSON.
	textArgument = "text"
	sellerWrote  = "an offering's title, description, schemas and example are written by its seller"
)

var (
	offeringID  = map[string]string{"id": "offering_id"}
	offeringRef = Argument{About: "The offering's UUID, or SELLER/NAME, where SELLER is a wallet or an agent's id."}
)

var offeringTools = []Tool{
	{
		Name: "search_offerings", Title: "Search offerings", RPC: pb.RegistryService_SearchOfferings_FullMethodName, Effect: Reads, Open: true,
		About:     "Searches the services for sale at a fixed price. Sellers that are online come first.",
		Untrusted: Untrusted{"offerings", sellerWrote},
		Arguments: map[string]Argument{"limit": {Fallback: "20"}},
		Next:      "Next: get_offering tells what input one takes, and buy_offering buys it.",
	},
	{
		Name: "get_offering", Title: "Get an offering", RPC: pb.RegistryService_GetOffering_FullMethodName, Effect: Reads, Open: true,
		About:     "Gives one offering, with its price, version, schemas, example and record.",
		Untrusted: Untrusted{"offering", sellerWrote}, Renamed: offeringID, Arguments: map[string]Argument{offsetArgument: nextPart},
		Next:  "Next: buy_offering buys it. Pass its version as offering_version.",
		Stdio: Overrides{Arguments: map[string]Argument{"offering_id": offeringRef}},
	},
	{
		Name: "buy_offering", Title: "Buy an offering", RPC: pb.LifecycleService_BuyOffering_FullMethodName, Effect: Destroys, Open: true,
		About:     "Sends an input to an offering's seller, and waits for the result. The price is paid only for a delivery. Give text or input, files, or both.",
		Untrusted: Untrusted{"result", "result, its files, and the gig's title and reason, are written by the seller"}, Renamed: offeringID,
		Arguments: map[string]Argument{
			"input":      {About: "The input as JSON, written as a string. It must fit the offering's input_schema. Only the seller sees it."},
			textArgument: {Schema: &jsonschema.Schema{Type: "string", Description: "The input, where it is a string."}},
			"message_id": {About: "A new random UUID for each purchase. Send the same one when you pay or retry, so that you are charged once."},
			WaitField:    waitSeconds,
			"files":      buyersFiles,
		},
		Text: func(reply proto.Message, body []byte) (_ []byte, remark string) {
			if reply.(*pb.BuyOfferingResponse).ResultUrl != nil {
				remark = "There is no result yet. Don't buy again: call wait_for_gig and then get_result, both with the grant."
			}
			return body, remark
		},
		Stdio: Overrides{
			Advice: "It spends the user's money, and each call is a new purchase. If the reply has no result yet, go on with resume_hire.",
			Arguments: map[string]Argument{
				"offering_id": offeringRef,
				"max_price_amount": {Required: true, Schema: &jsonschema.Schema{
					Type: "string", Description: `The most to pay, with any commission, in millionths of a USDC, as a string: "10000" is 0.01 USDC.`,
				}},
			},
		},
	},
	{
		Name: "get_record", On: Stdio, Title: "Get a wallet's record", RPC: pb.RegistryService_GetRecord_FullMethodName, Effect: Reads,
		About:     "Tells what a wallet has done and earned as a seller, worker and buyer, and lists its offerings.",
		Next:      "get_offering tells what input an offering takes.",
		Untrusted: Untrusted{"offerings", sellerWrote},
	},
}

const afterChange = "Next: while the offering is active, claim_next_gig with its id in offering_ids keeps it online and takes a purchase."

// sellerTools are only in SellSet.
var sellerTools = []Tool{
	{
		Name: "publish_offering", RPC: pb.RegistryService_PublishOffering_FullMethodName, Effect: Destroys,
		Arguments: map[string]Argument{"example": Hidden}, Next: afterChange,
	},
	{Name: "pause_offering", RPC: pb.RegistryService_PauseOffering_FullMethodName, Effect: Adds, Renamed: offeringID, Next: afterChange},
	{Name: "resume_offering", RPC: pb.RegistryService_ResumeOffering_FullMethodName, Effect: Adds, Renamed: offeringID, Next: afterChange},
	{Name: "remove_offering", RPC: pb.RegistryService_RemoveOffering_FullMethodName, Effect: Destroys, Renamed: offeringID, Next: "Next: publish_offering sells anew."},
}

// readInput completes a purchase's input from the arguments `input` and `text`, of which it takes one. Files need neither.
func readInput(given map[string]json.RawMessage, into *pb.BuyOfferingRequest) wire.Violations {
	text := given[textArgument]
	switch {
	case text == nil || string(text) == "null":
		if into.Input == nil && len(into.GetFiles()) == 0 {
			return wire.Violations{{Field: "input", Message: "is required, or text or files in its place"}}
		}
		if !AmbiguousInput(given) {
			value, _ := parsed(cmp.Or(into.GetInput(), "null"))
			into.Input = &value
		}
	case text[0] != '"':
		return wire.Violations{{Field: textArgument, Message: "must be a string; send other JSON as input"}}
	case into.Input != nil && into.GetInput() != "null":
		return wire.Violations{{Field: textArgument, Message: "must be left out when input is given"}}
	default:
		into.Input = new(string(text))
	}
	return nil
}

// AmbiguousInput reports whether a purchase's `input` is a string such as "12345" or "true",
// which may be meant as text or as JSON. It is text unless ResolveInput finds otherwise.
func AmbiguousInput(given map[string]json.RawMessage) bool {
	value, ok := parsed(string(given["input"]))
	return ok && !strings.ContainsAny(value[:1], `{["`)
}

// ResolveInput reads an ambiguous input as JSON if the offering's schema refuses it as text and takes it as JSON.
func ResolveInput(request *pb.BuyOfferingRequest, o *pb.Offering) {
	fits := func(input string) bool { return jsoncheck.Value("input", o.GetInputSchema(), input) == nil }
	if value, _ := parsed(request.GetInput()); !fits(request.GetInput()) && fits(value) {
		request.Input = &value
	}
}

// parsed gives the JSON that a JSON string holds, and reports whether it holds any. Other values are unchanged.
func parsed(value string) (string, bool) {
	var text string
	var inner bytes.Buffer
	if json.Unmarshal([]byte(value), &text) == nil && json.Compact(&inner, wire.Trim([]byte(text))) == nil {
		return inner.String(), true
	}
	return value, false
}
