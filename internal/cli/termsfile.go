package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/brief"
	"github.com/automata-board/automata/internal/transport/wire"
)

// textTerms hold text even where YAML would read a number or a date, as in `title: 2024`.
var textTerms = []string{"name", "title", "description", "tags", "price", "price_amount", "agent_id"}

// readTermsFile reads an offering's terms. They have the API's names, and `price` is in USDC.
func readTermsFile(ctx context.Context, path string, stdin io.Reader) (*pb.PublishOfferingRequest, error) {
	text, err := readText(ctx, path, stdin)
	if err != nil {
		return nil, err
	}
	terms, err := parseTerms(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return terms, nil
}

func parseTerms(text string) (*pb.PublishOfferingRequest, error) {
	object, err := asJSON(text, true)
	if err != nil {
		return nil, err
	}
	var written map[string]jsontext.Value
	if err := jsonv2.Unmarshal([]byte(object), &written); err != nil {
		return nil, err
	}
	fields := map[string]jsontext.Value{}
	for key, value := range written {
		if fields[termName(key)] != nil {
			return nil, fmt.Errorf("%s is given twice", termName(key))
		}
		if value.Kind() != 'n' {
			fields[termName(key)] = value
		}
	}
	if err := readPrice(fields); err != nil {
		return nil, err
	}
	body, err := jsonv2.Marshal(fields, jsonv2.Deterministic(true))
	if err != nil {
		return nil, err
	}
	terms := new(pb.PublishOfferingRequest)
	if err := wire.Unmarshal(body, terms); err != nil {
		return nil, err
	}
	if unknown := wire.Ignored(terms); len(unknown) > 0 {
		return nil, unknown
	}
	return terms, nil
}

// termName lets a file spell a term as its flag does.
func termName(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "-", "_")
}

// readPrice turns price into price_amount. Either may be a number or a string.
func readPrice(fields map[string]jsontext.Value) error {
	price, atomic := fields["price"], fields["price_amount"]
	switch {
	case price != nil && atomic != nil:
		return errors.New("give price, in USDC, or price_amount, in atomic units, but not both")
	case price != nil:
		var amount money.Amount
		if err := amount.Set(plainDecimal(price)); err != nil {
			return fmt.Errorf("price is %.40s: %w", price, err)
		}
		delete(fields, "price")
		fields["price_amount"] = jsontext.Value(brief.Quote(atomicUnits(amount)))
	case atomic.Kind() == '0':
		fields["price_amount"] = jsontext.Value(brief.Quote(string(atomic)))
	}
	return nil
}

// plainDecimal writes a number out, as programs save a small one with an exponent: 1e-05.
func plainDecimal(value jsontext.Value) string {
	text := strings.Trim(string(value), `"`)
	if n, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, "eE") {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return text
}

func atomicUnits(amount money.Amount) string { return strconv.FormatUint(uint64(amount), 10) }

// readSchema reads a flag's JSON Schema: the schema itself if it starts with a brace, else a file.
func readSchema(ctx context.Context, flag, value string) (_ *string, err error) {
	text := value
	if !strings.HasPrefix(strings.TrimSpace(value), "{") {
		text, err = readText(ctx, value, strings.NewReader(""))
	}
	if err == nil {
		text, err = asJSON(text, false)
	}
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	return &text, nil
}

// typeTerms gives each term the type that the API has for it, whatever YAML has guessed.
func typeTerms(root *yaml.Node) {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		name, value := termName(root.Content[i].Value), root.Content[i+1]
		if yes := false; (name == "auto_accept" || name == "escrow") && value.Tag == "!!str" && value.Decode(&yes) == nil {
			value.Tag, value.Value = "!!bool", strconv.FormatBool(yes)
		}
		if !slices.Contains(textTerms, name) {
			continue
		}
		for _, n := range append([]*yaml.Node{value}, value.Content...) {
			if n.Kind == yaml.ScalarNode && n.Tag != "!!null" {
				n.Tag = "!!str"
			}
		}
	}
}
