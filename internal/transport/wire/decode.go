package wire

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Unmarshal reads a request into m, filling every field that it can. Blank
// input and null are an empty request, a null field is an absent one, and
// numbers, booleans, lists and objects may come as strings. An error is either
// Violations or says that the input isn't JSON. Limits are left to Validate.
func Unmarshal(data []byte, m proto.Message) error { return new(decoder).run(data, m) }

// UnmarshalReply is Unmarshal for what a server sent. It passes over the fields
// and enum values that a later release may have added.
func UnmarshalReply(data []byte, m proto.Message) error {
	return (&decoder{reply: true}).run(data, m)
}

type decoder struct {
	reply      bool
	violations Violations
	// ignored has the unknown fields of a request that asks to hear of them.
	ignored Violations
	warns   bool
}

func (d *decoder) run(data []byte, m proto.Message) error {
	if data = Trim(data); len(data) == 0 {
		return nil
	}
	in := newReader(data)
	value, err := in.ReadValue()
	if err != nil {
		return syntaxError(err)
	}
	if value.Kind() != 'n' {
		d.warns = !d.reply && m.ProtoReflect().Descriptor().Fields().ByName("strict") != nil
		d.message("", value, m.ProtoReflect())
		keepIgnored(m.ProtoReflect(), d.ignored)
	}
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("invalid JSON: more follows the first value")
	}
	return d.result()
}

func (d *decoder) result() error {
	if len(d.violations) == 0 {
		return nil
	}
	return d.violations
}

// syntaxError leaves out the library's JSON pointer, which quotes the input.
func syntaxError(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("invalid JSON at byte %d: %.80v", syntax.ByteOffset, syntax.Err.Error())
	}
	return fmt.Errorf("invalid JSON: %w", err)
}

// as returns value if it is of the kind, or the value of that kind which it
// holds as a string: MCP clients send lists and objects so.
func as(kind jsontext.Kind, value jsontext.Value) (jsontext.Value, bool) {
	if value.Kind() == '"' {
		if value = Trim([]byte(text(value))); !value.IsValid(tolerant) {
			return nil, false
		}
	}
	return value, value.Kind() == kind
}

func (d *decoder) message(path string, value jsontext.Value, m protoreflect.Message) {
	value, ok := as('{', value)
	if !ok {
		d.violations.add(path, "must be a JSON object")
		return
	}
	members := elements(value)
	for i := 0; i+1 < len(members); i += 2 {
		d.member(path, text(members[i]), members[i+1], m)
	}
}

func (d *decoder) member(parent, key string, value jsontext.Value, m protoreflect.Message) {
	f, known := lookup(m.Descriptor(), key)
	if !known {
		if !d.reply && Dialect(m.Descriptor()) == pb.Dialect_DIALECT_HUB {
			d.violations.add(join(parent, fmt.Sprintf("%.80s", key)), "is not a known field")
		} else if key = fmt.Sprintf("%.40s", key); d.warns && len(d.ignored) < maxIgnored {
			d.ignored.add(join(parent, key), "is not a known field; the nearest is %s", nearest(m.Descriptor(), key))
		}
		return
	}
	path := join(parent, f.Key)
	switch {
	case value.Kind() == 'n' && f.Rule.GetEmbedded() != pb.Embedded_EMBEDDED_VALUE:
	case f.IsList():
		array, ok := as('[', value)
		if !ok {
			d.violations.add(path, "must be a list")
			return
		}
		list := m.Mutable(f.FieldDescriptor).List()
		for i, element := range elements(array) {
			if v, ok := d.value(path+"["+strconv.Itoa(i)+"]", f, element, list.NewElement()); ok {
				list.Append(v)
			}
		}
	default:
		if v, ok := d.value(path, f, value, m.NewField(f.FieldDescriptor)); ok {
			m.Set(f.FieldDescriptor, v)
		}
	}
}

// value converts one JSON value. blank is a new value of the field's type.
func (d *decoder) value(path string, f Field, value jsontext.Value, blank protoreflect.Value) (protoreflect.Value, bool) {
	v, want := blank, ""
	switch {
	case f.Kind() == protoreflect.MessageKind:
		if ts, ok := blank.Message().Interface().(*timestamppb.Timestamp); ok {
			want = readTime(value, ts)
		} else {
			d.message(path, value, blank.Message())
		}
	case f.Kind() == protoreflect.EnumKind:
		name := strings.TrimSpace(text(value))
		v = protoreflect.ValueOfEnum(enumNumber(f.Enum(), name))
		if v.Enum() == 0 && name != "" && !d.reply {
			want = oneOf(f)
		}
	case f.Rule.GetEmbedded() != pb.Embedded_EMBEDDED_UNSPECIFIED:
		v, want = readEmbedded(f, value)
	default:
		v, want = readScalar(f.Kind(), value)
	}
	if want != "" {
		d.violations.add(path, "must be %s", want)
	}
	return v, want == ""
}

func readTime(value jsontext.Value, into *timestamppb.Timestamp) (want string) {
	t, err := time.Parse(time.RFC3339, text(value))
	if err != nil {
		return "an RFC 3339 time"
	}
	into.Seconds, into.Nanos = t.Unix(), int32(t.Nanosecond())
	return ""
}

func readEmbedded(f Field, value jsontext.Value) (_ protoreflect.Value, want string) {
	if f.Rule.GetEmbedded() == pb.Embedded_EMBEDDED_OBJECT {
		var ok bool
		if value, ok = as('{', value); !ok {
			return protoreflect.Value{}, "a JSON object"
		}
	}
	value = value.Clone()
	if err := value.Compact(); err != nil {
		return protoreflect.Value{}, "JSON"
	}
	return protoreflect.ValueOfString(string(value)), ""
}

func readScalar(kind protoreflect.Kind, value jsontext.Value) (_ protoreflect.Value, want string) {
	s := text(value)
	switch kind {
	case protoreflect.BoolKind:
		b, err := strconv.ParseBool(strings.ToLower(s))
		return protoreflect.ValueOfBool(b), unless(err == nil, "true or false")
	case protoreflect.Int32Kind:
		n, ok := wholeNumber(s)
		if ok && n != int64(int32(n)) {
			return protoreflect.Value{}, "a smaller number"
		}
		return protoreflect.ValueOfInt32(int32(n)), unless(ok, "a whole number")
	case protoreflect.Int64Kind:
		n, ok := wholeNumber(s)
		return protoreflect.ValueOfInt64(n), unless(ok, "a whole number")
	case protoreflect.BytesKind:
		b, err := base64.StdEncoding.DecodeString(s)
		return protoreflect.ValueOfBytes(b), unless(err == nil && value.Kind() == '"', "a base64 string")
	default:
		return protoreflect.ValueOfString(s), unless(value.Kind() == '"', "a string")
	}
}

func unless(ok bool, want string) string {
	if ok {
		return ""
	}
	return want
}

// wholeNumber also reads 3.0 and 1e3, which clients that hold every number as
// a double send.
func wholeNumber(s string) (int64, bool) {
	s = strings.TrimSpace(s)
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(s, 64)
	// ParseFloat gives zero, and no error, for a number that is too small for it.
	digits, _, _ := strings.Cut(strings.ToLower(s), "e")
	vanished := f == 0 && strings.ContainsAny(digits, "123456789")
	return int64(f), err == nil && !vanished && f == math.Trunc(f) && math.Abs(f) <= 1<<53
}
