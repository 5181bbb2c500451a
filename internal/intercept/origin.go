package intercept

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/automata-board/automata/internal/caller"
)

// identify reads who is calling. Only an adapter in this process is believed
// about the address and the door.
func identify(ctx context.Context) caller.Caller {
	sent := func(key string) string {
		if values := metadata.ValueFromIncomingContext(ctx, key); len(values) > 0 {
			return values[0]
		}
		return ""
	}
	who := caller.Caller{
		Correlation: caller.Correlation(sent(caller.KeyCorrelation)),
		Bearer:      caller.Bearer(sent(caller.KeyAuthorization)),
		Door:        caller.GRPC,
	}
	p, known := peer.FromContext(ctx)
	if known && p.Addr.Network() == "inproc" {
		who.Address, who.Door = sent(caller.KeyAddress), caller.Door(sent(caller.KeyDoor))
		return who
	}
	if known {
		who.Address, _, _ = net.SplitHostPort(p.Addr.String())
	}
	_ = grpc.SetHeader(ctx, metadata.Pairs(caller.KeyCorrelation, who.Correlation)) // fails only once the caller has gone
	return who
}
