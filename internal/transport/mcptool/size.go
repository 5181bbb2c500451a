package mcptool

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	// maxBody leaves room for advice within 60,000 characters, above which common clients drop a reply.
	maxBody = 56_000
	// minWidth is the fewest characters that a long value is cut to.
	minWidth = 500

	maxOffset = 1 << 30

	offsetArgument = "offset"
	// wholeArgument is for programs. Every tool takes it and none lists it, since a model couldn't read the reply.
	wholeArgument = "whole"
)

// Window says how much of a large reply a caller wants.
type Window struct {
	offset int
	whole  bool
	// notice and next are the reply's `cut` and `next_offset`, once frames have been left out of it.
	notice string
	next   int
}

func takeWindow(given map[string]json.RawMessage) (w Window, err error) {
	take := func(name string) string {
		value := given[name]
		delete(given, name)
		if value == nil || isEmpty(value) {
			return "0"
		}
		return strings.ToLower(strings.Trim(string(value), `"`))
	}
	if w.whole, err = strconv.ParseBool(take(wholeArgument)); err != nil {
		return w, fault.InvalidField(wholeArgument, "must be true or false")
	}
	offset, err := strconv.ParseFloat(take(offsetArgument), 64)
	if w.offset = int(offset); err != nil || offset < 0 || offset > maxOffset || float64(w.offset) != offset {
		return w, fault.InvalidField(offsetArgument, "must be the next_offset of an earlier reply")
	}
	return w, nil
}

// characters measures JSON as a JavaScript client does, in UTF-16 units.
func characters(body []byte) (n int) {
	for _, r := range string(body) {
		n += utf16.RuneLen(r)
	}
	return n
}

// FromStart reports whether the caller gave no offset.
func (w *Window) FromStart() bool { return w.offset == 0 }

// Invoke is Call and then Shorten.
func (w *Window) Invoke(ctx context.Context, conn grpc.ClientConnInterface, rpc string, request, reply proto.Message) error {
	if err := w.Call(ctx, conn, rpc, request, reply); err != nil {
		return err
	}
	return w.Shorten(ctx, conn, rpc, request, reply)
}

// Call makes a call. Of messages, it takes only those that fit.
func (w *Window) Call(ctx context.Context, conn grpc.ClientConnInterface, rpc string, request, reply proto.Message) error {
	if asked, ok := request.(*pb.ReceiveMessagesRequest); ok && !w.whole {
		return w.receive(ctx, conn, asked, reply.(*pb.ReceiveMessagesResponse))
	}
	return conn.Invoke(ctx, rpc, request, reply)
}

// Shorten repeats a call with a lower limit while its reply is too large a page.
// The page's token then leads to the rest.
func (w *Window) Shorten(ctx context.Context, conn grpc.ClientConnInterface, rpc string, request, reply proto.Message) error {
	limit := request.ProtoReflect().Descriptor().Fields().ByName("limit")
	if _, paged := reply.(interface{ GetNextPageToken() string }); w.whole || !paged || limit == nil {
		return nil
	}
	for {
		size, items := characters(wire.Marshal(reply)), longestList(reply)
		if size <= maxBody || items <= 1 {
			return nil
		}
		fewer := max(1, items*maxBody/size*9/10)
		if asked := request.ProtoReflect(); asked.Has(limit) && int64(fewer) >= asked.Get(limit).Int() {
			return nil
		}
		request.ProtoReflect().Set(limit, protoreflect.ValueOfInt32(int32(fewer)))
		proto.Reset(reply)
		if err := conn.Invoke(ctx, rpc, request, reply); err != nil {
			return err
		}
	}
}

func longestList(m proto.Message) (n int) {
	m.ProtoReflect().Range(func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if f.IsList() {
			n = max(n, v.List().Len())
		}
		return true
	})
	return n
}

// Fit cuts the long values of a reply that is too large, and adds `cut`, which says how to get the rest.
// Frames have been fitted already, by Window.Frames.
func (t Tool) Fit(body []byte, w Window) []byte {
	if w.notice != "" {
		return withCut(body, w.notice, w.next)
	}
	if len(body) <= maxBody || w.whole || characters(body) <= maxBody || Members(body)["frames"] != nil {
		return body
	}
	c := cutter{offset: w.offset, width: maxBody - 6000, items: len(body)}
	fitted := c.cut(body, false)
	for characters(fitted) > maxBody && c.items > 1 {
		if c.width > minWidth {
			c.width = max(minWidth, c.width*3/4)
		} else {
			c.items = min(c.items/2, 64)
		}
		c.more = false
		fitted = c.cut(body, false)
	}
	notice, next := fmt.Sprintf("The reply is too large, so each long value has only its %d characters from offset %d. "+
		"A long result that isn't a string is given as JSON text. ", c.width, w.offset), 0
	if c.more {
		next = w.offset + c.width
		notice += fmt.Sprintf("Nothing is lost: for more, call %s with offset %d.", t.restFrom(), next)
	} else {
		notice += "This is the last part."
	}
	if c.items < len(body) {
		notice += fmt.Sprintf(" Lists have only their first %d items: a call with whole true gives all.", c.items)
	}
	return withCut(fitted, notice, next)
}

// withCut adds `cut` to a reply, and `next_offset` unless it is 0.
func withCut(body []byte, notice string, next int) []byte {
	body = fmt.Appendf(body[:len(body)-1], `,"cut":%q`, notice)
	if next > 0 {
		body = fmt.Appendf(body, `,"next_offset":%d`, next)
	}
	return append(body, '}')
}

// restFrom names the tool that gives the rest of a reply without doing anything twice.
func (t Tool) restFrom() string {
	switch {
	case t.Untrusted.Member == resultArgument:
		return "get_result"
	case t.Effect == Reads || t.Name == "read_file":
		return t.Name
	case t.On&Hub != 0:
		return "get_work"
	case strings.HasSuffix(t.Name, "_offering"):
		return "get_offering"
	default:
		return "get_gig"
	}
}

// cutter keeps width characters from offset of each longer value, and the first items of each list.
type cutter struct {
	offset, width, items int
	// more is set once a value goes on past what was kept.
	more bool
}

// cut shortens valid JSON. An opaque value is free-form, so it is cut as one text.
func (c *cutter) cut(value jsontext.Value, opaque bool) []byte {
	kind := value.Kind()
	switch {
	case len(value) <= c.width:
		return value
	case opaque || kind != '{' && kind != '[':
		return c.cutText(value)
	}
	in := jsontext.NewDecoder(bytes.NewReader(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	Must(in.ReadToken())
	var parts [][]byte
	for in.PeekKind() != '}' && in.PeekKind() != ']' && (kind == '{' || len(parts) < c.items) {
		var name []byte
		if kind == '{' {
			name = append(Must(in.ReadValue()).Clone(), ':')
		}
		parts = append(parts, append(name, c.cut(Must(in.ReadValue()), string(name) == `"result":`)...))
	}
	return fmt.Appendf(nil, "%c%s%c", value[0], bytes.Join(parts, []byte(",")), value[len(value)-1])
}

func (c *cutter) cutText(value jsontext.Value) []byte {
	text := string(value)
	if value.Kind() == '"' {
		_ = json.Unmarshal(value, &text) // it is a valid string
	}
	runes := []rune(text)
	if len(runes) <= c.width {
		return value
	}
	end := min(c.offset+c.width, len(runes))
	c.more = c.more || end < len(runes)
	quoted, _ := jsontext.AppendQuote(nil, string(runes[min(c.offset, end):end])) // runes are valid UTF-8
	return quoted
}
