package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/caller"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/schema"
	"github.com/automata-board/automata/internal/wire"
)

// argument says how a tool's argument differs from the field that it fills.
type argument struct {
	// about replaces the field's comment.
	about string
	// fallback is the JSON that stands in when the argument is left out.
	fallback string
	// optional is for a field that the tool can fill in, and required for one that it can't do without.
	optional, required bool
	// hidden keeps the argument out of the schema.
	hidden bool
}

var (
	hidden = argument{hidden: true, optional: true}
	gigID  = map[string]string{"id": "gig_id"}
)

const grantArgument = "grant"

func (t tool) inputSchema(request protoreflect.MessageDescriptor) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	add := func(name string, property *jsonschema.Schema, a argument, required bool) {
		if a.hidden || s.Properties[name] != nil {
			return
		}
		property.Description, property.Default = cmp.Or(a.about, property.Description), json.RawMessage(a.fallback)
		s.Properties[name], s.PropertyOrder = property, append(s.PropertyOrder, name)
		if a.required || required && !a.optional && a.fallback == "" {
			s.Required = append(s.Required, name)
		}
	}
	var addAll func(message *jsonschema.Schema)
	addAll = func(message *jsonschema.Schema) {
		for _, field := range message.PropertyOrder {
			if name := t.argumentFor(field); field == t.flattened {
				addAll(message.Properties[field])
			} else {
				add(name, narrowed(name, message.Properties[field]), t.arguments[name], slices.Contains(message.Required, field))
			}
		}
	}
	whole := schema.Flat(request, schema.Request)
	s.AdditionalProperties = whole.AdditionalProperties
	addAll(whole)
	if t.grant != nil {
		add(grantArgument, &jsonschema.Schema{Type: "string"}, *t.grant, true)
	}
	return s
}

// narrowed offers less than the field takes, where clients can't cope with all of it.
func narrowed(name string, property *jsonschema.Schema) *jsonschema.Schema {
	switch {
	case name == waitField:
		property.Maximum = new(float64(maxWaitSeconds))
	case property.Type == "": // any JSON value, but some clients refuse a property without one type
		property.Type, property.AnyOf = "object", nil
	}
	return property
}

// argumentFor names the argument that fills a field of the request.
func (t tool) argumentFor(path string) string {
	path = strings.TrimPrefix(path, t.flattened+".")
	return cmp.Or(t.renamed[path], path)
}

// members reads an object, also one that came as a string. Nothing and null
// have no members, and anything else gives nil.
func members(object json.RawMessage) map[string]json.RawMessage {
	var text string
	if json.Unmarshal(object, &text) == nil {
		object = json.RawMessage(text)
	}
	all := map[string]json.RawMessage{}
	if object = wire.Trim(object); len(object) > 0 && (object[0] != '{' || json.Unmarshal(object, &all) != nil) {
		return nil
	}
	return all
}

// readArguments fills a request from a call's arguments, and gives the grant among them.
func (t tool) readArguments(given map[string]json.RawMessage, into proto.Message) (grant string, _ error) {
	if given == nil {
		return "", fault.InvalidField("arguments", "must be a JSON object")
	}
	fallbacks := map[string]json.RawMessage{}
	for name, a := range t.arguments {
		if a.fallback != "" {
			fallbacks[name] = json.RawMessage(a.fallback)
		}
	}
	var unread wire.Violations
	for _, layer := range [][]byte{object(fallbacks), object(t.asFields(given))} {
		found, err := t.decode(layer, into)
		if err != nil {
			return "", fault.Invalid(err)
		}
		unread = append(unread, found...)
	}
	if t.grant != nil {
		_ = json.Unmarshal(given[grantArgument], &grant) // what isn't a string is no grant
		if grant = strings.TrimSpace(caller.Bearer(grant)); grant == "" && !t.grant.optional {
			unread = append(unread, &pb.FieldViolation{Field: grantArgument, Message: "is required: the string in tunnel_grant.token"})
		}
	}
	if len(unread) > 0 {
		return "", fault.Invalid(t.complete(unread, into))
	}
	return grant, nil
}

// asFields gives arguments their fields' names. It also lifts those that were nested as REST has them.
func (t tool) asFields(given map[string]json.RawMessage) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	maps.Copy(fields, members(given[t.flattened]))
	maps.Copy(fields, given)
	delete(fields, t.flattened)
	for field, name := range t.renamed {
		if value, ok := fields[name]; ok {
			fields[field] = value
			delete(fields, name)
		}
	}
	return fields
}

// decode offers one object to the request and to its flattened message. Each takes the members that it knows.
func (t tool) decode(object []byte, into proto.Message) (wire.Violations, error) {
	err := wire.Unmarshal(object, into)
	unread, ok := errors.AsType[wire.Violations](err)
	if err != nil && !ok {
		return nil, err
	}
	if m := into.ProtoReflect(); t.flattened != "" {
		inner := m.Mutable(m.Descriptor().Fields().ByName(protoreflect.Name(t.flattened))).Message().Interface()
		found, _ := errors.AsType[wire.Violations](wire.Unmarshal(object, inner)) // it is JSON, as the first reading showed
		for _, v := range found {
			unread = append(unread, &pb.FieldViolation{Field: t.flattened + "." + v.GetField(), Message: v.GetMessage()})
		}
	}
	return unread, nil
}

// object writes members back as they came. json.Marshal would escape < and &
// in them, and so change a result and its digest.
func object(members map[string]json.RawMessage) []byte {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		parts = append(parts, fmt.Sprintf("%s:%s", must(json.Marshal(name)), members[name]))
	}
	return []byte("{" + strings.Join(parts, ",") + "}")
}

// complete adds the request's other faults, but not the gaps that the tool would have filled.
func (t tool) complete(unread wire.Violations, request proto.Message) wire.Violations {
	limitWait(request)
	broken := slices.Clone(unread).Complete(request)[len(unread):]
	return append(unread, slices.DeleteFunc(broken, func(v *pb.FieldViolation) bool {
		name := t.argumentFor(v.GetField())
		// A renamed field's twin in the flattened message is a copy that the tool makes.
		copied := v.GetField() == t.flattened+"."+name && slices.Contains(slices.Collect(maps.Values(t.renamed)), name)
		return copied || t.arguments[name].optional
	})...)
}
