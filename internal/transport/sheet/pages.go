package sheet

import (
	"context"
	"iter"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

// allPages reads a list to its end, or to an error. A rate limit that is met after the first page is waited out.
func allPages[Page interface{ GetNextPageToken() string }](ctx context.Context, read func(token string) (Page, error)) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		for token := ""; ; {
			page, err := read(token)
			if token != "" && fault.Is(err, pb.ErrorReason_ERROR_REASON_RATE_LIMITED) {
				select {
				case <-time.After(max(fault.From(err).RetryAfter, time.Second)):
					continue
				case <-ctx.Done():
				}
			}
			if token = page.GetNextPageToken(); !yield(page, err) || token == "" {
				return
			}
		}
	}
}
