package faults

import (
	"context"
	"crypto/ecdsa"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/restconn"
)

// board is the real process, reached over REST at whichever port it has now.
type board struct {
	t        *testing.T
	data     string
	flags    []string
	operator *ecdsa.PrivateKey
	http     *http.Client

	process *binarytest.Server
	// conn is nil while there is no process.
	conn atomic.Pointer[connection]
}

type connection struct {
	*restconn.Conn
	simulated bool
}

// startBoard lets flags add to its own, or replace them.
func startBoard(t *testing.T, facilitatorURL string, flags ...string) *board {
	b := &board{
		t: t, data: t.TempDir(), operator: servertest.NewKey(),
		http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * buyers}},
	}
	b.flags = []string{
		"--facilitator-url", facilitatorURL,
		"--facilitator-timeout-ms", fmt.Sprint(boardPatience.Milliseconds()),
		"--pay-to", servertest.Address(servertest.NewKey()), "--operators", servertest.Address(b.operator), "--rate-limit", "0",
	}
	b.flags = append(b.flags, flags...)
	b.start("remote")
	return b
}

func (b *board) start(mode string) {
	b.process = binarytest.Serve(b.t, b.data, append(b.flags, "--facilitator-mode", mode)...)
	conn, err := restconn.New(b.process.URL, b.http)
	must(b.t, err)
	b.conn.Store(&connection{conn, mode == "simulator"})
}

// crash kills the process, and starts another on the same data in a --facilitator-mode.
func (b *board) crash(mode string) {
	b.conn.Store(nil)
	b.process.Kill()
	b.start(mode)
}

var errDown = fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the board is restarting")

func (b *board) Invoke(ctx context.Context, method string, args, reply any, opts ...grpc.CallOption) error {
	conn := b.conn.Load()
	if conn == nil || conn.simulated && bringsPayment(method) && ctx.Value(simulating{}) == nil {
		return errDown
	}
	return conn.Invoke(ctx, method, args, reply, opts...)
}

func (b *board) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	conn := b.conn.Load()
	if conn == nil {
		return nil, errDown
	}
	return conn.NewStream(ctx, desc, method, opts...)
}

// listing reads every page of the open gigs.
func (b *board) listing(ctx context.Context) (gigs []*pb.Gig, err error) {
	for req := (&pb.DiscoverGigsRequest{IncludeRestricted: true}); ; {
		page, err := pb.NewRegistryServiceClient(b).DiscoverGigs(ctx, req)
		if err != nil {
			return nil, err
		}
		gigs = append(gigs, page.GetGigs()...)
		if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
			return gigs, nil
		}
	}
}
