package mcp

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const progressInterval = 5 * time.Second

// reportProgress counts the seconds of a wait to a client that asked, until
// stop is called. Over HTTP that makes this one reply an event stream, so the
// client must accept one.
func reportProgress(ctx context.Context, call mcp.CallToolRequest, wait time.Duration) (stop func()) {
	meta, accept := call.Params.Meta, strings.ToLower(strings.Join(call.Header.Values("Accept"), ","))
	streams := accept == "" || strings.Contains(accept, "text/event-stream") || strings.Contains(accept, "*/*")
	if meta == nil || meta.ProgressToken == nil || !streams {
		return func() {}
	}
	report := func(waited time.Duration) {
		// A notification that can't be sent is no reason to fail the call.
		_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", map[string]any{
			"progressToken": meta.ProgressToken, "progress": waited.Seconds(), "total": wait.Seconds(),
			"message": fmt.Sprintf("Waiting, for at most %v more", wait-waited),
		})
	}
	report(0)
	done := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for waited := progressInterval; waited < wait; waited += progressInterval {
			select {
			case <-ticker.C:
				report(waited)
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		reporter.Wait()
	}
}
