package agentmcp

import (
	"context"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const heartbeat = 5 * time.Second

// progress tells a client that asked for it how a call is going. It is nil for any other.
type progress struct {
	news   chan string
	sender sync.WaitGroup
}

func reportProgress(ctx context.Context, meta *mcp.Meta) *progress {
	if meta == nil || meta.ProgressToken == nil {
		return nil
	}
	p := &progress{news: make(chan string)}
	p.sender.Go(func() {
		for count, latest, open := 1, "Waiting for the board", true; ; count++ {
			select {
			case latest, open = <-p.news:
			case <-time.After(heartbeat):
			}
			if !open {
				return
			}
			// A notification that can't be sent is no reason to fail the call.
			_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress",
				map[string]any{"progressToken": meta.ProgressToken, "progress": count, "message": latest})
		}
	})
	return p
}

func (p *progress) tell(news string) {
	if p != nil {
		p.news <- news
	}
}

func (p *progress) stop() {
	if p != nil {
		close(p.news)
		p.sender.Wait()
	}
}
