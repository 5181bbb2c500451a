package sales_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/restconn"
	"github.com/automata-board/automata/internal/transport/wire"
)

// answer is all that came back for one request.
type answer struct {
	status int
	header http.Header
	body   string
}

// ask sends a request. header is names and values in turn, and an empty value is left out.
func (b board) ask(method, path, body string, header ...string) answer {
	b.t.Helper()
	resp := b.open(method, path, body, header...)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	b.OK(err)
	return answer{resp.StatusCode, resp.Header, string(text)}
}

func (b board) open(method, path, body string, header ...string) *http.Response {
	b.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = b.URL + path
	}
	req, err := http.NewRequestWithContext(b.Ctx, method, path, strings.NewReader(body))
	b.OK(err)
	req.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(header, 2) {
		if pair[1] != "" {
			req.Header.Set(pair[0], pair[1])
		}
	}
	resp, err := http.DefaultClient.Do(req)
	b.OK(err)
	return resp
}

// A prober asks a board all that it can be asked about an id, as one caller. The
// routes come from the descriptors, the tools from tools/list and the pages from
// their links, so that a new one is asked too.
type prober struct {
	board
	party.Party
	// readOnly leaves out the calls that the caller has the right to change the gig with.
	readOnly bool
	// except names the RPCs that are left out.
	except []string
}

func (p prober) bearer() string { return cmp.Or(p.Token, p.Grant) }

func authorization(secret string) string {
	if secret == "" {
		return ""
	}
	return "Bearer " + secret
}

// values gives what to put in the fields and arguments of each name. Others are left out.
func (p prober) values(id string) map[string]any {
	return map[string]any{
		"id": id, "gig_id": id, "offering_id": id, "subject": id, "wallet": id, "seller": id,
		"sender": p.Address, "message_id": uuid.NewString(), "role": "buyer", "reason": "Why not.", "text": "Hello.", "decision": "void",
		"supports": []string{"private"}, "include_restricted": true, "include_results": true, "wait_seconds": 0, "payload": map[string]any{"gig_id": id},
	}
}

// messageTypes are the values of `type` that the RPCs with that field are asked with.
var messageTypes = map[protoreflect.Name]string{"ClaimGig": "TaskClaim", "ActOnGig": "TaskAcceptance"}

// about gives the answers to every call that takes an id, or with "" to every other, by the call's name.
func (p prober) about(id string) map[string]answer {
	answers := p.routes(id)
	maps.Copy(answers, p.tools("/mcp", id))
	maps.Copy(answers, p.tools("/api/hub/v1/mcp", id))
	if id == "" {
		maps.Copy(answers, p.pages())
		answers["a2a ListTasks"] = p.rpc("/a2a", "ListTasks", map[string]any{"includeArtifacts": true})
		return answers
	}
	answers["route DownloadFile"] = p.ask(http.MethodGet, "/v1/files/"+id, "", "Authorization", authorization(p.bearer()))
	answers["page of the gig"] = p.page("/gigs/" + id)
	answers["a2a GetTask"] = p.rpc("/a2a", "GetTask", map[string]any{"id": id})
	if !p.readOnly {
		answers["route WebSocket"] = p.ask(http.MethodGet, "/v1/gigs/"+id+"/tunnel", "", "Authorization", authorization(p.bearer()), "X-Agent-Identity", p.Address,
			"Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Version", "13", "Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA==")
	}
	return answers
}

// fill gives the JSON of a call with these fields, and whether it is one to make about the id.
func fill(names []string, values map[string]any, id string) (args json.RawMessage, wanted bool) {
	chosen, takesID := map[string]any{}, false
	for _, name := range names {
		if value, known := values[name]; known {
			chosen[name] = value
			takesID = takesID || value == id || name == "payload"
		}
	}
	args, _ = json.Marshal(chosen)
	return args, takesID == (id != "")
}

// recorder keeps the last reply as it came over HTTP.
type recorder struct{ last answer }

func (r *recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	r.last = answer{resp.StatusCode, resp.Header, string(body)}
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, err
}

