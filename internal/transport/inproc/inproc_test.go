package inproc

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

type joinStream = pb.TunnelService_JoinServer

type service struct {
	pb.UnimplementedTunnelServiceServer
	send func(context.Context, *pb.SendMessageRequest) (*pb.SendMessageResponse, error)
	join func(joinStream) error
	// intercepted lists the methods that passed an interceptor.
	intercepted []string
}

func (s *service) SendMessage(ctx context.Context, req *pb.SendMessageRequest) (*pb.SendMessageResponse, error) {
	return s.send(ctx, req)
}

func (s *service) Join(stream joinStream) error { return s.join(stream) }

func serve(s *service) (*Channel, pb.TunnelServiceClient) {
	c := New(func(ctx context.Context, req any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		s.intercepted = append(s.intercepted, info.FullMethod)
		return next(ctx, req)
	}, func(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		s.intercepted = append(s.intercepted, info.FullMethod)
		return next(srv, stream)
	})
	pb.RegisterTunnelServiceServer(c, s)
	return c, pb.NewTunnelServiceClient(c)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestAUnaryCallPassesTheInterceptorAndSharesNoMessage(t *testing.T) {
	kept := &pb.SendMessageResponse{Status: &pb.TunnelStatus{LifecycleVersion: 1}}
	s := &service{send: func(ctx context.Context, req *pb.SendMessageRequest) (*pb.SendMessageResponse, error) {
		from, _ := peer.FromContext(ctx)
		if got := metadata.ValueFromIncomingContext(ctx, "key"); !slices.Equal(got, []string{"outgoing"}) || from.Addr.Network() != Network || req.GetId() != "gig" {
			t.Errorf("the service got %v from %v with %v", req, from, got)
		}
		req.Id = "changed"
		return kept, nil
	}}
	_, client := serve(s)
	// The caller may itself be serving a call, whose metadata must not pass on.
	ctx := metadata.NewIncomingContext(t.Context(), metadata.Pairs("key", "incoming"))
	req := &pb.SendMessageRequest{Id: "gig"}
	reply := must(client.SendMessage(metadata.AppendToOutgoingContext(ctx, "key", "outgoing"), req))
	reply.Status.LifecycleVersion++
	if req.GetId() != "gig" || kept.GetStatus().GetLifecycleVersion() != 1 || reply.GetStatus().GetLifecycleVersion() != 2 {
		t.Errorf("the request is %v, the service's reply %v and the caller's %v", req, kept, reply)
	}
	if !slices.Equal(s.intercepted, []string{pb.TunnelService_SendMessage_FullMethodName}) {
		t.Errorf("intercepted: %v", s.intercepted)
	}
}

func TestWhatIsNotServedIsUnimplemented(t *testing.T) {
	c, client := serve(&service{})
	_, refused := client.Reconnect(t.Context(), &pb.ReconnectRequest{})
	_, asStream := c.NewStream(t.Context(), &grpc.StreamDesc{}, pb.TunnelService_SendMessage_FullMethodName)
	for i, err := range []error{refused, asStream, c.Invoke(t.Context(), pb.TunnelService_Join_FullMethodName, nil, nil)} {
		if status.Code(err) != codes.Unimplemented {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestAReusedMessageKeepsNothingOfItsLastContent(t *testing.T) {
	for into, from := range map[proto.Message]proto.Message{
		&pb.Gig{Title: "old"}:                     &pb.Gig{GigId: "new"},
		&pb.JoinResponse{Frames: []*pb.Frame{{}}}: &pb.JoinResponse{Ack: &pb.Ack{Seq: 1}},
	} {
		if err := transfer(into, from); err != nil || !proto.Equal(into, from) {
			t.Errorf("%v arrived as %v: %v", from, into, err)
		}
	}
}

func TestAStreamKeepsOrderAndEndsWithItsHandlersResult(t *testing.T) {
	for _, result := range []error{nil, status.Error(codes.Aborted, "no")} {
		synctest.Test(t, func(t *testing.T) {
			s := &service{join: func(stream joinStream) error {
				for {
					req, err := stream.Recv()
					if errors.Is(err, io.EOF) {
						return result
					}
					if err = errors.Join(err, stream.Send(&pb.JoinResponse{Frames: []*pb.Frame{req.GetFrame()}})); err != nil {
						return err
					}
				}
			}}
			_, client := serve(s)
			stream, sent := must(client.Join(t.Context())), make(chan int64, 10)
			go func() {
				for n := range int64(10) {
					_ = stream.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Frame{Frame: &pb.Frame{Seq: n}}})
					sent <- n
				}
				_, _ = stream.CloseSend(), stream.CloseSend()
			}()
			// Each direction holds one message, and the handler a third.
			if synctest.Wait(); len(sent) != 3 {
				t.Errorf("%d messages were taken while nobody read", len(sent))
			}
			for n := range int64(10) {
				if got := must(stream.Recv()).GetFrames()[0].GetSeq(); got != n {
					t.Errorf("message %d came as number %d", got, n)
				}
			}
			if _, err := stream.Recv(); result == nil && !errors.Is(err, io.EOF) || result != nil && !errors.Is(err, result) || len(s.intercepted) != 1 {
				t.Errorf("the stream ended with %v, want %v; intercepted: %v", err, result, s.intercepted)
			}
		})
	}
}

func TestSendingToAHandlerThatHasReturnedGivesEOF(t *testing.T) {
	_, client := serve(&service{join: func(joinStream) error { return nil }})
	stream := must(client.Join(t.Context()))
	_ = stream.Send(&pb.JoinRequest{}) // there may be room for one
	if err := stream.Send(&pb.JoinRequest{}); !errors.Is(err, io.EOF) {
		t.Error(err)
	}
}

func TestAServerStreamThatIsRefusedBeforeItsRequestGivesTheRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := serve(&service{join: func(joinStream) error { return status.Error(codes.Unauthenticated, "no grant") }})
		stream := must(c.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true}, pb.TunnelService_Join_FullMethodName))
		synctest.Wait()
		// The first may find room to wait in.
		sent := errors.Join(stream.SendMsg(new(pb.JoinRequest)), stream.SendMsg(new(pb.JoinRequest)))
		if err := stream.RecvMsg(new(pb.JoinResponse)); sent != nil || status.Code(err) != codes.Unauthenticated {
			t.Errorf("sending gave %v, and receiving %v", sent, err)
		}
	})
}

func TestCloseRefusesNewStreamsAndWaitsForTheRest(t *testing.T) {
	var receiving, sending error
	c, client := serve(&service{join: func(stream joinStream) error {
		_, receiving = stream.Recv()
		for sending == nil {
			sending = stream.Send(&pb.JoinResponse{})
		}
		return sending
	}})
	ctx, cancel := context.WithCancel(t.Context())
	must(client.Join(ctx))
	go cancel()
	c.Close(t.Context())
	if status.Code(receiving) != codes.Canceled || status.Code(sending) != codes.Canceled {
		t.Errorf("when Close returned, the handler had got %v and %v", receiving, sending)
	}
	if _, err := client.Join(t.Context()); status.Code(err) != codes.Unavailable {
		t.Errorf("a new stream got %v", err)
	}
}

func TestAStuckHandlerHoldsUpNeitherItsClientNorClose(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	c, client := serve(&service{join: func(joinStream) error {
		<-release
		return nil
	}})
	ctx, cancel := context.WithCancel(t.Context())
	stream := must(client.Join(ctx))
	cancel()
	if _, err := stream.Recv(); status.Code(err) != codes.Canceled {
		t.Error(err)
	}
	c.Close(ctx)
}
