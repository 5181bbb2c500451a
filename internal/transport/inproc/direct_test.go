package inproc

import (
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// counted is an interceptor's stream.
type counted struct {
	grpc.ServerStream
	received, sent int
}

func (c *counted) RecvMsg(m any) error {
	c.received++
	return c.ServerStream.RecvMsg(m)
}

func (c *counted) SendMsg(m any) error {
	c.sent++
	return c.ServerStream.SendMsg(m)
}

// joinDirect gives both ends of a stream whose handler does nothing until the test ends.
func joinDirect(t *testing.T, d *Direct) (pb.TunnelService_JoinClient, joinStream, *counted) {
	intercepted, opened := new(counted), make(chan joinStream)
	c := New(nil, func(srv any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		intercepted.ServerStream = stream
		return next(srv, intercepted)
	})
	pb.RegisterTunnelServiceServer(c, &service{join: func(stream joinStream) error {
		opened <- stream
		<-stream.Context().Done()
		return nil
	}})
	return must(pb.NewTunnelServiceClient(c).Join(t.Context(), d)), <-opened, intercepted
}

// record listens, and notes each request's number, the end and each flush.
func record(server joinStream, events *[]any) {
	DirectFrom(server.Context()).Listen(func() bool {
		req, err := server.Recv()
		if err != nil {
			*events = append(*events, err)
			return false
		}
		*events = append(*events, int(req.GetFrame().GetSeq()))
		return true
	}, func() { *events = append(*events, "flush") })
}

func numbered(seq int64) *pb.JoinRequest {
	return &pb.JoinRequest{Kind: &pb.JoinRequest_Frame{Frame: &pb.Frame{Seq: seq}}}
}

func TestADirectClientRunsTheHandlersRecvThroughTheInterceptor(t *testing.T) {
	d, events := new(Direct), []any{}
	client, server, intercepted := joinDirect(t, d)
	record(server, &events)
	err := errors.Join(client.Send(numbered(1)), client.Send(numbered(2)))
	d.Flush()
	err = errors.Join(err, client.CloseSend(), client.CloseSend())
	if err != nil || !slices.Equal(events, []any{1, 2, "flush", io.EOF}) || intercepted.received != 3 {
		t.Errorf("the handler saw %v, and the interceptor %d calls: %v", events, intercepted.received, err)
	}
}

func TestWhatIsSentBeforeTheHandlerListensIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, events := new(Direct), []any{}
		client, server, _ := joinDirect(t, d)
		err := errors.Join(client.Send(numbered(1)), client.CloseSend())
		d.Flush()
		record(server, &events)
		if synctest.Wait(); err != nil || !slices.Equal(events, []any{1, io.EOF, "flush"}) {
			t.Errorf("the handler saw %v: %v", events, err)
		}
	})
}

func TestAResponseIsOfferedOnlyWhenItCanOvertakeNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const declined = 5
		var taken, received []int64
		d := &Direct{Take: func(m any) bool {
			taken = append(taken, m.(*pb.JoinResponse).GetAck().GetSeq())
			return taken[len(taken)-1] != declined
		}}
		client, server, intercepted := joinDirect(t, d)
		for i, step := range []struct {
			// reads is how many calls of Recv begin before the response is sent.
			reads int
			ready bool
		}{
			{1, true},  // the first is never offered
			{0, false}, // the client is busy with the first
			{1, false}, // and then with the second
			{2, true},  // it waits, and takes the fourth
			{0, true},  // it declines the fifth, and gets it from Recv
			{1, true},
		} {
			for range step.reads {
				go func() {
					if response, err := client.Recv(); err == nil {
						received = append(received, response.GetAck().GetSeq())
					}
				}()
				synctest.Wait()
			}
			err := server.Send(&pb.JoinResponse{Ack: &pb.Ack{Seq: int64(i + 1)}})
			if synctest.Wait(); err != nil || d.Ready() != step.ready {
				t.Errorf("after response %d, Ready is %t: %v", i+1, d.Ready(), err)
			}
		}
		if !slices.Equal(taken, []int64{4, declined, 6}) || !slices.Equal(received, []int64{1, 2, 3, declined}) || intercepted.sent != 6 {
			t.Errorf("offered %v, received %v, intercepted %d", taken, received, intercepted.sent)
		}
	})
}

func TestACallFromADirectHandlerIsNotItselfDirect(t *testing.T) {
	_, outer, _ := joinDirect(t, new(Direct))
	_, client := serve(&service{join: func(inner joinStream) error {
		if DirectFrom(inner.Context()) != nil {
			t.Error("the inner call has the option of the outer one")
		}
		return nil
	}})
	if _, err := must(client.Join(outer.Context())).Recv(); !errors.Is(err, io.EOF) {
		t.Error(err)
	}
}
