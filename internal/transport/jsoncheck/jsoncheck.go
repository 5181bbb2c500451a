// Package jsoncheck checks users' JSON against users' JSON Schemas. Neither is
// trusted, so no reference leaves the schema, and a check is stopped at a limit.
package jsoncheck

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	location  = "automata:///schema"
	maxPlaces = 20
	maxDigits = 400
)

// Schema refuses a schema that can't be used, naming it as the field. "" lets anything through.
func Schema(field, schema string) error {
	if schema == "" {
		return nil
	}
	if _, err := compile(schema, new(budget)); err != nil {
		if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
			return explain(field, invalid.Err)
		}
		return fault.InvalidField(field, fmt.Sprintf("%.300s", err))
	}
	return nil
}

// Value refuses a value that doesn't fit a schema which Schema has passed. The refusal names each place under the field.
func Value(field, schema, value string) (err error) {
	if schema == "" {
		return nil
	}
	spent := new(budget)
	compiled, err := compile(schema, spent)
	if err != nil {
		return err
	}
	parsed, err := parse(value)
	if err != nil {
		return fault.InvalidField(field, err.Error())
	}
	if !spent.run(func() { err = compiled.Validate(parsed) }) {
		return fault.InvalidField(field, fmt.Sprintf("is too costly to check against the schema: the limit is %d steps and %s", maxSteps, maxTime))
	}
	return explain(field, err)
}

func compile(schema string, b *budget) (*jsonschema.Schema, error) {
	parsed, err := parse(schema)
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(jsonschema.SchemeURLLoader{})
	c.UseRegexpEngine(b.compilePattern)
	if err := c.AddResource(location, parsed); err != nil {
		return nil, err
	}
	compiled, err := c.Compile(location)
	if _, outside := errors.AsType[*jsonschema.LoadURLError](err); outside {
		return nil, errOutside
	} else if err != nil {
		return nil, err
	}
	return compiled, b.meter(compiled, map[*jsonschema.Schema]bool{})
}

var errOutside = errors.New("may refer only to places inside itself, with $ref, and its $schema must be a standard draft")

func parse(text string) (any, error) {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil && !modest(value) {
		err = fmt.Errorf("must have only numbers that a double can hold, of at most %d digits", maxDigits)
	}
	return value, err
}

// modest reports whether a value is free of numbers such as 1e999999, which the library would write out.
func modest(value any) bool {
	switch v := value.(type) {
	case json.Number:
		_, exponent, _ := strings.Cut(strings.ToLower(string(v)), "e")
		_, err := v.Float64()
		return err == nil && len(v) <= maxDigits && len(strings.TrimLeft(exponent, "+-0")) <= 3
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !modest(item) })
	case map[string]any:
		return modest(slices.Collect(maps.Values(v)))
	}
	return true
}

func explain(field string, err error) error {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var places wire.Violations
	english := message.NewPrinter(language.English)
	for queue := []*jsonschema.ValidationError{root}; len(queue) > 0 && len(places) < maxPlaces; queue = queue[1:] {
		e := queue[0]
		if queue = append(queue, e.Causes...); len(e.Causes) == 0 {
			if format, ok := e.ErrorKind.(*kind.Format); ok {
				format.Got = "the value" // it may be long, and would crowd out the cause
			}
			places = append(places, &pb.FieldViolation{
				Field:   fmt.Sprintf("%.200s", strings.Join(append([]string{field}, e.InstanceLocation...), ".")),
				Message: fmt.Sprintf("breaks the schema: %.200s", e.ErrorKind.LocalizedString(english)),
			})
		}
	}
	slices.SortStableFunc(places, func(a, b *pb.FieldViolation) int { return strings.Compare(a.GetField(), b.GetField()) })
	return fault.Invalid(places)
}