// routes makes each unary RPC over REST, or over gRPC if it has no route.
func (p prober) routes(id string) map[string]answer {
	answers, raw := map[string]answer{}, new(recorder)
	rest, err := restconn.New(p.URL, &http.Client{Transport: raw})
	p.OK(err)
	ctx := p.WithToken(party.Party{Token: p.bearer()})
	for path, method := range wire.Methods() {
		name := string(method.Name())
		if method.IsStreamingServer() || method.IsStreamingClient() {
			if !slices.Contains([]string{"Join", "WatchEvents", "UploadFile", "DownloadFile"}, name) {
				p.t.Errorf("the stream %s needs a probe of its own", name)
			}
			continue
		}
		var fields []string
		for _, f := range wire.Fields(method.Input()) {
			fields = append(fields, f.Key)
		}
		values := p.values(id)
		if kind, ok := messageTypes[method.Name()]; ok {
			values["type"] = kind
		}
		args, wanted := fill(fields, values, id)
		rule := proto.GetExtension(method.Options(), annotations.E_Http).(*annotations.HttpRule)
		if !wanted || slices.Contains(p.except, name) || p.readOnly && rule.GetGet() == "" {
			continue
		}
		req, reply := wire.New(method.Input()), wire.New(method.Output())
		_ = wire.Unmarshal(args, req) // a value that doesn't fit its field is left out
		raw.last = answer{}
		if _ = rest.Invoke(ctx, path, req, reply); raw.last.status != 0 {
			answers["route "+name] = raw.last
		} else if e := fault.From(p.Conn.Invoke(ctx, path, req, reply)); e != nil {
			answers["route "+name] = answer{status: e.HTTPStatus(), body: string(wire.Marshal(e.Body()))}
		} else {
			answers["route "+name] = answer{status: http.StatusOK, body: string(wire.Marshal(reply))}
		}
		aboutGig := strings.HasPrefix(rule.GetGet()+rule.GetPost(), "/v1/gigs/{id}") || name == "ClaimGig"
		if got := answers["route "+name]; aboutGig && got.status == http.StatusBadRequest {
			p.t.Errorf("%s needs more values, or it never looks at the gig: %s", name, got.body)
		}
	}
	return answers
}

func (p prober) rpc(path, method string, params any) answer {
	body, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	p.OK(err)
	return p.ask(http.MethodPost, path, string(body), "Authorization", authorization(p.Token), "A2A-Version", "1.0")
}

type listedTool struct {
	Name        string
	InputSchema struct{ Properties map[string]json.RawMessage }
	Annotations struct{ ReadOnlyHint bool }
}

// listedTools has each endpoint's tools/list, which is the same on every board.
var listedTools sync.Map

func (p prober) toolsOf(endpoint string) []listedTool {
	if tools, ok := listedTools.Load(endpoint); ok {
		return tools.([]listedTool)
	}
	var list struct{ Result struct{ Tools []listedTool } }
	if p.OK(json.Unmarshal([]byte(p.rpc(endpoint, "tools/list", struct{}{}).body), &list)); len(list.Result.Tools) == 0 {
		p.t.Fatalf("%s lists no tools", endpoint)
	}
	listedTools.Store(endpoint, list.Result.Tools)
	return list.Result.Tools
}

func (p prober) tools(endpoint, id string) map[string]answer {
	answers := map[string]answer{}
	for _, tool := range p.toolsOf(endpoint) {
		names, values := slices.Collect(maps.Keys(tool.InputSchema.Properties)), p.values(id)
		for _, name := range names {
			if strings.Contains(name, "grant") && p.bearer() != "" {
				values[name] = p.bearer()
			}
		}
		if args, wanted := fill(names, values, id); wanted && (tool.Annotations.ReadOnlyHint || !p.readOnly) {
			answers["tool "+tool.Name] = p.rpc(endpoint, "tools/call", map[string]any{"name": tool.Name, "arguments": args})
		}
	}
	return answers
}

func (p prober) page(path string) answer {
	return p.ask(http.MethodGet, path, "", "Accept", "text/html", "Cookie", "automata_session="+p.Token)
}

var link = regexp.MustCompile(`href="(/[^"#]*)`)

// pages follows every link of the console, from its front page and the documents.
func (p prober) pages() map[string]answer {
	answers := map[string]answer{
		"route card": p.ask(http.MethodGet, "/.well-known/agent-card.json", ""),
		"route CSV":  p.ask(http.MethodGet, "/v1/account/statement?format=csv", "", "Authorization", authorization(p.Token)),
	}
	for queue := []string{"/", "/workspace/staff/disputes"}; len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		// The reference is made from the protos alone, and is long.
		if _, seen := answers["page "+path]; seen || path == "/reference" || strings.HasPrefix(path, "/static/") {
			continue
		}
		answers["page "+path] = p.page(path)
		for _, match := range link.FindAllStringSubmatch(answers["page "+path].body, -1) {
			queue = append(queue, html.UnescapeString(match[1]))
		}
	}
	return answers
}

var idOrTime = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|"timestamp":"[^"]*"|name="once" value="\w+"`)

// shape is an answer without the ids, times and forms' keys, which differ between any two.
func (a answer) shape() string {
	header := a.header.Clone()
	header.Del("Date")
	return idOrTime.ReplaceAllString(fmt.Sprintln(a.status, header, a.body), "ID")
}
