package reasons

import (
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

// seen is what a client learns from a refusal. What its protocol lacks stays zero.
type seen struct {
	// Code is that of gRPC or JSON-RPC.
	Code, Status    int
	Reason, Message string
}

func TestEveryReasonKeepsItsFormInEveryProtocol(t *testing.T) {
	values := pb.ErrorReason(0).Descriptor().Values()
	if len(forms) != values.Len()-1 {
		t.Errorf("forms has %d rows for %d reasons", len(forms), values.Len()-1)
	}
	for i := 1; i < values.Len(); i++ {
		name := strings.TrimPrefix(string(values.Get(i).Name()), "ERROR_REASON_")
		t.Run(name, func(t *testing.T) {
			want, ok := forms[name]
			if !ok {
				t.Fatal("the reason has no row in forms")
			}
			// Each protocol must escape some of this, and hand it back unchanged.
			message := name + ": \"naïve\" <b> & 100%\n\\ 終"
			b := serve(t, &fault.Error{Reason: pb.ErrorReason(values.Get(i).Number()), Message: message})

			for _, protocol := range []struct {
				name         string
				call         func(*testing.T) seen
				code, status int
			}{
				{"gRPC", b.grpc, int(want.code), 0},
				{"REST read", b.rest("GET", "/v1/gigs/"+someID, ""), 0, want.status},
				{"REST write", b.rest("POST", "/v1/gigs/create", "{}"), 0, want.status},
				{"REST events", b.rest("GET", "/v1/events", ""), 0, want.status},
				{"MCP board", b.mcp("/mcp", "get_gig_status", `{"gig_id":"`+someID+`"}`), 0, want.status},
				{"MCP hub", b.mcp("/hub/mcp", "get_hub_stats", `{}`), 0, want.status},
				{"A2A market", b.a2a("/a2a", "1.0", "SendMessage", brief), want.a2a.jsonRPC, want.status},
				{"A2A market stream", b.a2a("/a2a", "1.0", "SendStreamingMessage", brief), want.a2a.jsonRPC, want.status},
				{"A2A market gRPC", b.a2aGRPC, int(want.a2a.grpc), want.status},
				{"A2A hub", b.a2a("/hub/a2a", "1.0", "GetTask", task), want.a2a.jsonRPC, want.status},
				{"A2A hub 0.3", b.a2a("/hub/a2a/0.3", "0.3", "tasks/get", task), want.a2a.jsonRPC, want.status},
			} {
				t.Run(protocol.name, func(t *testing.T) {
					if got, want := protocol.call(t), (seen{protocol.code, protocol.status, name, message}); got != want {
						t.Errorf("got %#v, want %#v", got, want)
					}
				})
			}
		})
	}
}

const (
	someID = "0f8fad5b-d9cb-469f-a165-70867728950e"
	task   = `{"id":"` + someID + `"}`
	brief  = `{"message":{"messageId":"1","role":"ROLE_USER","parts":[{"text":"Count to three."}]}}`
)
