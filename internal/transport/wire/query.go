package wire

import (
	"maps"
	"net/url"
	"slices"

	"google.golang.org/protobuf/proto"
)

// UnmarshalQuery reads a URL's query or a form into m by the rules of
// Unmarshal. An empty value is an absent one. The error is Violations.
func UnmarshalQuery(values url.Values, m proto.Message) error {
	var d decoder
	for _, key := range slices.Sorted(maps.Keys(values)) {
		f, known := lookup(m.ProtoReflect().Descriptor(), key)
		for _, value := range values[key] {
			if value == "" {
				continue
			}
			quoted := appendString(nil, value)
			if known && f.IsList() {
				quoted = slices.Concat([]byte("["), quoted, []byte("]"))
			}
			d.member("", key, quoted, m.ProtoReflect())
		}
	}
	return d.result()
}
