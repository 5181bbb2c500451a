package mcptool

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const progressInterval = 5 * time.Second

// Progress tells a client that asked for it how a call is going. It is nil for any other.
type Progress struct {
	news   chan string
	sender sync.WaitGroup
}

// StartProgress sends a notification every few seconds, and at each Tell, until Stop. With a
// wait above zero, they count its seconds and start at once. Otherwise they repeat the latest news.
func StartProgress(ctx context.Context, meta *mcp.Meta, wait time.Duration) *Progress {
	if meta == nil || meta.ProgressToken == nil {
		return nil
	}
	p := &Progress{news: make(chan string)}
	p.sender.Go(func() {
		for sent, latest, open := 0, "Waiting for the board", true; ; sent++ {
			select {
			case latest, open = <-p.news:
			case <-time.After(progressInterval):
			}
			waited := time.Duration(sent) * progressInterval
			params := map[string]any{"progressToken": meta.ProgressToken, "progress": sent + 1, "message": latest}
			if !open || wait > 0 && waited >= wait {
				return
			} else if wait > 0 {
				params["progress"], params["total"] = waited.Seconds(), wait.Seconds()
				params["message"] = fmt.Sprintf("Waiting, for at most %v more", wait-waited)
			}
			// A notification that can't be sent is no reason to fail the call.
			_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", params)
		}
	})
	if wait > 0 {
		p.Tell("")
	}
	return p
}

// Tell sends news now. It is for a Progress that was started without a wait.
func (p *Progress) Tell(news string) {
	if p != nil {
		p.news <- news
	}
}

// Stop returns once the last notification has been sent.
func (p *Progress) Stop() {
	if p != nil {
		close(p.news)
		p.sender.Wait()
	}
}
