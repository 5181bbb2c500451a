package jsoncheck

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/transport/fault"
)

func TestARefusalNamesEachPlace(t *testing.T) {
	const person = `{"type":"object","required":["name"],"unevaluatedProperties":false,"$defs":{"word":{"type":"string","pattern":"^[a-z]+$"}},
		"properties":{"name":{"$ref":"#/$defs/word"},"age":{"type":"integer"},"friends":{"items":{"$ref":"#"}}}}`
	for value, want := range map[string]string{
		`{"name":"ada","age":3.0,"friends":[{"name":"bob"}]}`: "",
		`{"name":"Ada","age":"3"}`:                            "input.age input.name",
		`{"name":"ada","friends":[{"name":"bob"},{}]}`:        "input.friends.1",
		`{"name":"ada","other":1}`:                            "input.other",
		`{"name":"ada","age":1e999999}`:                       "input",
		`{"name":"ada","age":1e-999999}`:                      "input",
	} {
		var got []string
		if err := Value("input", person, value); err != nil {
			for _, v := range fault.From(err).Violations {
				got = append(got, v.GetField())
			}
		}
		if joined := strings.Join(got, " "); !strings.HasPrefix(joined, want) || (want == "") != (joined == "") {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}

func TestASchemaLoadsNothingAndIsBounded(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for schema, want := range map[string]string{
		`{"$ref":"file://` + file + `"}`:                          "inside itself",
		`{"$ref":"https://json-schema.org/draft/2020-12/schema"}`: "inside itself",
		`{"$dynamicAnchor":"a","items":{"$dynamicRef":"#a"}}`:     "inside itself",
		`{"$ref":"#/$defs/none"}`:                                 "not found",
		`{"type":"text"}`:                                         "schema.type",
		`{"maximum":1e999999}`:                                    "double",
		`{"pattern":"` + strings.Repeat("a{1000}", 100) + `"}`:    "50000 instructions",
	} {
		if err := Schema("schema", schema); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", schema, err, want)
		}
	}
	if err := Schema("schema", `{"$schema":"http://json-schema.org/draft-07/schema#","$id":"https://example.com/s","definitions":{"a":{}},"$ref":"#/definitions/a"}`); err != nil {
		t.Error(err)
	}
}

func TestACostlyCheckIsStopped(t *testing.T) {
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, `,"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1)
	}
	for schema, value := range map[string]string{
		`{"$ref":"#/$defs/0","$defs":{"60":{}` + doubling.String() + "}}":                     "1",
		`{"anyOf":[{"items":{"$ref":"#"},"minItems":2},{"items":{"$ref":"#"},"minItems":3}]}`: strings.Repeat("[", 60) + strings.Repeat("]", 60),
		`{"pattern":"(a?){900}b"}`: `"` + strings.Repeat("a", 200_000) + `"`,
	} {
		if err := Value("input", schema, value); err == nil || !strings.Contains(err.Error(), "200000 steps") {
			t.Errorf("%.60s: got %v", schema, err)
		}
	}
}
