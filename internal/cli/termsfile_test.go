package cli

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

func TestTermsAreReadAsPeopleWriteThem(t *testing.T) {
	want := &pb.PublishOfferingRequest{
		Name: "no", Title: "2024", PriceAmount: "100000", Tags: []string{"3", "text"}, AutoAccept: new(false), WorkMinutes: new(int32(3)),
		MaxRevisions: new(int32(2)), InputSchema: new(`{"type":"number","maximum":1.50,"const":12345678901234567890123}`),
	}
	const schema = `{"type": "number", "maximum": 1.50, "const": 12345678901234567890123}`
	for _, saved := range []string{
		`{"name":"no",	"title":"2024","price":1e-01,"tags":["3","text"],"auto_accept":false,"work_minutes":3,"max_revisions":2,"input_schema":` + schema + `}`,
		`{"name":"no","title":"2024","price_amount":100000,"tags":["3","text"],"auto_accept":false,"work_minutes":3.0,"max_revisions":2.0,"input_schema":` + schema + `,}`,
		"\ufeff---\r\n# terms\r\nName: no\r\ntitle: 2024\r\ndescription:\r\nprice: .10\r\ntags: [3, text]\r\nauto-accept: no\r\nwork_minutes: 3\r\n\r\nMax-Revisions: 2.0\r\n" +
			"input_schema:\r\n  type: number\r\n  maximum: 1.50\r\n  const: 12345678901234567890123\r\n---\r\n",
	} {
		if got, err := readTermsFile(t.Context(), "-", strings.NewReader(saved)); !proto.Equal(got, want) {
			t.Errorf("%q gave %v, %v", saved, got, err)
		}
	}
}

func TestTermsThatCouldBeMisreadAreRefused(t *testing.T) {
	for saved, cause := range map[string]string{
		"price: 0,01":                    "such as 0.05",
		"price: 1\nprice_amount: 1":      "not both",
		"name: a\nname: b":               "line 2",
		"name: a\nName: b":               "given twice",
		`{"name":"a","name":"b"}`:        "duplicate",
		"titel: a":                       "title",
		"work_minutes: 010":              "line 1: write 010",
		"name: a\n---\nname: b":          "second document",
		"name: a\n\ttitle: b":            "line 2",
		"{\n// note\n\"a\": 1, b: c: d}": "line 2: not JSON",
		"```yaml\nname: a\n```":          "backticks",
		"example:\n\tinput: a":           "never with tabs",
		"// note\n{\n\"name\": \"a\"}":   "remove the // comment",
		"- name: a":                      "object",
		"# nothing":                      "only comments",
		"input_schema: &a {not: *a}":     "contains itself",
	} {
		if _, err := parseTerms(saved); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want %q", saved, err, cause)
		}
	}
}
