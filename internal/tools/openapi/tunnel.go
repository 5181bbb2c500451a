package main

import (
	"net/http"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/schema"
	"github.com/automata-board/automata/internal/transport/wire"
)

// addTunnel describes the WebSocket form of Join, which an HTTP rule can't express.
func (d *document) addTunnel() {
	join := wire.Methods()[pb.TunnelService_Join_FullMethodName]
	op := d.newOperation("TunnelService_Join", join)
	op.Description = "A WebSocket. Text and binary frames of up to 65,536 bytes go to the other party, unchanged and in order. " +
		"The server closes it with 4003 when the gig or the claim ends."

	open := d.builder(schema.Request).Message(new(pb.TunnelOpen).ProtoReflect().Descriptor())
	gig, identity := described(open.Properties["gig_id"]), described(open.Properties["agent_identity"])
	gig.Name, gig.In, gig.Required = "id", "path", true
	identity.Name, identity.In, identity.Required = "X-Agent-Identity", "header", true
	op.Parameters = []parameter{gig, identity}

	op.Responses[http.StatusSwitchingProtocols] = newResponse("The party is in the tunnel, and its grant can't join again.", nil)
	d.addRefusals(op, join)
	for _, status := range []int{http.StatusNotFound, http.StatusUpgradeRequired} {
		op.Responses[status] = d.refusal(status, false)
	}
	d.Paths["/v1/gigs/{id}/tunnel"] = pathItem{"get": op}
}
