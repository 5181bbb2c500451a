// Package inproc is the gRPC connection between the adapters and the services of
// one process. A unary call runs on its caller's goroutine, and a stream takes
// one more. grpchan's inprocgrpc does the same job with an extra goroutine and a
// deep copy for each, which is too much for thousands of tunnels.
//
// It carries no headers or trailers, and ignores every call option but Direct. A client
// that streams to a single reply can still wait until the header is sent.
package inproc

import (
	"context"
	"net"
	"reflect"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Network is that of the peer of every call.
const Network = "inproc"

// Channel is a grpc.ServiceRegistrar and a grpc.ClientConnInterface.
type Channel struct {
	unary   grpc.UnaryServerInterceptor
	stream  grpc.StreamServerInterceptor
	methods map[string]method

	// open is held for reading by each stream.
	open sync.RWMutex
}

type method struct {
	service any
	unary   grpc.MethodHandler
	stream  grpc.StreamHandler
}

// New makes a channel whose calls all pass the interceptors.
func New(unary grpc.UnaryServerInterceptor, stream grpc.StreamServerInterceptor) *Channel {
	return &Channel{unary: unary, stream: stream, methods: map[string]method{}}
}

// RegisterService must come before any call.
func (c *Channel) RegisterService(desc *grpc.ServiceDesc, service any) {
	for _, m := range desc.Methods {
		c.methods["/"+desc.ServiceName+"/"+m.MethodName] = method{service: service, unary: m.Handler}
	}
	for _, s := range desc.Streams {
		c.methods["/"+desc.ServiceName+"/"+s.StreamName] = method{service: service, stream: s.Handler}
	}
}

// Invoke returns only when the service does, even if ctx ends first.
func (c *Channel) Invoke(ctx context.Context, name string, req, reply any, _ ...grpc.CallOption) error {
	m := c.methods[name]
	if m.unary == nil {
		return status.Errorf(codes.Unimplemented, "%s is not a unary method", name)
	}
	answer, err := m.unary(m.service, incoming(ctx), func(into any) error { return transfer(into, req) }, c.unary)
	if err != nil {
		return err
	}
	return transfer(reply, answer)
}

// self is the peer of every call. A UnixAddr is just a network and a name.
var self = &peer.Peer{Addr: &net.UnixAddr{Net: Network, Name: Network}}

func incoming(ctx context.Context) context.Context {
	md, _ := metadata.FromOutgoingContext(ctx)
	return peer.NewContext(metadata.NewIncomingContext(ctx, md), self)
}

// shared reports whether a message can do without a copy. The sender of a frame or of a file's part
// doesn't touch it again, and no adapter changes a listing.
func shared(message any) bool {
	switch message.(type) {
	case *pb.DiscoverGigsResponse, *pb.JoinRequest, *pb.JoinResponse, *pb.UploadFileRequest, *pb.DownloadFileResponse:
		return true
	}
	return false
}

func transfer(to, from any) error {
	if !shared(from) || reflect.TypeOf(to) != reflect.TypeOf(from) {
		proto.Reset(to.(proto.Message))
		proto.Merge(to.(proto.Message), from.(proto.Message))
		return nil
	}
	// The exported fields are the message's own. Protobuf's reflection is far slower.
	target, source := reflect.ValueOf(to).Elem(), reflect.ValueOf(from).Elem()
	for i := range target.NumField() {
		if field := target.Field(i); field.CanSet() {
			field.Set(source.Field(i))
		}
	}
	return nil
}
