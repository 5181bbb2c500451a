package mcp_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/gen/spec"
	"github.com/automata-board/automata/internal/testing/servertest"
)

type result struct {
	IsError           bool
	Content           []struct{ Text string }
	StructuredContent any
	Meta              map[string]json.RawMessage `json:"_meta"`
}

// call calls a tool with the arguments as they are written, or with none if they are empty.
func call(t *testing.T, s *servertest.Server, name, arguments string) result {
	t.Helper()
	if arguments != "" {
		arguments = `,"arguments":` + arguments
	}
	a := send(t, s, http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+name+`"`+arguments+`}}`)
	r := decode[struct{ Result result }](t, a.body).Result
	if len(r.Content) == 0 {
		t.Fatalf("%s%s: %s", name, arguments, a.body)
	}
	return r
}

type listedTool struct {
	Name, Description         string
	InputSchema, OutputSchema *jsonschema.Schema
}

func tools(t *testing.T, s *servertest.Server) []listedTool {
	t.Helper()
	listed := decode[struct{ Result struct{ Tools []listedTool } }](t, send(t, s, http.MethodPost, listTools).body).Result.Tools
	if len(listed) != 23 {
		t.Fatalf("%d tools, want 23", len(listed))
	}
	return listed
}

func gigs(t *testing.T, r result) []map[string]any {
	t.Helper()
	return decode[[]map[string]any](t, r.Content[0].Text)
}

func TestIndependentClientFindsAGigAndReadsTheContracts(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	id := s.Post(servertest.NewKey()).GetGig().GetGigId()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).
		Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: s.URL + "/mcp"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if name := session.InitializeResult().ServerInfo.Name; name != "automata-mcp" {
		t.Errorf("server name %q", name)
	}

	text := func(name string, arguments any) string {
		r, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
		if err != nil || r.IsError {
			t.Fatalf("%s: %v, %+v", name, err, r)
		}
		return r.Content[0].(*sdk.TextContent).Text
	}
	if found := decode[[]map[string]any](t, text("get_active_gigs", nil)); len(found) != 1 || found[0]["gig_id"] != id {
		t.Errorf("gigs: %v", found)
	}
	want := `{"gig_id":"` + id + `","lifecycle_state":"DISCOVERABLE","lifecycle_version":1,"duplicate":false}`
	if got := text("get_gig_status", map[string]string{"gig_id": id}); got != want {
		t.Errorf("status %s, want %s", got, want)
	}

	read := func(uri string) string {
		r, err := session.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: uri})
		if err != nil {
			t.Fatal(err)
		}
		return r.Contents[0].Text
	}
	if read("automata://contracts/openapi") != string(spec.OpenAPI) {
		t.Error("the OpenAPI resource isn't the generated document")
	}
	manifest := decode[map[string]any](t, read("automata://contracts/manifest"))
	if manifest["x402"] != 2.0 || manifest["compatibility"] != "additive-within-major" || manifest["legacyXPaymentHeader"] != true {
		t.Errorf("manifest: %v", manifest)
	}
}

func TestInputSchemasAreFlatAndTyped(t *testing.T) {
	t.Parallel()
	const granted = "gig_id grant"
	required := map[string]string{
		"get_gig_status": "gig_id", "get_gig": "gig_id", "wait_for_gig": "gig_id", "claim_gig": "sender gig_id", "claim_next_gig": "sender",
		"post_gig": "message_id sender title description task_type", "dispute_gig": "gig_id reason grant",
		"authorize_reward": granted, "accept_gig": granted, "cancel_gig": granted, "deliver_gig": granted, "abandon_gig": granted,
		"send_message": granted, "receive_messages": granted, "get_result": granted,
		"get_offering": "offering_id", "buy_offering": "offering_id", "decline_gig": "gig_id reason grant",
		"revise_gig": "gig_id reason delivery grant", "upload_file": "name", "read_file": "file_id grant",
	}
	var walk func(path string, s *jsonschema.Schema)
	walk = func(path string, s *jsonschema.Schema) {
		if s.Type == "" || s.Ref != "" || s.Defs != nil {
			t.Errorf("%s needs one type and no reference: %+v", path, s)
		}
		if s.Type == "object" && len(s.Properties) == 0 && strings.Contains(path, ".") {
			t.Errorf("%s is an object without properties", path)
		}
		for name, property := range s.Properties {
			walk(path+"."+name, property)
		}
		if s.Items != nil {
			walk(path+"[]", s.Items)
		}
	}
	for _, tool := range tools(t, servertest.Start(t)) {
		if tool.InputSchema.Type != "object" || tool.InputSchema.Properties == nil || tool.Description == "" {
			t.Errorf("%s: %+v", tool.Name, tool)
		}
		walk(tool.Name, tool.InputSchema)
		if got := strings.Join(tool.InputSchema.Required, " "); got != required[tool.Name] {
			t.Errorf("%s requires %q, want %q", tool.Name, got, required[tool.Name])
		}
	}
}

