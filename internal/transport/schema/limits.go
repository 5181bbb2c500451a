package schema

import (
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"github.com/google/jsonschema-go/jsonschema"
)

// limit adds the rules that JSON Schema has a keyword for. The others, such as
// CEL expressions and the length of embedded JSON, belong in the field's comment.
func limit(s *jsonschema.Schema, rules *validate.FieldRules) {
	switch {
	case s.Type == "array" && rules.HasRepeated():
		list := rules.GetRepeated()
		s.MinItems = count(list.HasMinItems(), list.GetMinItems())
		s.MaxItems = count(list.HasMaxItems(), list.GetMaxItems())
		s.UniqueItems = list.GetUnique()
		limit(s.Items, list.GetItems())
	case s.Type == "string" && rules.HasString():
		limitText(s, rules.GetString())
	case rules.HasInt32():
		limitNumber(s, rules.GetInt32())
	case rules.HasInt64():
		limitNumber(s, rules.GetInt64())
	}
}

func limitText(s *jsonschema.Schema, rules *validate.StringRules) {
	s.MinLength = count(rules.HasMinLen(), rules.GetMinLen())
	s.MaxLength = count(rules.HasMaxLen(), rules.GetMaxLen())
	if rules.HasLen() {
		s.MinLength, s.MaxLength = count(true, rules.GetLen()), count(true, rules.GetLen())
	}
	// In JSON Schema's dialect \s covers Unicode spaces already, and many validators can't read \p.
	s.Pattern = strings.ReplaceAll(rules.GetPattern(), `\s\p{Z}`, `\s`)
	for _, choice := range rules.GetIn() {
		s.Enum = append(s.Enum, choice)
	}
	switch {
	case rules.GetUuid():
		s.Format = "uuid"
	case rules.GetUri():
		s.Format = "uri"
	case rules.GetEmail():
		s.Format = "email"
	}
}

type numberRules[N int32 | int64] interface {
	HasGte() bool
	GetGte() N
	HasGt() bool
	GetGt() N
	HasLte() bool
	GetLte() N
	HasLt() bool
	GetLt() N
}

func limitNumber[N int32 | int64](s *jsonschema.Schema, rules numberRules[N]) {
	switch {
	case rules.HasGte():
		s.Minimum = new(float64(rules.GetGte()))
	case rules.HasGt():
		s.Minimum = new(float64(rules.GetGt() + 1))
	}
	switch {
	case rules.HasLte():
		s.Maximum = new(float64(rules.GetLte()))
	case rules.HasLt():
		s.Maximum = new(float64(rules.GetLt() - 1))
	}
}

func count(set bool, n uint64) *int {
	if !set {
		return nil
	}
	return new(int(n))
}
