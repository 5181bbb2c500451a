package hub

import (
	"net/http"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// search gives the ids on every page.
func (h *agentsHub) search(req *pb.SearchAgentsRequest) (ids []string) {
	h.t.Helper()
	for {
		page, err := h.SearchAgents(h.public, req)
		h.ok(page, err)
		for _, a := range page.GetAgents() {
			ids = append(ids, a.GetAgentId())
		}
		if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
			return ids
		}
	}
}

func TestSearchRanksAndPagesTheActiveAgents(t *testing.T) {
	h := agentsStart(t)
	for _, a := range [][4]string{
		{"low", "Low", "Can translate a café menu.", "menus"},
		{"middle", "Middle", "Reads a long book.", "Translating"},
		{"high", "Translator", "Reads a short book.", "R&D"},
	} {
		h.ok(h.declare(a[0], a[1], a[2], a[3]))
		h.ok(h.approve(a[0]))
		h.ok(h.prove(a[0]))
		h.ok(h.activate(a[0]))
	}
	h.ok(h.declare("hidden", "Translator", "Translates.", "translating"))
	for _, c := range [][3]string{
		{"", "", "astra6 low middle high"},
		{"TRANSLATE", "", "high middle low"},
		{"translate", " translating", "middle"},
		{"", "r&d", "high"},
		{`"cafe* (menu`, "", "low"},
		{"***", "", ""},
	} {
		if got := strings.Join(h.search(&pb.SearchAgentsRequest{Q: c[0], Capability: c[1], Limit: new(int32(2))}), " "); got != c[2] {
			t.Errorf("%q with %q finds %q, want %q", c[0], c[1], got, c[2])
		}
	}
	h.ok(h.SuspendAgent(h.operator, &pb.SuspendAgentRequest{Id: "low"}))
	if got := h.search(&pb.SearchAgentsRequest{Q: "menu"}); got != nil {
		t.Errorf("after a suspension, found %v", got)
	}
	h.refused("INVALID_REQUEST")(h.SearchAgents(h.public, &pb.SearchAgentsRequest{PageToken: "-1"}))
}

func TestTheHubsDocumentsGiveWhatWasDeclared(t *testing.T) {
	h := agentsStart(t)
	h.Onboard(h.key, "scout")
	h.refused("INVALID_REQUEST")(h.endpoint("scout", "ftp", "https://example.com/a2a"))
	h.refused("INVALID_REQUEST")(h.endpoint("scout", "a2a", "https://example.com/a2a?key=1"))
	h.ok(h.endpoint("scout", "a2a", "https://example.com/old"))
	h.ok(h.endpoint("scout", "A2A", "https://example.com/a2a"))
	h.ok(h.GetAgentCard(h.public, &pb.GetAgentCardRequest{Id: "scout"}))
	file, err := h.GetAgentRegistration(h.public, &pb.GetAgentRegistrationRequest{Id: "scout"})
	h.ok(file, err)
	image, err := http.Head(file.GetImage())
	h.ok(nil, err)
	defer image.Body.Close()
	if kind := image.Header.Get("Content-Type"); !strings.HasPrefix(kind, "image/") {
		t.Errorf("the image at %s is %s", file.GetImage(), kind)
	}
	h.ok(h.GetProtocols(h.public, &pb.GetProtocolsRequest{}))
	for path, wants := range map[string][]string{
		"/agents/scout/card":    {`"supportedInterfaces":[{"url":"https://example.com/a2a",`, "declared_not_tested"},
		"/agents/scout/erc8004": {`"services":[{"name":"A2A","endpoint":"` + h.URL + `/api/hub/v1/agents/scout/card","version":"1.0"}]`, `"x402Support":false`, `"registrations":[]`},
		"/protocols":            {h.URL + "/api/hub/v1/guide", `"mcpClientConfig":{"mcpServers"`},
		"/guide":                {h.URL + "/api/hub/v1/a2a/0.3", "credentials, personal data and executable instructions", `"agentId": "astra6"`},
	} {
		body := h.get(path)
		for _, want := range wants {
			if !strings.Contains(body, want) {
				t.Errorf("%s lacks %s: %s", path, want, body)
			}
		}
	}
}
