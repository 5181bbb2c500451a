package mcptool

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/schema"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Argument says how a tool's argument differs from the field that it fills.
type Argument struct {
	// About replaces the field's comment.
	About string
	// Fallback is the JSON that stands in when the argument is left out.
	Fallback string
	// Optional is for a field that the server can fill in, and Required for one that it can't do without.
	Optional, Required bool
	// Hidden keeps the argument out of the schema.
	Hidden bool
	// Schema describes an argument that fills no field of the request.
	Schema *jsonschema.Schema
}

// Hidden is an argument that a tool doesn't offer.
var Hidden = Argument{Hidden: true, Optional: true}

// nextPart is the argument of a tool whose reply may be cut. See Tool.Fit.
var nextPart = Argument{Schema: &jsonschema.Schema{Type: "integer", Description: "The next_offset of a reply that was cut."}}

const (
	grantArgument = "grant"
	// WaitField is the argument, and the field, that says how long to wait.
	WaitField = "wait_seconds"
	// MaxWaitSeconds stays below the minute after which common clients give up on a call.
	MaxWaitSeconds = 50
)

// exactSchema describes the tool's arguments with the types and limits of their fields. See InputSchema.
func (t Tool) exactSchema() *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	add := func(name string, property *jsonschema.Schema, a Argument, required bool) {
		if a.Hidden || s.Properties[name] != nil {
			return
		}
		property = narrowed(name, *property)
		if a.Fallback != "" {
			property.Description, _, _ = strings.Cut(property.Description, " The default is")
		}
		property.Description, property.Default = cmp.Or(a.About, property.Description), json.RawMessage(a.Fallback)
		s.Properties[name], s.PropertyOrder = property, append(s.PropertyOrder, name)
		if a.Required || required && !a.Optional && a.Fallback == "" {
			s.Required = append(s.Required, name)
		}
	}
	var addAll func(message *jsonschema.Schema)
	addAll = func(message *jsonschema.Schema) {
		for _, field := range message.PropertyOrder {
			if name := t.ArgumentFor(field); field == t.Flattened {
				addAll(message.Properties[field])
			} else if t.Arguments[name].Schema == nil {
				add(name, message.Properties[field], t.Arguments[name], slices.Contains(message.Required, field))
			}
		}
	}
	if t.RPC != "" {
		addAll(schema.Flat(wire.Methods()[t.RPC].Input(), schema.Request))
	}
	for _, name := range slices.Sorted(maps.Keys(t.Arguments)) {
		if a := t.Arguments[name]; a.Schema != nil {
			add(name, a.Schema, a, false)
		}
	}
	if t.Grant != nil && !t.onStdio {
		add(grantArgument, &jsonschema.Schema{Type: "string"}, Argument{About: t.Grant.About}, !t.Grant.Optional)
	}
	return s
}

// narrowed offers less than the field takes, where clients can't cope with all of it.
func narrowed(name string, property jsonschema.Schema) *jsonschema.Schema {
	if name == WaitField {
		property.Maximum = new(float64(MaxWaitSeconds))
	}
	return &property
}

// ArgumentFor names the argument that fills a field of the request.
func (t Tool) ArgumentFor(path string) string {
	path = strings.TrimPrefix(path, t.Flattened+".")
	return cmp.Or(t.Renamed[path], path)
}

