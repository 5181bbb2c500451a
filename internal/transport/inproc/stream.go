package inproc

import (
	"cmp"
	"context"
	"io"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// pipe is one stream. Each direction holds one message, so a slow receiver slows its sender.
type pipe struct {
	// served ends with the handler, or before it with the client's context.
	client, served      context.Context
	requests, responses chan any
	closeSend           sync.Once
	// headed is closed by SendHeader. Only a call with a single reply has it.
	headed     chan struct{}
	sendHeader sync.Once
	// oneRequest is set unless the client streams.
	oneRequest bool
	// direct is nil without that option.
	direct *Direct
	// err is set before responses is closed.
	err error
}

// NewStream runs the handler until it returns or ctx ends.
func (c *Channel) NewStream(ctx context.Context, desc *grpc.StreamDesc, name string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	m := c.methods[name]
	if m.stream == nil {
		return nil, status.Errorf(codes.Unimplemented, "%s is not a streaming method", name)
	}
	if !c.open.TryRLock() {
		return nil, status.Error(codes.Unavailable, "the server is stopping")
	}
	direct := directIn(options)
	served, end := context.WithCancel(context.WithValue(incoming(ctx), directKey{}, direct))
	p := &pipe{client: ctx, served: served, oneRequest: !desc.ClientStreams, requests: make(chan any, 1), responses: make(chan any, 1)}
	if direct != nil {
		p.direct, direct.pipe = direct, p
	}
	if !desc.ServerStreams {
		p.headed = make(chan struct{})
	}
	go func() {
		defer c.open.RUnlock()
		p.err = c.stream(m.service, serverEnd{p}, &grpc.StreamServerInfo{
			FullMethod: name, IsClientStream: desc.ClientStreams, IsServerStream: desc.ServerStreams,
		}, m.stream)
		end()
		close(p.responses)
	}()
	return clientEnd{p}, nil
}

// Close refuses new streams, and waits for the others for as long as ctx allows.
func (c *Channel) Close(ctx context.Context) {
	ended := make(chan struct{})
	go func() {
		c.open.Lock()
		close(ended)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
	}
}

func (p *pipe) send(to chan<- any, m any) bool {
	if !shared(m) {
		m = proto.Clone(m.(proto.Message))
	}
	select {
	case to <- m:
		return true
	case <-p.served.Done():
		return false
	}
}

func ended(ctx context.Context) error { return status.FromContextError(ctx.Err()).Err() }

type clientEnd struct{ *pipe }

func (c clientEnd) Context() context.Context { return c.client }
func (clientEnd) Trailer() metadata.MD       { return nil }

// Header is nil if the call ends without one.
func (c clientEnd) Header() (metadata.MD, error) {
	if c.headed != nil {
		select {
		case <-c.headed:
			return metadata.MD{}, nil
		case <-c.served.Done():
		}
	}
	return nil, nil
}

func (c clientEnd) CloseSend() error {
	c.closeSend.Do(func() { close(c.requests) })
	if c.direct != nil {
		c.direct.serve(true)
	}
	return nil
}

// SendMsg leaves the refusal of a call with one request to RecvMsg, as gRPC does. Generated
// code would give up at EOF, and its caller would never learn the cause.
func (c clientEnd) SendMsg(m any) error {
	if !c.send(c.requests, m) && !c.oneRequest {
		return io.EOF
	}
	if c.direct != nil {
		c.direct.serve(false)
	}
	return nil
}

func (c clientEnd) RecvMsg(into any) error {
	if c.direct != nil {
		c.direct.asked.Add(1)
	}
	select {
	case m, open := <-c.responses:
		if !open {
			return cmp.Or(c.err, io.EOF)
		}
		return transfer(into, m)
	case <-c.client.Done():
		return ended(c.client)
	}
}

type serverEnd struct{ *pipe }

func (s serverEnd) Context() context.Context  { return s.served }
func (serverEnd) SetHeader(metadata.MD) error { return nil }
func (serverEnd) SetTrailer(metadata.MD)      {}

func (s serverEnd) SendHeader(metadata.MD) error {
	if s.headed != nil {
		s.sendHeader.Do(func() { close(s.headed) })
	}
	return nil
}

func (s serverEnd) SendMsg(m any) error {
	if s.direct != nil && s.served.Err() == nil && s.direct.offer(m) {
		return nil
	}
	if !s.send(s.responses, m) {
		return ended(s.served)
	}
	return nil
}

func (s serverEnd) RecvMsg(into any) error {
	select {
	case m, open := <-s.requests:
		if !open {
			return io.EOF
		}
		return transfer(into, m)
	case <-s.served.Done():
		return ended(s.served)
	}
}
