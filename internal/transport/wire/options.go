// Package wire is the JSON form of our messages, and the check of their limits.
//
// protojson can't speak the contracts: they want bare enum names, integers as
// numbers, embedded JSON kept digit for digit, and every invalid field named
// rather than the first. The options in options.proto steer all of that, so a
// message has one JSON form in every protocol.
package wire

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Field is a message's field as JSON has it.
type Field struct {
	protoreflect.FieldDescriptor
	// Key is the field's name in JSON.
	Key string
	// Rule is nil for a field without options.
	Rule *pb.FieldRule
}

// memo caches what is derived from a descriptor, since reading options is slow.
func memo[D protoreflect.Descriptor, V any](derive func(D) V) func(D) V {
	var cache sync.Map
	return func(d D) V {
		v, ok := cache.Load(d)
		if !ok {
			v, _ = cache.LoadOrStore(d, derive(d))
		}
		return v.(V)
	}
}

// Fields lists a message's fields in the order of their declaration.
func Fields(md protoreflect.MessageDescriptor) []Field { return fieldsOf(md) }

var fieldsOf = memo(func(md protoreflect.MessageDescriptor) []Field {
	fields := make([]Field, md.Fields().Len())
	for i := range fields {
		fd := md.Fields().Get(i)
		fields[i] = Field{fd, fd.JSONName(), proto.GetExtension(fd.Options(), pb.E_Field).(*pb.FieldRule)}
		if Dialect(md) == pb.Dialect_DIALECT_BOARD {
			fields[i].Key = string(fd.Name())
		}
	}
	return fields
})

// lookup finds a body field by either spelling of its name.
func lookup(md protoreflect.MessageDescriptor, key string) (Field, bool) {
	for _, f := range Fields(md) {
		if (key == string(f.Name()) || key == f.JSONName()) && f.Rule.GetHeader() == "" {
			return f, true
		}
	}
	return Field{}, false
}

// Takes reports whether a JSON key names a field of the message.
func Takes(md protoreflect.MessageDescriptor, key string) bool {
	_, known := lookup(md, key)
	return known
}

// Dialect tells how a message's names are spelt and its unknown fields treated.
func Dialect(md protoreflect.MessageDescriptor) pb.Dialect {
	return proto.GetExtension(md.ParentFile().Options(), pb.E_Dialect).(pb.Dialect)
}

var enumNames = memo(func(ed protoreflect.EnumDescriptor) map[protoreflect.EnumNumber]string {
	values := ed.Values()
	prefix := strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
	names := make(map[protoreflect.EnumNumber]string, values.Len())
	for i := 1; i < values.Len(); i++ {
		v := values.Get(i)
		name := proto.GetExtension(v.Options(), pb.E_JsonName).(string)
		if name == "" {
			name = strings.TrimPrefix(string(v.Name()), prefix)
		}
		names[v.Number()] = name
	}
	return names
})

// Enum is any generated enum type.
type Enum interface {
	~int32
	protoreflect.Enum
}

// Name gives an enum value's JSON name, which is empty for the zero value.
func Name(e protoreflect.Enum) string { return enumNames(e.Descriptor())[e.Number()] }

// Parse finds an enum value by its JSON name in any letter case, and reports whether there is one.
func Parse[E Enum, S ~string](name S) (e E, ok bool) {
	e = E(enumNumber(e.Descriptor(), string(name)))
	return e, e != 0
}

// Known is Parse for a name that our own code wrote, or for "", which gives the
// zero value. It panics at any other, since the rules and the protos then disagree.
func Known[E Enum, S ~string](name S) E {
	e, ok := Parse[E](name)
	if !ok && name != "" {
		panic(fmt.Sprintf("%s has no value %q", e.Descriptor().Name(), name))
	}
	return e
}

func enumNumber(ed protoreflect.EnumDescriptor, name string) protoreflect.EnumNumber {
	for number, known := range enumNames(ed) {
		if strings.EqualFold(name, known) {
			return number
		}
	}
	if v := ed.Values().ByName(protoreflect.Name(name)); v != nil {
		return v.Number()
	}
	return 0
}

// Limits gives a field's protovalidate rules, or nil.
func (f Field) Limits() *validate.FieldRules {
	return proto.GetExtension(f.Options(), validate.E_Field).(*validate.FieldRules)
}

// Choices lists the JSON names that an enum field may hold.
func (f Field) Choices() []string {
	only := f.Limits().GetEnum().GetIn()
	var names []string
	for i := 1; i < f.Enum().Values().Len(); i++ {
		if n := f.Enum().Values().Get(i).Number(); len(only) == 0 || slices.Contains(only, int32(n)) {
			names = append(names, enumNames(f.Enum())[n])
		}
	}
	return names
}

func oneOf(f Field) string {
	choices := f.Choices()
	if len(choices) == 1 {
		return choices[0]
	}
	return "one of " + strings.Join(choices, ", ")
}
