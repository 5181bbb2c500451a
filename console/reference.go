package console

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/automata-board/automata/gen/spec"
)

// reference is as much of the OpenAPI document as its page shows.
type reference struct {
	Tags       []struct{ Name, Description string }
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*shape }
}

type operation struct {
	Tags                 []string
	Summary, Description string
	Security             []map[string][]string
	Parameters           []struct {
		Name, In, Description string
		Schema                *shape
	}
	RequestBody body
	Responses   map[string]body
}

type body struct {
	Content map[string]struct{ Schema *shape }
}

// shape is a JSON Schema.
type shape struct {
	Ref                  string `json:"$ref"`
	Type                 json.RawMessage
	Description          string
	Enum                 []string
	Items                *shape
	AnyOf                []*shape
	Properties           map[string]*shape
	Required             []string
	MinLength, MaxLength *int
	Minimum, Maximum     *json.Number
}

// Link names the schema that the shape refers to, or is "".
func (s *shape) Link() string {
	switch {
	case s == nil:
		return ""
	case s.Ref != "":
		return path.Base(s.Ref)
	case len(s.AnyOf) > 0:
		return s.AnyOf[0].Link()
	}
	return s.Items.Link()
}

// Words gives the shape's type and limits.
func (s *shape) Words() string {
	if s == nil {
		return ""
	}
	words := strings.NewReplacer(`"`, "", "[", "", "]", "", ",", " or ").Replace(string(s.Type))
	switch {
	case len(s.Enum) > 0:
		return strings.Join(s.Enum, " | ")
	case s.Items != nil:
		return "list of " + s.Items.Words()
	case s.MaxLength != nil:
		return fmt.Sprintf("%s, up to %d", words, *s.MaxLength)
	case s.Minimum != nil && s.Maximum != nil:
		return fmt.Sprintf("%s, %s to %s", words, s.Minimum, s.Maximum)
	}
	return words
}

// Needs reports whether a property is required.
func (s *shape) Needs(property string) bool { return slices.Contains(s.Required, property) }

var parsedReference = sync.OnceValues(func() (*reference, error) {
	r := new(reference)
	return r, json.Unmarshal(spec.OpenAPI, r)
})

func loadReference(*visit) (any, error) { return parsedReference() }
