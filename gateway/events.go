package gateway

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	// heartbeat keeps proxies from closing a stream that has no events.
	heartbeat = 15 * time.Second
	// writePatience is how long a client may leave an event unread.
	writePatience = 30 * time.Second
	// maxWaiting is how many events can wait to share a write.
	maxWaiting = 128
	// maxBlocks is how many encoded events are kept.
	maxBlocks = 1024
)

// events serves WatchEvents as Server-Sent Events, which the generated handler
// can't write: an event's id is its cursor, and its data the GigEvent.
type events struct {
	registry pb.RegistryServiceClient
	// blocks holds the latest events by cursor, so that each is encoded once for all streams.
	blocks *lru.Cache[int64, []byte]
}

func newEvents(registry pb.RegistryServiceClient) events {
	blocks, _ := lru.New[int64, []byte](maxBlocks) // fails only for a size below 1
	return events{registry, blocks}
}

func (e events) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stream, opening, err := e.open(ctx, r)
	if err != nil {
		edge.WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	if r.Method == http.MethodHead {
		return
	}

	replies := make(chan *pb.WatchEventsResponse, maxWaiting)
	go func() {
		defer close(replies)
		for reply, err := stream.Recv(); err == nil; reply, err = stream.Recv() {
			select {
			case replies <- reply:
			case <-ctx.Done():
			}
		}
	}()
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	out := http.NewResponseController(w)
	for blocks := []byte(openingBlock(opening)); ; {
		_ = out.SetWriteDeadline(time.Now().Add(writePatience)) // a connection that is gone fails the write
		if _, err := w.Write(blocks); err != nil || out.Flush() != nil {
			return
		}
		select {
		case reply, open := <-replies:
			if !open {
				return
			}
			blocks = append(blocks[:0], e.block(reply)...)
			for range len(replies) {
				blocks = append(blocks, e.block(<-replies)...)
			}
		case <-beat.C:
			blocks = []byte(":\n\n")
		}
	}
}

func (e events) block(reply *pb.WatchEventsResponse) []byte {
	block, known := e.blocks.Peek(reply.GetCursor())
	if !known {
		block = fmt.Appendf(nil, "id: %d\ndata: %s\n\n", reply.GetCursor(), wire.Marshal(reply.GetEvent()))
		e.blocks.Add(reply.GetCursor(), block)
	}
	return block
}

// openingBlock has an id without data, which fires no event and tells a client where to
// resume. A client that doesn't know the field gap ignores it.
func openingBlock(opening *pb.WatchEventsResponse) string {
	block := fmt.Sprintf("retry: 1000\nid: %d\n", opening.GetCursor())
	if opening.Gap != nil {
		block += fmt.Sprintf("gap: %t\n", opening.GetGap())
	}
	return block + "\n"
}

func (e events) open(ctx context.Context, r *http.Request) (pb.RegistryService_WatchEventsClient, *pb.WatchEventsResponse, error) {
	req, ex := new(pb.WatchEventsRequest), &exchange{request: r, route: &route{}}
	if err := ex.complete(req); err != nil {
		return nil, nil, err
	}
	// A browser that reconnects sends its first URL again, so the header wins.
	if last := strings.TrimSpace(r.Header.Get("Last-Event-ID")); last != "" {
		after, err := strconv.ParseUint(last, 10, 63)
		if err != nil {
			return nil, nil, fault.InvalidField("Last-Event-ID", "must be the id of an event")
		}
		req.After = new(int64(after))
	}
	stream, err := e.registry.WatchEvents(ctx, req)
	if err != nil {
		return nil, nil, err
	}
	opening, err := stream.Recv()
	return stream, opening, err
}
