package client

import (
	"context"
	"errors"
	"io"
	"iter"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Events yields the transitions of gigs as they happen, and resumes with no gap
// when the connection breaks. The filter may be nil; its After is 0 for every
// event that the board keeps. An error is the last thing yielded.
func (c *Client) Events(ctx context.Context, filter *pb.WatchEventsRequest) iter.Seq2[*pb.GigEvent, error] {
	return func(yield func(*pb.GigEvent, error) bool) {
		req := new(pb.WatchEventsRequest)
		proto.Merge(req, filter)
		for {
			stopped, err := retry(ctx, c, func() (bool, error) { return c.watch(ctx, req, yield) })
			if err == nil && !stopped && !pause(ctx, pollPause) {
				err = ctx.Err()
			}
			if err != nil {
				yield(nil, err)
			}
			if stopped || err != nil {
				return
			}
		}
	}
}

// watch reads one stream and moves req's cursor along. A stream that opened and
// then broke is no error, so each outage gets the whole time for retries.
func (c *Client) watch(ctx context.Context, req *pb.WatchEventsRequest, yield func(*pb.GigEvent, error) bool) (stopped bool, _ error) {
	life, cancel := context.WithCancel(c.signedIn(ctx))
	defer cancel()
	stream, err := c.registry.WatchEvents(life, req)
	if err != nil {
		return false, public(ctx, err)
	}
	for opened := false; ; opened = true {
		resp, err := stream.Recv()
		if opened && (errors.Is(err, io.EOF) || isRetryable(ReasonOf(public(ctx, err)))) {
			return false, nil
		} else if err != nil {
			return false, public(ctx, err)
		}
		req.After = new(resp.GetCursor())
		if event := resp.GetEvent(); event != nil && !yield(event, nil) {
			return true, nil
		}
	}
}
