package jsoncheck

import (
	"fmt"
	"reflect"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A small schema can ask for exponential work, and the library has no way to stop.
const (
	// maxSteps bounds memory too, since a step makes at most one error.
	maxSteps   = 200_000
	maxTime    = time.Second
	maxPattern = 1000
	// maxInstructions bounds the compiled size of all of a schema's patterns.
	maxInstructions = 50_000
	// matchesPerStep is how many instructions applied to a byte count as one step.
	matchesPerStep = 200
)

// budget is what one check has used.
type budget struct {
	steps, instructions int
	// deadline is zero outside run.
	deadline time.Time
}

// run reports whether check ended within the limits.
func (b *budget) run(check func()) (ended bool) {
	defer func() {
		if p := recover(); p != nil && p != b {
			panic(p)
		}
	}()
	b.deadline = time.Now().Add(maxTime)
	check()
	return true
}

func (b *budget) spend(steps int) {
	if b.steps += steps; !b.deadline.IsZero() && (b.steps > maxSteps || time.Now().After(b.deadline)) {
		panic(b)
	}
}

type pattern struct {
	*regexp.Regexp
	instructions int
	budget       *budget
}

func (p *pattern) MatchString(s string) bool {
	p.budget.spend(1 + len(s)*p.instructions/matchesPerStep)
	return p.Regexp.MatchString(s)
}

func (b *budget) compilePattern(text string) (jsonschema.Regexp, error) {
	if len(text) > maxPattern {
		return nil, fmt.Errorf("a pattern may have at most %d characters", maxPattern)
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	tooLarge := fmt.Errorf("the patterns are too large: the limit is %d instructions", maxInstructions)
	if b.instructions > maxInstructions {
		return nil, tooLarge
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil, err
	}
	if b.instructions += len(program.Inst); b.instructions > maxInstructions {
		return nil, tooLarge
	}
	compiled, err := regexp.Compile(text)
	return &pattern{compiled, len(program.Inst), b}, err
}

// meter has every use of a schema, and of those under it, spend a step. Each
// becomes a format that counts, with its own keywords one level down, since the
// library checks a type or an enum before a format.
func (b *budget) meter(s *jsonschema.Schema, seen map[*jsonschema.Schema]bool) error {
	if s == nil || seen[s] {
		return nil
	}
	if seen[s] = true; !strings.HasPrefix(s.Location, location+"#") || s.DynamicRef != nil || s.RecursiveRef != nil {
		return errOutside
	}
	keywords, fields := *s, reflect.ValueOf(s).Elem()
	for _, field := range fields.Fields() {
		if !field.CanSet() {
			continue
		}
		for _, under := range schemasIn(field) {
			if err := b.meter(under, seen); err != nil {
				return err
			}
		}
		field.SetZero()
	}
	s.DraftVersion, s.Location, s.AllOf = keywords.DraftVersion, keywords.Location, []*jsonschema.Schema{&keywords}
	s.Format = &jsonschema.Format{Validate: func(any) error { b.spend(1); return nil }}
	return nil
}

// schemasIn gives the schemas that a keyword holds, alone or in a list or a map.
func schemasIn(keyword reflect.Value) (found []*jsonschema.Schema) {
	if s, ok := keyword.Interface().(*jsonschema.Schema); ok {
		return []*jsonschema.Schema{s}
	}
	if v := reflect.ValueOf(keyword.Interface()); v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		for _, item := range v.Seq2() {
			found = append(found, schemasIn(item)...)
		}
	}
	return found
}
