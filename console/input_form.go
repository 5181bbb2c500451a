package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// inputField leads the names of the inputs, as it leads the places that the API names in a refusal.
const inputField = "input"

// valueKind is how a value is typed.
type valueKind string

const (
	textValue   valueKind = "text"
	numberValue valueKind = "number"
	choiceValue valueKind = "choice"
	linesValue  valueKind = "lines"
	jsonValue   valueKind = "json"
	// looseValue is text, unless a box says that it is JSON.
	looseValue valueKind = "loose"
)

// inputForm is the form for an offering's input: one input for each property of an object, or else one for the whole.
// It only turns typing into JSON. The service checks that against the schema.
type inputForm struct {
	Inputs []input
	object bool
}

type input struct {
	Kind              valueKind
	Name, Label, Hint string
	Options           []string
	Start             string
	property          string
	required, oneLine bool
	choices           []json.RawMessage
}

// valueSchema is the part of a JSON Schema that decides the form. One that can't be read as this gets a JSON box.
type valueSchema struct {
	Type, Title, Description, Format, Pattern  string
	Enum                                       []json.RawMessage
	Default, Properties                        json.RawMessage
	Required                                   []string
	Items                                      *valueSchema
	MaxLength                                  float64
	AllOf, AnyOf, OneOf, If, PatternProperties json.RawMessage
	Ref                                        json.RawMessage `json:"$ref"`
}

func readSchema(text []byte) (s valueSchema, simple bool) {
	err := json.Unmarshal(text, &s)
	return s, err == nil && len(slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.If, s.PatternProperties, s.Ref)) == 0
}

func inputFormOf(schema string) inputForm {
	if schema == "" {
		return inputForm{Inputs: []input{{Kind: looseValue, Name: "whole", Label: "Input", required: true}}}
	}
	if s, simple := readSchema([]byte(schema)); simple && s.Type == "object" {
		if inputs := propertyInputs(s); len(inputs) > 0 {
			return inputForm{Inputs: inputs, object: true}
		}
	}
	return inputForm{Inputs: []input{inputOf([]byte(schema), "whole", "Input", true)}}
}

var plainProperty = regexp.MustCompile(`^[\pL\pN_-]+$`)

// propertyInputs keeps the seller's order. It gives nil if an object's properties can't all have an input.
func propertyInputs(s valueSchema) (inputs []input) {
	members := jsontext.NewDecoder(bytes.NewReader(s.Properties))
	if _, err := members.ReadToken(); err != nil {
		return nil
	}
	for members.PeekKind() == '"' {
		token, _ := members.ReadToken() // a failure fails the next read too
		name := token.String()
		schema, err := members.ReadValue()
		if err != nil || !plainProperty.MatchString(name) {
			return nil
		}
		label := words(strings.ReplaceAll(camelHump.ReplaceAllString(name, "$1 $2"), "-", " "))
		in := inputOf(schema, inputField+"."+name, label, slices.Contains(s.Required, name))
		in.property = name
		inputs = append(inputs, in)
	}
	for _, name := range s.Required {
		if !slices.ContainsFunc(inputs, func(in input) bool { return in.property == name }) {
			return nil
		}
	}
	return inputs
}

func inputOf(schema []byte, name, label string, required bool) input {
	s, simple := readSchema(schema)
	in := input{Kind: jsonValue, Name: name, Label: cmp.Or(s.Title, label), Hint: s.Description, required: required, Start: string(s.Default)}
	switch {
	case !simple:
	case len(s.Enum) > 0:
		in.offer(s.Enum, s.Default)
	case s.Type == "boolean":
		in.offer([]json.RawMessage{[]byte("true"), []byte("false")}, s.Default)
	case s.Type == "string":
		in.Kind, in.Start = textValue, asText(string(s.Default))
		in.oneLine = s.Format != "" || s.MaxLength > 0 && s.MaxLength <= 200
	case s.Type == "number" || s.Type == "integer":
		in.Kind, in.oneLine = numberValue, true
	case s.Type == "array" && s.Items != nil && s.Items.Type == "string":
		in.Kind, in.Start, in.Hint = linesValue, "", strings.TrimSpace(in.Hint+" One on each line.")
	}
	if in.Kind == jsonValue {
		in.Label += ", as JSON"
	}
	if !required {
		in.Label += " (optional)"
	}
	return in
}

