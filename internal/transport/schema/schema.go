// Package schema describes messages in JSON Schema 2020-12, as package wire
// writes and reads them. Names, limits and descriptions all come from the
// protos, so OpenAPI and the MCP tools can't drift from the server.
package schema

import (
	"errors"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Side tells who writes a message. A request has limits and requires what
// validation does. A reply requires what the server always writes, and stays
// open to the fields of later releases.
type Side int

// The two sides of a call.
const (
	Request Side = iota
	Reply
)

const timestamp protoreflect.FullName = "google.protobuf.Timestamp"

// Builder makes the schemas of one side.
type Builder struct {
	Side Side
	// Nested gives the schema of a message that a field holds.
	Nested func(protoreflect.MessageDescriptor) *jsonschema.Schema
}

// Flat describes a message without $ref, which many MCP clients can't follow.
// Where a message holds itself, the inner one is just an object.
func Flat(md protoreflect.MessageDescriptor, side Side) *jsonschema.Schema {
	open := map[protoreflect.FullName]bool{}
	b := Builder{Side: side}
	b.Nested = func(md protoreflect.MessageDescriptor) *jsonschema.Schema {
		if open[md.FullName()] {
			return &jsonschema.Schema{Type: "object"}
		}
		open[md.FullName()] = true
		defer delete(open, md.FullName())
		return b.Message(md)
	}
	return b.Nested(md)
}

// Message describes a message's body, without the fields that travel in
// headers and those whose JSON names are in omit.
func (b Builder) Message(md protoreflect.MessageDescriptor, omit ...string) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Description: Comment(md), Properties: map[string]*jsonschema.Schema{}}
	for _, f := range wire.Fields(md) {
		if f.Rule.GetHeader() != "" || slices.Contains(omit, f.Key) {
			continue
		}
		s.Properties[f.Key] = b.Field(f)
		s.PropertyOrder = append(s.PropertyOrder, f.Key)
		if b.Required(f) {
			s.Required = append(s.Required, f.Key)
		}
	}
	if b.Side == Request && wire.Dialect(md) == pb.Dialect_DIALECT_HUB {
		s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}} // written as false
	}
	return s
}

// Required reports whether a field is always there.
func (b Builder) Required(f wire.Field) bool {
	if b.Side == Reply {
		return !wire.Omissible(f) || f.Rule.GetNullable()
	}
	// Any rule that the zero value breaks makes a field required, so ask the validator.
	missing, _ := errors.AsType[wire.Violations](wire.Validate(dynamicpb.NewMessage(f.ContainingMessage())))
	return slices.ContainsFunc(missing, func(v *pb.FieldViolation) bool { return v.GetField() == f.Key })
}

// Field describes a field's value.
func (b Builder) Field(f wire.Field) *jsonschema.Schema {
	s := b.value(f)
	if f.IsList() {
		s = &jsonschema.Schema{Type: "array", Items: s}
	}
	if b.Side == Request {
		limit(s, f.Limits())
	} else if f.Rule.GetNullable() {
		s = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s, {Type: "null"}}}
	}
	s.Description = Comment(f) + rivals(f)
	if hint := f.Rule.GetPatternHint(); hint != "" && b.Side == Request {
		s.Description += " It " + hint + "."
	}
	return s
}

// rivals puts a oneof into words, since tool schemas may not have oneOf at their root.
func rivals(f wire.Field) string {
	oneof := f.ContainingOneof()
	if oneof == nil || oneof.Fields().Len() == 1 {
		return ""
	}
	var keys []string
	for _, other := range wire.Fields(f.ContainingMessage()) {
		if other.ContainingOneof() == oneof {
			keys = append(keys, "`"+other.Key+"`")
		}
	}
	return " Only one of " + strings.Join(keys, ", ") + " is set."
}

func (b Builder) value(f wire.Field) *jsonschema.Schema {
	switch f.Kind() {
	case protoreflect.MessageKind:
		if f.Message().FullName() == timestamp {
			return &jsonschema.Schema{Type: "string", Format: "date-time"}
		}
		return b.Nested(f.Message())
	case protoreflect.EnumKind:
		s := &jsonschema.Schema{Type: "string"}
		for _, name := range f.Choices() {
			s.Enum = append(s.Enum, name)
		}
		return s
	case protoreflect.BoolKind:
		return &jsonschema.Schema{Type: "boolean"}
	case protoreflect.Int32Kind, protoreflect.Int64Kind:
		return &jsonschema.Schema{Type: "integer"}
	case protoreflect.BytesKind:
		return &jsonschema.Schema{Type: "string", ContentEncoding: "base64"}
	default:
		return text(f.Rule.GetEmbedded())
	}
}

func text(embedded pb.Embedded) *jsonschema.Schema {
	switch embedded {
	case pb.Embedded_EMBEDDED_OBJECT:
		return &jsonschema.Schema{Type: "object"}
	case pb.Embedded_EMBEDDED_VALUE:
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{
			{Type: "object"}, {Type: "array"}, {Type: "string"}, {Type: "number"}, {Type: "boolean"}, {Type: "null"},
		}}
	default:
		return &jsonschema.Schema{Type: "string"}
	}
}
