package a2a

import (
	"encoding/json"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/automata-board/automata/internal/transport/wire"
)

// isV03 reports whether a request's method is one of A2A 0.3. None has the same name in 1.0.
func isV03(body []byte) bool {
	var req struct{ Method string }
	_ = json.Unmarshal(body, &req) // anything else is refused as 1.0
	return v03.methods[req.Method] != nil
}

func (m marketAgent) serveV03(w http.ResponseWriter, r *http.Request, body []byte) {
	if err := checkMessageV03(body); err != nil {
		writeReply(w, v03, wire.RequestID(body), nil, err)
		return
	}
	m.version, m.sentData = &v03, string(dataAsSent(body))
	// The library leaves its errors without a type.
	w.Header().Set("Content-Type", "application/json")
	a2av0.NewJSONRPCHandler(m, keepAlive).ServeHTTP(w, withBody(r, body))
}

// checkMessageV03 refuses what the library mishandles: it may panic on a missing
// message, and takes a file's bytes literally if they aren't base64.
func checkMessageV03(body []byte) error {
	var req struct {
		Method string
		Params struct {
			Message *struct {
				Parts []struct{ File struct{ Bytes []byte } }
			}
		}
	}
	switch err := json.Unmarshal(body, &req); {
	case req.Method != "message/send" && req.Method != "message/stream":
		return nil
	case err != nil || req.Params.Message == nil:
		return refuse(a2a.ErrInvalidParams, "a message is required, with a list of parts and any file's bytes in base64")
	}
	return nil
}

// dualCard is a card that clients of both versions can read. The library's form of one
// spells a security scheme in a way that its own 1.0 client refuses.
type dualCard struct {
	*a2a.AgentCard
	URL                string                                `json:"url"`
	ProtocolVersion    string                                `json:"protocolVersion"`
	PreferredTransport a2a.TransportProtocol                 `json:"preferredTransport"`
	SecuritySchemes    map[a2a.SecuritySchemeName]dualScheme `json:"securitySchemes"`
}

type dualScheme struct {
	Type   string             `json:"type"`
	Scheme string             `json:"scheme"`
	HTTP   a2a.SecurityScheme `json:"httpAuthSecurityScheme"`
}

// withV03Fields gives a dualCard if the agent speaks 0.3, and otherwise the card itself.
func withV03Fields(card *a2a.AgentCard) any {
	for _, i := range card.SupportedInterfaces {
		if i.ProtocolVersion == v03.name {
			return dualCard{
				AgentCard: card, URL: i.URL, ProtocolVersion: "0.3.0", PreferredTransport: i.ProtocolBinding,
				SecuritySchemes: map[a2a.SecuritySchemeName]dualScheme{"bearer": {Type: "http", Scheme: "bearer", HTTP: card.SecuritySchemes["bearer"]}},
			}
		}
	}
	return card
}
