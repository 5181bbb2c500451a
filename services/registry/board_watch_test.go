package registry

import (
	"context"
	"sync"
	"testing"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
)

// countedStream marks each message as done.
type countedStream struct {
	grpc.ServerStream
	ctx      context.Context
	expected *sync.WaitGroup
}

func (s countedStream) Context() context.Context { return s.ctx }

func (s countedStream) Send(*pb.WatchEventsResponse) error {
	s.expected.Done()
	return nil
}

func TestStreamsShareTheReadsOfAnEvent(t *testing.T) {
	const streams = 200
	news := bus.New()
	data, err := store.Open(t.Context(), store.Options{
		Folder: t.TempDir(), Now: time.Now, GigSaved: func(_ context.Context, n gig.Notice, _ []gig.Change) { news.Gigs.Publish(n.ID, n) },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer data.Close()
	// Each read of a traced call has a span.
	reads := tracetest.NewSpanRecorder()
	ctx, _ := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(reads)).Tracer("").Start(t.Context(), "streams")
	var expected, open sync.WaitGroup
	defer open.Wait()
	defer news.Stop()
	service := New(Config{Store: data, Bus: news})
	expected.Add(streams)
	for range streams {
		open.Go(func() {
			_ = service.WatchEvents(&pb.WatchEventsRequest{}, countedStream{ctx: ctx, expected: &expected})
		})
	}
	expected.Wait()

	// The first event shows that every stream has done its own first read.
	for range 2 {
		reads.Reset()
		expected.Add(streams)
		postGig(t, data, time.Hour)
		expected.Wait()
	}
	if n := len(reads.Ended()); n == 0 || n > streams/2 {
		t.Errorf("one event for %d streams took %d reads", streams, n)
	}
}
