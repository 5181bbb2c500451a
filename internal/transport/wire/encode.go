package wire

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// timeLayout is RFC 3339 at a fixed width, so that times sort as text.
const timeLayout = "2006-01-02T15:04:05.000Z07:00"

// Marshal writes a message as JSON. Zero values are written; unset optional
// fields, unspecified enums and fields that travel in headers are not.
func Marshal(m proto.Message) []byte {
	scratch := buffers.Get().(*[]byte)
	defer buffers.Put(scratch)
	*scratch = Append((*scratch)[:0], m)
	return bytes.Clone(*scratch)
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Append is Marshal onto the end of b.
func Append(b []byte, m proto.Message) []byte {
	if text := FrozenJSON(m); text != nil {
		return append(b, text...)
	}
	return appendMessage(b, m.ProtoReflect())
}

func appendMessage(b []byte, m protoreflect.Message) []byte {
	if ts, ok := m.Interface().(*timestamppb.Timestamp); ok {
		return append(ts.AsTime().Truncate(time.Millisecond).AppendFormat(append(b, '"'), timeLayout), '"')
	}
	b = append(b, '{')
	start := len(b)
	for _, f := range Fields(m.Descriptor()) {
		absent := Omissible(f) && !m.Has(f.FieldDescriptor)
		if f.Rule.GetHeader() != "" || absent && !f.Rule.GetNullable() {
			continue
		}
		if len(b) > start {
			b = append(b, ',')
		}
		b = append(append(append(b, '"'), f.Key...), '"', ':')
		switch {
		case absent:
			b = append(b, "null"...)
		case f.IsList():
			b = appendList(b, f, m.Get(f.FieldDescriptor).List())
		default:
			b = appendValue(b, f, m.Get(f.FieldDescriptor))
		}
	}
	return append(b, '}')
}

// Omissible reports whether Marshal has no value to write for the field when
// it is unset.
func Omissible(f Field) bool {
	if f.IsList() {
		return f.Rule.GetOmitEmpty()
	}
	return f.HasPresence() || f.Kind() == protoreflect.EnumKind ||
		f.Rule.GetEmbedded() != pb.Embedded_EMBEDDED_UNSPECIFIED
}

func appendList(b []byte, f Field, list protoreflect.List) []byte {
	b = append(b, '[')
	for i := range list.Len() {
		if i > 0 {
			b = append(b, ',')
		}
		item := list.Get(i)
		if text := frozenText(item); text != nil {
			b = append(b, text...)
		} else {
			b = appendValue(b, f, item)
		}
	}
	return append(b, ']')
}

func appendValue(b []byte, f Field, v protoreflect.Value) []byte {
	switch f.Kind() {
	case protoreflect.MessageKind:
		return appendMessage(b, v.Message())
	case protoreflect.BoolKind:
		return strconv.AppendBool(b, v.Bool())
	case protoreflect.Int32Kind, protoreflect.Int64Kind:
		return strconv.AppendInt(b, v.Int(), 10)
	case protoreflect.EnumKind:
		return appendString(b, enumNames(f.Enum())[v.Enum()])
	case protoreflect.BytesKind:
		return append(base64.StdEncoding.AppendEncode(append(b, '"'), v.Bytes()), '"')
	default:
		// Embedded text that isn't JSON is quoted, so it can't alter the document around it.
		if f.Rule.GetEmbedded() != pb.Embedded_EMBEDDED_UNSPECIFIED && jsontext.Value(v.String()).IsValid(tolerant) {
			return append(b, v.String()...)
		}
		return appendString(b, v.String())
	}
}

func appendString(b []byte, s string) []byte {
	// The only error is invalid UTF-8, which has been replaced by then.
	b, _ = jsontext.AppendQuote(b, s)
	return b
}
