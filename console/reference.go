package console

import (
	"encoding/json"
	"fmt"
	"maps"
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
		Required              bool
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

// referencePage has the routes and schemas that match a search, or all of them.
type referencePage struct {
	Sections []referenceSection
	Schemas  map[string]*shape
}

type referenceSection struct {
	Name, Description string
	Routes            []referenceRoute
}

type referenceRoute struct {
	operation
	Method, Path, Example string
}

func loadReference(v *visit) (any, error) {
	r, err := parsedReference()
	if err != nil {
		return nil, err
	}
	p, query := referencePage{Schemas: map[string]*shape{}}, v.Query("q")
	for _, tag := range r.Tags {
		if routes := r.routes(tag.Name, query, v.PublicURL); len(routes) > 0 {
			p.Sections = append(p.Sections, referenceSection{tag.Name, tag.Description, routes})
		}
	}
	for name, s := range r.Components.Schemas {
		if hasAllWords(query, name, s.Description, slices.Collect(maps.Keys(s.Properties)), s.Enum) {
			p.Schemas[name] = s
		}
	}
	return p, nil
}

func (r *reference) routes(tag, query, boardURL string) (routes []referenceRoute) {
	for _, path := range slices.Sorted(maps.Keys(r.Paths)) {
		for _, method := range slices.Sorted(maps.Keys(r.Paths[path])) {
			if op := r.Paths[path][method]; op.Tags[0] == tag && hasAllWords(query, method, path, op.Summary, op.Description, op.Security) {
				routes = append(routes, referenceRoute{op, method, path, r.example(method, boardURL+path, op)})
			}
		}
	}
	return routes
}

// hasAllWords reports whether each word of a query is in one of the texts, in any letter case.
func hasAllWords(query string, texts ...any) bool {
	all := strings.ToLower(fmt.Sprintln(texts...))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(query)), func(word string) bool { return !strings.Contains(all, word) })
}