func TestArgumentsAreTakenAsClientsSendThem(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	if got := call(t, s, "get_active_gigs", "").Content[0].Text; got != "[]" {
		t.Errorf("an empty board gives %s", got)
	}
	for _, title := range []string{"Sum [1]", "Count words"} {
		s.Post(servertest.NewKey(), func(d *pb.TaskDelegation) { d.Title, d.Description = title, "Soon." })
	}
	for arguments, want := range map[string]int{
		``: 2, `null`: 2, `{}`: 2, `{"limit":null}`: 2, `{"unknown":1}`: 2,
		`{"limit":"1"}`: 1, `{"limit":1.0}`: 1, `"{\"limit\":1}"`: 1, `{"q":"[1]"}`: 1,
	} {
		if r := call(t, s, "get_active_gigs", arguments); r.IsError || len(gigs(t, r)) != want {
			t.Errorf("%s: %+v, want %d gigs", arguments, r, want)
		}
	}
}

func TestTextOnlyClientsCanTurnThePage(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Post(servertest.NewKey())
	s.Post(servertest.NewKey())
	first := call(t, s, "get_active_gigs", `{"limit":1}`)
	token := strings.Split(first.Content[1].Text, `"`)[1]
	second := call(t, s, "get_active_gigs", `{"page_token":"`+token+`"}`)
	if rest := gigs(t, second); len(second.Content) != len(first.Content)-1 || len(rest) != 1 || rest[0]["gig_id"] == gigs(t, first)[0]["gig_id"] {
		t.Errorf("after %+v came %+v", first, second)
	}
}

func TestRefusalsAreToolErrorsThatNameTheCause(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for _, c := range []struct {
		tool, arguments string
		status          int
		cause           string
	}{
		{"get_gig_status", `{"gig_id":"none"}`, 404, "GIG_NOT_FOUND"},
		{"get_gig_status", `null`, 400, "INVALID_REQUEST gig_id"},
		{"get_gig_status", `{"gig_id":7}`, 400, "INVALID_REQUEST gig_id"},
		{"get_gig", `[1]`, 400, "INVALID_REQUEST arguments"},
		{"accept_gig", `{}`, 400, "INVALID_REQUEST grant gig_id"},
		{"accept_gig", `{"gig_id":"none","grant":"g"}`, 404, "GIG_NOT_FOUND"},
		{"claim_gig", `{"sender":"w"}`, 400, "INVALID_REQUEST gig_id"},
		{"claim_gig", `{"sender":7}`, 400, "INVALID_REQUEST sender gig_id"},
		{"post_gig", `{"message_id":"1","sender":"b","description":"d","task_type":"cooking"}`, 400, "INVALID_REQUEST task_type title"},
		{"get_active_gigs", `{"limit":101}`, 400, "INVALID_REQUEST limit"},
		{"get_active_gigs", `{"task_type":"cooking","limit":-1}`, 400, "INVALID_REQUEST task_type limit"},
	} {
		r := call(t, s, c.tool, c.arguments)
		body := decode[struct {
			Status  int
			Reason  string
			Details []struct{ Field string }
		}](t, r.Content[0].Text)
		cause := []string{body.Reason}
		for _, detail := range body.Details {
			cause = append(cause, detail.Field)
		}
		if !r.IsError || r.StructuredContent != nil || body.Status != c.status || strings.Join(cause, " ") != c.cause {
			t.Errorf("%s %s: %+v", c.tool, c.arguments, r)
		}
	}
}
