package wire

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth bounds the nesting of the JSON that clients embed. Others read it
// back, with parsers that give up far sooner than Go's.
const MaxDepth = 64

// tolerant takes a repeated name as JSON.parse does. It is needed because
// embedded JSON is the sender's own business.
var tolerant = jsontext.AllowDuplicateNames(true)

// Trim drops the byte order mark and the space that editors put around JSON.
func Trim(data []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))) }

func newReader(data []byte, options ...jsontext.Options) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), append(options, tolerant)...)
}

// elements yields the values of a valid array, or the names and values of a
// valid object in turn. Each is a slice of the input.
func elements(value jsontext.Value, options ...jsontext.Options) []jsontext.Value {
	var all []jsontext.Value
	in := newReader(value, options...)
	for _, err := in.ReadToken(); err == nil; {
		var element jsontext.Value
		if element, err = in.ReadValue(); err == nil {
			end := int(in.InputOffset())
			all = append(all, value[end-len(element):end])
		}
	}
	return all
}

// text gives a string's content, or any other value as it is written.
func text(value jsontext.Value) string {
	if unquoted, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(unquoted)
	}
	return string(value)
}

// Deeper reports whether JSON, as far as it is valid, is nested more than depth levels deep.
func Deeper(data []byte, depth int) bool {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= depth {
		return false
	}
	in := newReader(data, jsontext.AllowInvalidUTF8(true))
	for in.StackDepth() <= depth {
		if _, err := in.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