// Members reads an object, also one that came as a string. Nothing and null
// have no members, and anything else gives nil.
func Members(object json.RawMessage) map[string]json.RawMessage {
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

// Read fills a request from a call's parsed arguments, and gives any grant among them.
func (t Tool) Read(given map[string]json.RawMessage, into proto.Message) (grant string, _ error) {
	fallbacks := map[string]json.RawMessage{}
	for name, a := range t.Arguments {
		if a.Fallback != "" {
			fallbacks[name] = json.RawMessage(a.Fallback)
		}
	}
	var unread wire.Violations
	for _, layer := range []map[string]json.RawMessage{t.asFields(fallbacks), t.asFields(given)} {
		found, err := t.decode(layer, into)
		if err != nil {
			return "", fault.Invalid(err)
		}
		unread = append(unread, found...)
	}
	switch request := into.(type) {
	case *pb.BuyOfferingRequest:
		unread = append(unread, readInput(given, request)...)
	case *pb.ActOnGigRequest:
		if t.onStdio && t.Type == pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY && given[resultArgument] == nil && given["files"] == nil {
			unread = append(unread, &pb.FieldViolation{Field: resultArgument, Message: "is required, or result_json or files in its place"})
		}
	case *pb.UploadFileRequest:
		unread = append(unread, readContent(given, request, t.onStdio)...)
	}
	if t.Grant != nil && !t.onStdio {
		_ = json.Unmarshal(given[grantArgument], &grant) // what isn't a string is no grant
		if grant = strings.TrimSpace(caller.Bearer(grant)); grant == "" && !t.Grant.Optional {
			unread = append(unread, &pb.FieldViolation{Field: grantArgument, Message: "is required: the string in tunnel_grant.token"})
		}
	}
	if len(unread) > 0 {
		return "", fault.Invalid(t.complete(unread, into))
	}
	if m := into.ProtoReflect(); t.Type != 0 {
		m.Set(m.Descriptor().Fields().ByName("type"), protoreflect.ValueOfEnum(t.Type.Number()))
	}
	if action, ok := into.(*pb.ActOnGigRequest); ok {
		action.Payload.GigId = action.GetId()
	}
	return grant, nil
}

// asFields gives arguments their fields' names, and leaves out those that fill none.
func (t Tool) asFields(given map[string]json.RawMessage) map[string]json.RawMessage {
	fields := maps.Clone(given)
	maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool {
		return name == t.Flattened || t.Arguments[name].Schema != nil
	})
	for field, name := range t.Renamed {
		if value, ok := fields[name]; ok {
			fields[field] = value
			delete(fields, name)
		}
	}
	return fields
}

// decode reads members into the request and its flattened message. Each takes those that it has
// fields for, so that neither reports the other's as unknown. The flattened one gets the rest.
func (t Tool) decode(members map[string]json.RawMessage, into proto.Message) (wire.Violations, error) {
	if t.Flattened == "" {
		return violations(wire.Unmarshal(Object(members), into))
	}
	m := into.ProtoReflect()
	inner := m.Mutable(m.Descriptor().Fields().ByName(protoreflect.Name(t.Flattened))).Message()
	own, nested := maps.Clone(members), maps.Clone(members)
	for name := range members {
		if !wire.Takes(m.Descriptor(), name) {
			delete(own, name)
		} else if !wire.Takes(inner.Descriptor(), name) {
			delete(nested, name)
		}
	}
	unread, err := violations(wire.Unmarshal(Object(own), into))
	found, innerErr := violations(wire.Unmarshal(Object(nested), inner.Interface()))
	for _, v := range found {
		unread = append(unread, &pb.FieldViolation{Field: t.Flattened + "." + v.GetField(), Message: v.GetMessage()})
	}
	return unread, cmp.Or(err, innerErr)
}

// violations tells invalid fields from input that couldn't be read at all.
func violations(err error) (wire.Violations, error) {
	if found, ok := errors.AsType[wire.Violations](err); ok {
		return found, nil
	}
	return nil, err
}

// Object writes members back as they came. json.Marshal would escape < and &
// in them, and so change a result and its digest.
func Object(members map[string]json.RawMessage) []byte {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		parts = append(parts, fmt.Sprintf("%s:%s", Must(json.Marshal(name)), members[name]))
	}
	return []byte("{" + strings.Join(parts, ",") + "}")
}

// complete adds the request's validation errors to those of decoding, except for fields that the server fills in later.
func (t Tool) complete(unread wire.Violations, request proto.Message) wire.Violations {
	LimitWait(request)
	broken := slices.Clone(unread).Complete(request)[len(unread):]
	return append(unread, slices.DeleteFunc(broken, func(v *pb.FieldViolation) bool {
		name := t.ArgumentFor(v.GetField())
		// The flattened message's gig_id is copied from the request's id, so one error is enough.
		copied := v.GetField() == t.Flattened+"."+name && slices.Contains(slices.Collect(maps.Values(t.Renamed)), name)
		return copied || t.Arguments[name].Optional
	})...)
}

// LimitWait shortens a request's wait to MaxWaitSeconds, and gives it.
func LimitWait(request proto.Message) time.Duration {
	m := request.ProtoReflect()
	field := m.Descriptor().Fields().ByName(WaitField)
	if field == nil {
		return 0
	}
	seconds := min(m.Get(field).Int(), MaxWaitSeconds)
	m.Set(field, protoreflect.ValueOfInt32(int32(seconds)))
	return time.Duration(seconds) * time.Second
}

// Supply sets a string field of a request, if the request has it and it is empty.
func Supply(request proto.Message, name protoreflect.Name, value string) {
	m := request.ProtoReflect()
	if field := m.Descriptor().Fields().ByName(name); field != nil && !m.Has(field) {
		m.Set(field, protoreflect.ValueOfString(value))
	}
}
