package wire

import (
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// maxEnvelopeNumber is longer than any double needs, even written without an exponent.
const maxEnvelopeNumber = 400

// PrepareEnvelope readies a JSON-RPC request for the MCP and A2A libraries, which
// read every number as a double and replace text that isn't UTF-8.
//
// Each object at path, which passes through lists, becomes a string that holds
// its JSON, so that Unmarshal later reads it as it was sent. Elsewhere, what the
// libraries would misread is refused with Violations. A body that isn't JSON is
// returned as it is, for them to refuse.
func PrepareEnvelope(body []byte, path ...string) ([]byte, error) {
	e := envelope{body: body, in: newReader(body, jsontext.AllowInvalidUTF8(true))}
	err := e.value(path, len(path) > 0)
	if refusal, ok := errors.AsType[Violations](err); ok {
		return nil, refusal
	}
	if err == nil && e.copied > 0 {
		body = append(e.out, body[e.copied:]...)
	}
	return body, nil
}

type envelope struct {
	body []byte
	in   *jsontext.Decoder
	// out is the new form of body[:copied].
	out    []byte
	copied int
}

// value reads one value. If it is onPath, rest is what remains of the path.
func (e *envelope) value(rest []string, onPath bool) error {
	kind, found := e.in.PeekKind(), onPath && len(rest) == 0
	if kind == '{' && found {
		return e.quote()
	}
	if kind != '{' && kind != '[' {
		_, err := e.scalar()
		return err
	}
	onPath = onPath && !found
	_, err := e.in.ReadToken()
	for err == nil && e.in.PeekKind() != '}' && e.in.PeekKind() != ']' {
		if kind == '[' {
			err = e.value(rest, onPath)
		} else {
			err = e.member(rest, onPath)
		}
	}
	if err == nil {
		_, err = e.in.ReadToken()
	}
	return err
}

func (e *envelope) member(rest []string, onPath bool) error {
	name, err := e.scalar()
	if err != nil {
		return err
	}
	if onPath && text(name) == rest[0] {
		return e.value(rest[1:], true)
	}
	return e.value(nil, false)
}

func (e *envelope) scalar() (jsontext.Value, error) {
	value, err := e.in.ReadValue()
	switch {
	case err != nil:
		return nil, err
	case value.Kind() == '"' && !value.IsValid():
		return nil, e.refuse("must be UTF-8")
	case value.Kind() == '0':
		if _, err := strconv.ParseFloat(string(value), 64); err != nil || len(value) > maxEnvelopeNumber {
			return nil, e.refuse("must be a number that a double can hold")
		}
	}
	return value, nil
}

func (e *envelope) quote() error {
	value, err := e.in.ReadValue()
	if err != nil {
		return err
	}
	if !utf8.Valid(value) {
		return e.refuse("must be UTF-8")
	}
	end := int(e.in.InputOffset())
	e.out, err = jsontext.AppendQuote(append(e.out, e.body[e.copied:end-len(value)]...), value)
	e.copied = end
	return err
}

// refuse names the value that was read last.
func (e *envelope) refuse(message string) error {
	return Violations{{Field: fmt.Sprintf("%.120s", e.in.StackPointer()), Message: message}}
}

// RequestID gives the id with which to refuse a JSON-RPC request: null, unless
// it has a short one.
func RequestID(body []byte) []byte {
	members := elements(body, jsontext.AllowInvalidUTF8(true))
	for i := 0; i+1 < len(members); i += 2 {
		id := members[i+1]
		if text(members[i]) == "id" && (id.Kind() == '"' || id.Kind() == '0') && len(id) <= maxEnvelopeNumber && id.IsValid() {
			return id
		}
	}
	return []byte("null")
}
