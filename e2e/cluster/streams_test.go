package cluster

import (
	"context"
	"net/http"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// watchWithSDK stays on a node until its stream breaks.
func (r *run) watchWithSDK(ctx context.Context, into map[string][]view) {
	counted := roundTripper(func(req *http.Request) (*http.Response, error) {
		r.add("streams: opened by the SDK", 1)
		return r.http.Transport.RoundTrip(req)
	})
	watcher, err := client.New(r.balancer.URL, client.Config{HTTPClient: &http.Client{Transport: counted}})
	if err != nil {
		r.t.Error(err)
		return
	}
	for event, err := range watcher.Events(ctx, &pb.WatchEventsRequest{After: new(int64(0))}) {
		if err == nil {
			r.heard(into, event)
			r.add("events", 1)
		} else if ctx.Err() == nil {
			r.t.Errorf("the SDK gave up its event stream: %v", err)
		}
	}
}

// watchHopping takes its cursor to another node five times a second.
func (r *run) watchHopping(ctx context.Context, into map[string][]view) {
	for cursor := int64(0); ctx.Err() == nil; {
		visit, leave := context.WithTimeout(ctx, 200*time.Millisecond)
		stream, err := r.registry.WatchEvents(visit, &pb.WatchEventsRequest{After: new(cursor)})
		for err == nil {
			var next *pb.WatchEventsResponse
			if next, err = stream.Recv(); err != nil {
				break
			}
			if cursor = next.GetCursor(); next.GetEvent() == nil {
				r.add("streams: hops", 1)
			} else {
				r.heard(into, next.GetEvent())
			}
		}
		if visit.Err() == nil && !fault.Is(err, pb.ErrorReason_ERROR_REASON_UNAVAILABLE) {
			r.t.Errorf("watching events: %v", err)
		}
		<-visit.Done()
		leave()
	}
}

func (r *run) heard(into map[string][]view, event *pb.GigEvent) {
	r.note(func(*history) { into[event.GetGigId()] = append(into[event.GetGigId()], briefOf(event)) })
}
