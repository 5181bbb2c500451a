package server

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/automata-board/automata/internal/transport/limit"
)

// stopPatience is how long a client may read nothing while the server stops.
const stopPatience = time.Second

// stopGRPC lets calls finish for as long as ctx allows. GracefulStop alone would also
// wait for replies that nobody reads, and for health watches, which never end.
func (s *Server) stopGRPC(ctx context.Context, server *grpc.Server) {
	ctx, stopped := context.WithCancel(ctx)
	defer stopped()
	go func() {
		s.stop.Idle(ctx)
		server.Stop()
	}()
	server.GracefulStop()
}

// countWork gives the interceptors that tell a stop which gRPC calls are at work.
func countWork(stop *limit.Stop) []grpc.ServerOption {
	unary := func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		stop.Work(1)
		defer stop.Work(-1)
		return handler(ctx, req)
	}
	stream := func(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		// The streams of health and reflection have nothing to finish.
		if strings.HasPrefix(info.FullMethod, "/grpc.") {
			return handler(srv, stream)
		}
		stop.Work(1)
		defer stop.Work(-1)
		return handler(srv, workingStream{stream, stop})
	}
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(unary), grpc.ChainStreamInterceptor(stream)}
}

// workingStream is not at work while it waits for its client to read.
type workingStream struct {
	grpc.ServerStream
	stop *limit.Stop
}

func (s workingStream) SendMsg(m any) error {
	s.stop.Work(-1)
	defer s.stop.Work(1)
	return s.ServerStream.SendMsg(m)
}