// offer makes the input a choice. Its first option is empty, so that nothing is chosen unawares.
func (in *input) offer(choices []json.RawMessage, start json.RawMessage) {
	options := []string{""}
	for _, choice := range choices {
		option := optionFor(choice)
		if slices.Contains(options, option) {
			return // the options can't be told apart, so the input stays a JSON box
		}
		options = append(options, option)
	}
	in.Kind, in.Options, in.choices, in.Start = choiceValue, options, choices, optionFor(start)
}

// optionFor gives an option's text as a browser sends it back, with its spaces collapsed.
func optionFor(value json.RawMessage) string {
	return cmp.Or(map[string]string{"true": "Yes", "false": "No"}[string(value)], strings.Join(strings.Fields(asText(string(value))), " "))
}

// Control is the kind of the input's field.
func (in input) Control() string {
	switch {
	case in.Kind == choiceValue:
		return "select"
	case in.oneLine:
		return "text"
	default:
		return "area"
	}
}

// Choose is Of for a list that a template holds.
func (f field) Choose(options []string) field { return f.Of(options...) }

// typedText undoes what browsers and editors add to text. Other space is kept, since it may matter to the seller.
func typedText(s string) string {
	return strings.ReplaceAll(strings.TrimPrefix(s, "\uFEFF"), "\r\n", "\n")
}

// read gives the input as JSON. With files, it may be left empty.
func (f inputForm) read(values url.Values, hasFiles bool) (string, error) {
	var members []string
	var mistakes wire.Violations
	for _, in := range f.Inputs {
		if in.Kind == looseValue && values.Get("as_json") != "" {
			in.Kind = jsonValue
		}
		value, mistake := in.encode(typedText(values.Get(in.Name)))
		if value == "" && in.required && (f.object || !hasFiles) {
			mistake = cmp.Or(mistake, "is required")
		}
		switch {
		case mistake != "":
			mistakes = append(mistakes, &pb.FieldViolation{Field: in.Name, Message: mistake})
		case !f.object:
			return cmp.Or(value, in.empty()), nil
		case value != "":
			members = append(members, quoted(in.property)+":"+value)
		}
	}
	if len(mistakes) > 0 {
		return "", fault.Invalid(mistakes)
	}
	return "{" + strings.Join(members, ",") + "}", nil
}

func (in input) empty() string {
	if in.Kind == textValue {
		return `""`
	}
	return "null"
}

// typedNumber takes what JSON doesn't: a plus sign, leading zeros, and a point with no digit on one side.
var typedNumber = regexp.MustCompile(`^\+?(-?)0*(\d*)(?:(\.\d+)|\.)?([eE][+-]?\d+)?$`)

// encode gives what was typed as JSON, or "" for nothing. Numbers keep every digit.
func (in input) encode(typed string) (value, mistake string) {
	trimmed := strings.TrimSpace(typed)
	switch {
	case trimmed == "":
		return "", ""
	case in.Kind == numberValue:
		parts := typedNumber.FindStringSubmatch(trimmed)
		if parts == nil || strings.Trim(strings.TrimSuffix(trimmed, parts[4]), "+-.") == "" {
			return "", "must be a number, such as 3 or 2.5"
		}
		return parts[1] + cmp.Or(parts[2], "0") + parts[3] + parts[4], ""
	case in.Kind == choiceValue:
		if at := slices.Index(in.Options, trimmed); at > 0 {
			return string(in.choices[at-1]), ""
		}
		return "", "must be one of the choices"
	case in.Kind == linesValue:
		var items []string
		for line := range strings.Lines(trimmed) {
			if line = strings.TrimSpace(line); line != "" {
				items = append(items, quoted(line))
			}
		}
		return "[" + strings.Join(items, ",") + "]", ""
	case in.Kind == jsonValue:
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(trimmed)); err != nil {
			return "", fmt.Sprintf("isn't JSON: %v", err)
		}
		return compact.String(), ""
	default:
		return quoted(typed), ""
	}
}

func quoted(text string) string {
	value, _ := jsonv2.Marshal(text, jsontext.AllowInvalidUTF8(true)) // such a string always encodes
	return string(value)
}
