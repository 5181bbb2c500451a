package intercept

import (
	"context"
	"net/http"

	"github.com/automata-board/automata/internal/transport/inproc"

	"github.com/automata-board/automata/internal/transport/limit"

	"github.com/automata-board/automata/internal/telemetry/tracing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/automata-board/automata/internal/transport/caller"
)

func sent(ctx context.Context, key string) string {
	if values := metadata.ValueFromIncomingContext(ctx, key); len(values) > 0 {
		return values[0]
	}
	return ""
}

// identify reads who is calling, and whether another node has passed the call on.
// Only that node, or an adapter in this process, is believed about the address and the protocol.
func (g *Gate) identify(ctx context.Context) (who caller.Caller, passedOn bool) {
	who = caller.Caller{
		Correlation: caller.Correlation(sent(ctx, caller.KeyCorrelation)),
		Bearer:      caller.Bearer(sent(ctx, caller.KeyAuthorization)),
		Protocol:    caller.GRPC,
		Trace:       tracing.Parent(ctx),
	}
	if p, known := peer.FromContext(ctx); known && (p.Addr.Network() == inproc.Network || p.Addr.Network() == caller.NodeNetwork) {
		who.Address, who.Protocol = sent(ctx, caller.KeyAddress), caller.Protocol(sent(ctx, caller.KeyProtocol))
		return who, p.Addr.Network() == caller.NodeNetwork
	}
	who.Address = g.remote(ctx)
	_ = grpc.SetHeader(ctx, metadata.Pairs(caller.KeyCorrelation, who.Correlation)) // fails only once the caller has gone
	return who, false
}

// remote names the client of a call on the gRPC port.
func (g *Gate) remote(ctx context.Context) string {
	p, _ := peer.FromContext(ctx)
	forwarded := http.Header{"X-Forwarded-For": metadata.ValueFromIncomingContext(ctx, "x-forwarded-for")}
	return limit.Client(g.config.ClientIP.ClientIP(forwarded, p.Addr.String()))
}
