package mcptool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Call is a call's arguments, as its caller meant them.
type Call struct {
	Arguments map[string]json.RawMessage
	// Ignored tells the caller which arguments the tool doesn't have. It is empty if there were none.
	Ignored string
	Window  Window
}

const (
	resultArgument = "result"
	// resultJSON gives a result of any type as a string, since `result` reads most strings as text.
	resultJSON = "result_json"
)

// alternatives are the arguments that give one content in different forms. An empty
// one is a value only if no other has any, and the first of them then stands.
var alternatives = []string{textArgument, "input", "data", "binary", resultArgument, resultJSON, PathArgument}

// Parser gives the function that reads a call's arguments. Strict models fill in every argument,
// and some clients add their own, so it drops those that are empty or unknown.
func (t Tool) Parser() func(json.RawMessage) (Call, error) {
	schemaOnce := sync.OnceValue(t.exactSchema)
	return func(arguments json.RawMessage) (c Call, err error) {
		given := Members(arguments)
		if given == nil {
			return c, fault.InvalidField("arguments", "must be a JSON object")
		}
		c.Arguments = map[string]json.RawMessage{}
		if t.Flattened != "" && !t.onStdio { // nested as REST has them
			maps.Copy(c.Arguments, Members(given[t.Flattened]))
			delete(given, t.Flattened)
		}
		maps.Copy(c.Arguments, given)
		if len(c.Arguments) == 0 {
			return c, nil
		}
		s := schemaOnce()
		dropEmpty(c.Arguments, s)
		dropEmptyAlternatives(c.Arguments, s)
		if c.Window, err = takeWindow(c.Arguments); err != nil {
			return c, err
		}
		if c.Ignored, err = t.dropUnknown(c.Arguments, s.PropertyOrder); err != nil || s.Properties[resultArgument] == nil {
			return c, err
		}
		return c, readResult(c.Arguments)
	}
}

// isEmpty reports whether a value is null, "", or a list or an object with nothing in it.
func isEmpty(value json.RawMessage) bool {
	if len(value) > 16 {
		return false
	}
	return string(value) == `""` || slices.Contains([]string{"null", "[]", "{}"}, strings.Join(strings.Fields(string(value)), ""))
}

func isZero(value json.RawMessage) bool {
	n, err := strconv.ParseFloat(strings.Trim(string(value), `"`), 64)
	return err == nil && n == 0
}

// isFiller reports whether a value only stands in for none. A zero does where it isn't allowed.
func isFiller(value json.RawMessage, s *jsonschema.Schema) bool {
	switch {
	case isEmpty(value):
		return value[0] != '[' || s.Type == "array"
	case s.Type == "integer":
		return isZero(value) && s.Minimum != nil && *s.Minimum > 0
	case len(s.Properties) > 0:
		members := Members(value)
		maps.DeleteFunc(members, func(_ string, member json.RawMessage) bool { return isEmpty(member) || isZero(member) })
		return members != nil && len(members) == 0
	default:
		return false
	}
}

// dropEmpty removes the optional members that hold a filler, at any depth.
func dropEmpty(members map[string]json.RawMessage, s *jsonschema.Schema) {
	for name, value := range members {
		switch property := s.Properties[name]; {
		case property == nil || slices.Contains(alternatives, name):
		case !slices.Contains(s.Required, name) && isFiller(value, property):
			delete(members, name)
		case len(property.Properties) > 0:
			if inner := Members(value); inner != nil {
				dropEmpty(inner, property)
				members[name] = Object(inner)
			}
		}
	}
}

func dropEmptyAlternatives(given map[string]json.RawMessage, s *jsonschema.Schema) {
	names := slices.DeleteFunc(slices.Clone(alternatives), func(name string) bool { return given[name] == nil || s.Properties[name] == nil })
	filled := slices.ContainsFunc(names, func(name string) bool { return !isEmpty(given[name]) })
	for _, name := range names {
		value := given[name]
		switch {
		case !isEmpty(value):
		case filled, name == PathArgument, name == resultJSON && value[0] != '[' && value[0] != '{', value[0] == 'n' && s.Properties[name].Type != "":
			delete(given, name)
		default:
			filled = true
		}
	}
}

// readResult leaves a delivery's result in `result`, as the JSON value that was meant.
func readResult(given map[string]json.RawMessage) error {
	exact := given[resultJSON]
	delete(given, resultJSON)
	switch {
	case exact != nil && given[resultArgument] != nil:
		return fault.InvalidField(resultJSON, "must be left out when result is given")
	case exact != nil:
		value, ok := parsed(string(exact))
		if !ok && exact[0] == '"' {
			return fault.InvalidField(resultJSON, "must hold JSON; send plain text as result")
		}
		given[resultArgument] = json.RawMessage(value)
	case given[resultArgument] != nil:
		if value, ok := parsed(string(given[resultArgument])); ok && value[0] == '{' {
			given[resultArgument] = json.RawMessage(value)
		}
	}
	return nil
}

// maxNamed bounds how many unknown arguments a reply repeats.
const maxNamed = 8

// dropUnknown removes the arguments that the tool doesn't have, and gives a notice of them. Some tools refuse
// one that looks meant for it: a misspelt reward would post, and pay for, another gig than was meant.
func (t Tool) dropUnknown(given map[string]json.RawMessage, known []string) (notice string, _ error) {
	var ignored []string
	var refused wire.Violations
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(known, name) || !t.onStdio && t.takes(name) {
			continue
		}
		meant := nearMiss(name, known)
		if t.refusesNearMisses() && meant != "" {
			refused = append(refused, &pb.FieldViolation{Field: fmt.Sprintf("%.40s", name), Message: "is unknown: the nearest is " + meant})
		} else if t.Effect == Destroys && t.takes(name) && !isEmpty(given[name]) {
			refused = append(refused, &pb.FieldViolation{Field: name, Message: fmt.Sprintf("is unknown: the tool takes %v", known)})
		}
		ignored = append(ignored, fmt.Sprintf("%.40q", name))
		if t.onStdio || !t.takes("strict") { // otherwise the service warns of it, or refuses it
			delete(given, name)
		}
	}
	if len(refused) > 0 {
		return "", fault.Invalid(refused[:min(len(refused), maxNamed)])
	} else if len(ignored) == 0 {
		return "", nil
	}
	return fmt.Sprintf("Ignored unknown arguments: %s. The tool takes: %s.",
		strings.Join(ignored[:min(len(ignored), maxNamed)], ", "), cmp.Or(strings.Join(known, ", "), "none")), nil
}

// refusesNearMisses is true of fewer tools over HTTP, where programs rely on unknown arguments being ignored.
func (t Tool) refusesNearMisses() bool {
	return t.Effect == Destroys || t.Publishes || t.onStdio && t.Effect != Reads
}

// takes reports whether the request has a field of that name, whether or not the tool offers it.
func (t Tool) takes(name string) bool {
	if t.RPC == "" {
		return false
	}
	request := wire.Methods()[t.RPC].Input()
	for _, f := range wire.Fields(request) {
		if f.Key == t.Flattened && wire.Takes(f.Message(), name) {
			return true
		}
	}
	return wire.Takes(request, name)
}
