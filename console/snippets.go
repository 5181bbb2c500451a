package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/jsoncheck"
)

// snippet is code that buys an offering.
type snippet struct{ ID, Title, Note, Code string }

// stockLimit is the most that a stock x402 client pays unless it is configured.
const stockLimit = money.Amount(1_000_000)

const nodeSnippet = `import { ExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPaymentFromConfig } from "@x402/fetch";
import { privateKeyToAccount } from "viem/accounts";

const client = new ExactEvmScheme(privateKeyToAccount(process.env.PRIVATE_KEY));
const pay = wrapFetchWithPaymentFromConfig(fetch, { schemes: [{ network: "eip155:*", client }] });
const reply = await pay(%s, {
  method: "POST",
  body: JSON.stringify({ input: %s, message_id: crypto.randomUUID(), offering_version: %d }),
});
const answer = await reply.json();
console.log(answer.result ?? answer);`

// snippets holds no word of the seller's but the sample input, which inertJSON keeps from being code.
func snippets(publicURL string, o *pb.Offering, fields inputForm, escrowed bool) []snippet {
	price := money.AmountOf(o.GetPriceAmount())
	if escrowed {
		price += money.AmountOf(o.GetCommissionAmount())
	}
	command := fmt.Sprintf("automata buy --url '%s' --max-price %s --json-input", publicURL, price)
	if escrowed {
		command += " --escrow"
	}
	sample := inertJSON(sampleInput(o, fields))
	if sample == "" {
		return []snippet{{"command", "From a terminal", "Write your input to input.json first.", command + " --file input.json " + o.GetOfferingId()}}
	}
	all := []snippet{{"command", "From a terminal", "It pays from the command's own wallet.", fmt.Sprintf("%s -- %s '%s'", command, o.GetOfferingId(), sample)}}
	if price > 0 && price <= stockLimit && !escrowed && o.GetAutoAccept() {
		all = append(all, snippet{
			"node", "From Node", "It needs the packages @x402/fetch, @x402/evm and viem, and a wallet's key in PRIVATE_KEY.",
			fmt.Sprintf(nodeSnippet, quoted(o.GetBuyUrl()), sample, o.GetVersion()),
		})
	}
	return all
}

// sampleInput gives an input that fits the offering: its example, or else a made-up one. It is "" if that doesn't fit.
func sampleInput(o *pb.Offering, fields inputForm) string {
	if example := o.GetExample().GetInput(); example != "" {
		return example
	}
	typed := map[string][]string{}
	for _, in := range fields.Inputs {
		switch {
		case in.Start != "" || !in.required:
			typed[in.Name] = []string{in.Start}
		case in.Kind == choiceValue:
			typed[in.Name] = in.Options[1:]
		case in.Kind == numberValue:
			typed[in.Name] = []string{"1"}
		default:
			typed[in.Name] = []string{"hello"}
		}
	}
	sample, err := fields.read(typed, false)
	if err != nil || jsoncheck.Value(inputField, o.GetInputSchema(), sample) != nil {
		return ""
	}
	return sample
}

// inertJSON gives the same JSON value on one line, with nothing that a shell takes for a single quote, or that a
// terminal would act on or hide. In compact JSON these occur only inside strings, where an escape means the same.
func inertJSON(value string) string {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(value)) != nil {
		return ""
	}
	var out strings.Builder
	for _, r := range compact.String() {
		if !strings.ContainsRune("'‘’‚‛", r) && unicode.IsPrint(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
