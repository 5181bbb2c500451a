package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/google/uuid"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	howToPay  = `Unpaid, the call gives an x402 challenge; repeat it with the payment in _meta["` + metaPayment + `"].`
	keepGrant = "Keep tunnel_grant.token from the result: it is secret and shown once, and later calls take it as grant."
)

// tool serves an entry of the catalogue over HTTP.
type tool struct{ mcptool.Tool }

// declarations holds each tool's by its name, since schemas are slow to derive.
var declarations sync.Map

func (t tool) declare() mcp.Tool {
	paid, reply := t.PaymentField() != nil, t.NewReply()
	if paid {
		t.Advice += " " + howToPay
	}
	if _, grants := reply.(interface{ GetTunnelGrant() *pb.TunnelGrant }); grants {
		t.Advice += " " + keepGrant
	}
	declared := t.Declare()
	// The TypeScript SDK would check a payment challenge against the output schema, and throw.
	if !paid && t.JSON == nil {
		declared.RawOutputSchema = mcptool.OutputSchema(t.shown(reply))
	}
	return declared
}

func (t tool) listing(set mcptool.Set) mcp.Tool {
	if set != "" {
		return t.DeclareBriefly()
	}
	declared, known := declarations.Load(t.Name)
	if !known {
		declared, _ = declarations.LoadOrStore(t.Name, t.declare())
	}
	return declared.(mcp.Tool)
}

func (t tool) handler(services grpc.ClientConnInterface) server.ToolHandlerFunc {
	parse := t.Parser()
	return func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var a *answer
		parsed, err := parse(call.Params.RawArguments)
		if err == nil {
			a, err = t.invoke(ctx, services, call, parsed)
		}
		if err != nil {
			return t.refusal(fault.From(err)), nil
		}
		return a.result(ctx, parsed.Ignored), nil
	}
}

func (t tool) invoke(ctx context.Context, services grpc.ClientConnInterface, call mcp.CallToolRequest, parsed mcptool.Call) (*answer, error) {
	given, window, in, out := parsed.Arguments, &parsed.Window, t.NewRequest(), t.NewReply()
	unlessFailed := func(err error) (*answer, error) {
		if err != nil {
			return nil, err
		}
		return t.answer(t.shown(out), *window), nil
	}
	if len(given) == 0 && wire.Methods()[t.RPC].Rule.GetPricedWhenEmpty() {
		return unlessFailed(services.Invoke(ctx, t.RPC, in, out))
	}
	if t.Grant != nil && caller.From(ctx).Can(pb.Scope_SCOPE_GIG_MANAGE) {
		t.Grant = &mcptool.Grant{Role: t.Grant.Role, Optional: true} // the token stands in for it
	}
	grant, err := t.Read(given, in)
	if err != nil {
		return nil, err
	}
	if err := t.readPayment(call.Params.Meta, in); err != nil {
		return nil, err
	}
	if grant != "" {
		ctx = caller.WithBearer(ctx, grant)
	}
	switch request := in.(type) {
	case *pb.ActOnGigRequest:
		err = t.completeAction(ctx, services, request)
	case *pb.BuyOfferingRequest:
		err = completePurchase(ctx, services, given, request)
	}
	if err != nil {
		return nil, err
	}
	if t.Arguments["message_id"].Optional {
		mcptool.Supply(in, "message_id", uuid.NewString())
	}
	if t.Stream != nil {
		return unlessFailed(t.Stream(ctx, services, in, out))
	}
	// Progress makes this one reply an event stream, so the client must accept one.
	accept := strings.ToLower(strings.Join(call.Header.Values("Accept"), ","))
	streams := accept == "" || strings.Contains(accept, "text/event-stream") || strings.Contains(accept, "*/*")
	if wait := mcptool.LimitWait(in); wait > 0 && streams {
		defer mcptool.StartProgress(ctx, call.Params.Meta, wait).Stop()
	}
	if err := window.Call(ctx, services, t.RPC, in, out); err != nil {
		return nil, err
	}
	fit := func() (*answer, error) { return unlessFailed(window.Shorten(ctx, services, t.RPC, in, out)) }
	if !window.FromStart() {
		return fit()
	}
	// The service gives the same frozen listing only while the board is unchanged, so a shorter page of it is unchanged too.
	return wire.Derive(out, answerKey{t.Name, *window}, fit)
}

// completePurchase lets the offering's schema decide whether an input such as "12345" is text or a number.
func completePurchase(ctx context.Context, services grpc.ClientConnInterface, given map[string]json.RawMessage, r *pb.BuyOfferingRequest) error {
	if !mcptool.AmbiguousInput(given) {
		return nil
	}
	found, err := pb.NewRegistryServiceClient(services).GetOffering(ctx, &pb.GetOfferingRequest{Id: r.GetId()})
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_NOT_FOUND) {
		return nil // the call may repeat a purchase that was made before the offering went
	}
	mcptool.ResolveInput(r, found.GetOffering())
	return err
}

// completeAction fills in the message id and the sender, which the tools for actions don't ask for.
func (t tool) completeAction(ctx context.Context, services grpc.ClientConnInterface, r *pb.ActOnGigRequest) error {
	// The id is a digest of the grant and the content, so only an exact repeat counts as a duplicate.
	r.MessageId = cmp.Or(r.GetMessageId(), string(secret.Sum(caller.From(ctx).Bearer, string(wire.Marshal(r.GetPayload())))))
	if r.GetSender() != "" {
		return nil
	}
	found, err := pb.NewRegistryServiceClient(services).GetGig(ctx, &pb.GetGigRequest{Id: r.GetId()})
	if r.Sender = found.GetGig().GetBuyerPubkey(); t.Grant.Role == pb.Role_ROLE_WORKER {
		// Without a worker the buyer's name stays, so that the refusal is about the grant.
		r.Sender = cmp.Or(found.GetGig().GetWorkerPubkey(), r.GetSender())
	}
	return err
}

func (t tool) shown(reply proto.Message) proto.Message {
	if t.Result == nil {
		return reply
	}
	return t.Result(reply)
}
