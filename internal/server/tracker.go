package server

import (
	"context"
	"sync"

	"google.golang.org/grpc"
)

// tracker counts the work that http.Server.Shutdown doesn't wait for: calls in
// process that run on after their client has left.
type tracker struct {
	mu      sync.Mutex
	running int
	// idle, once set, is closed when nothing runs.
	idle chan struct{}
}

func (t *tracker) begin() (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.running--; t.running == 0 && t.idle != nil {
			close(t.idle)
			t.idle = nil
		}
	}
}

func (t *tracker) wait(ctx context.Context) {
	end, idle := t.begin(), make(chan struct{})
	t.mu.Lock()
	t.idle = idle
	t.mu.Unlock()
	end()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}

func (t *tracker) unary(next grpc.UnaryServerInterceptor) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		defer t.begin()()
		return next(ctx, req, info, handler)
	}
}

func (t *tracker) stream(next grpc.StreamServerInterceptor) grpc.StreamServerInterceptor {
	return func(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		defer t.begin()()
		return next(srv, stream, info, handler)
	}
}
