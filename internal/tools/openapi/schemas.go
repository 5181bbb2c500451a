package main

import (
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/schema"
	"github.com/automata-board/automata/internal/transport/wire"
)

// The messages of refusals, which no RPC names as its reply.
var (
	errorBody  = new(pb.ErrorBody).ProtoReflect().Descriptor()
	challenge  = new(pb.PaymentRequired).ProtoReflect().Descriptor()
	settlement = new(pb.SettlementResponse).ProtoReflect().Descriptor()
)

func (d *document) builder(side schema.Side) schema.Builder {
	return schema.Builder{Side: side, Nested: func(md protoreflect.MessageDescriptor) *jsonschema.Schema {
		return d.ref(md, side)
	}}
}

// ref refers to a message's schema. One that travels both ways has two, since
// the sides require different fields.
func (d *document) ref(md protoreflect.MessageDescriptor, side schema.Side) *jsonschema.Schema {
	name := string(md.FullName()[len(md.ParentFile().Package())+1:])
	if side == schema.Request && inReplies()[md.FullName()] {
		name += "Input"
	}
	return d.define(name, func() *jsonschema.Schema { return d.builder(side).Message(md) })
}

func (d *document) define(name string, build func() *jsonschema.Schema) *jsonschema.Schema {
	if _, defined := d.Components.Schemas[name]; !defined {
		d.Components.Schemas[name] = nil // ends the descent into a message that holds itself
		d.Components.Schemas[name] = build()
	}
	return &jsonschema.Schema{Ref: "#/components/schemas/" + name}
}

var inReplies = sync.OnceValue(func() map[protoreflect.FullName]bool {
	seen := map[protoreflect.FullName]bool{}
	var visit func(protoreflect.MessageDescriptor)
	visit = func(md protoreflect.MessageDescriptor) {
		if md == nil || seen[md.FullName()] {
			return
		}
		seen[md.FullName()] = true
		for _, f := range wire.Fields(md) {
			visit(f.Message())
		}
	}
	visit(errorBody)
	visit(challenge)
	visit(settlement)
	for _, m := range wire.Methods() {
		visit(m.Output())
	}
	return seen
})

// header describes a field that travels in a header, where a message is base64 of its JSON.
func (d *document) header(f wire.Field, side schema.Side) parameter {
	p := described(d.builder(side).Field(f))
	if f.Message() != nil {
		p.Schema = base64JSON(p.Schema)
	}
	return p
}

// described moves a schema's description up to its parameter, where viewers show it.
func described(s *jsonschema.Schema) parameter {
	p := parameter{Description: s.Description, Schema: s}
	s.Description = ""
	return p
}

func base64JSON(s *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", ContentEncoding: "base64", ContentMediaType: "application/json", ContentSchema: s}
}
