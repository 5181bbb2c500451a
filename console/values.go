package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// maxIndented bounds what indenting makes of deeply nested JSON.
const maxIndented = 64 << 10

func indented(value string) string {
	var out bytes.Buffer
	if len(value) > maxIndented || json.Indent(&out, []byte(value), "", "  ") != nil {
		return value
	}
	return out.String()
}

// asText gives a JSON string as its text, and any other value indented, with every digit kept.
func asText(value string) string {
	var text *string
	if json.Unmarshal([]byte(value), &text) == nil && text != nil {
		return *text
	}
	return indented(value)
}

// AsText shows a user's JSON value.
func (*visit) AsText(value string) string { return asText(value) }

// Bytes gives a file's size for people.
func (*visit) Bytes(n int64) string {
	switch {
	case n >= 1<<20:
		return fmt.Sprintf("%.4g MiB", float64(n)/(1<<20))
	case n >= 1<<10:
		return fmt.Sprintf("%.4g KiB", float64(n)/(1<<10))
	default:
		return quantity(n, "byte")
	}
}

// Minutes gives a term's length for people.
func (*visit) Minutes(n int32) string {
	if d := time.Duration(n) * time.Minute; n > 0 && d%time.Hour == 0 {
		return quantity(int64(d/time.Hour), "hour")
	}
	return quantity(int64(n), "minute")
}

func quantity(n int64, unit string) string {
	if n == 1 {
		return "1 " + unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}
