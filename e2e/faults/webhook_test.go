package faults

import (
	"context"
	"maps"
	"net/http"
	"sync/atomic"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/webhooktest"
	"github.com/automata-board/automata/internal/transport/wire"
)

// startReceiver turns every fifth webhook away.
func (r *run) startReceiver() {
	var posts atomic.Int64
	r.receiver, r.received = webhooktest.Start(r.t), map[string]bool{}
	r.receiver.Answer(func(w http.ResponseWriter, req *http.Request) {
		r.receiver.Take() // or its queue would fill up
		if posts.Add(1)%5 == 0 {
			r.tally.add("webhooks: turned away")
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		r.note(func(*history) { r.received[req.Header.Get("Webhook-Id")] = true })
	})
}

func (r *run) noteHolds(holds []*pb.Payment) {
	r.note(func(h *history) {
		for _, p := range holds {
			h.held[p.GetId()] = true
		}
	})
}

// readWebhooks lists the board's while it goes on sending. One that arrives meanwhile may be newer than the list.
func (r *run) readWebhooks(ctx context.Context) {
	r.note(func(h *history) { h.received = maps.Clone(r.received) })
	c := r.client(ctx)
	for req := (&pb.ListWebhooksRequest{Limit: new(int32(100))}); ; {
		page, err := c.ListWebhooks(party.Bearer(ctx, r.token), req)
		must(r.t, err)
		for _, hook := range page.GetWebhooks() {
			r.tally.add("webhooks: " + wire.Name(hook.GetStatus()))
			r.note(func(h *history) {
				if h.webhooks = append(h.webhooks, hook); r.received[hook.GetId()] {
					h.received[hook.GetId()] = true
				}
			})
		}
		if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
			return
		}
	}
}

// checkWebhooks lets a webhook be pending: its next attempt may be minutes away.
func (h *history) checkWebhooks(report reporter) {
	known, announced := map[string]bool{}, map[string]bool{}
	for _, hook := range h.webhooks {
		known[hook.GetId()] = true
		if hook.GetStatus() == pb.WebhookStatus_WEBHOOK_STATUS_DELIVERED && !h.received[hook.GetId()] {
			report("webhook %s is called delivered, and never arrived", hook.GetId())
		}
		if hook.GetStatus() != pb.WebhookStatus_WEBHOOK_STATUS_FAILED && hook.GetEvent().GetType() == pb.WebhookType_WEBHOOK_TYPE_PAYMENT_HELD {
			announced[hook.GetEvent().GetData().GetId()] = true
		}
	}
	for id := range h.received {
		if !known[id] {
			report("webhook %s arrived, and the board doesn't know of it", id)
		}
	}
	for payment := range h.held {
		if !announced[payment] {
			report("the hold of payment %s has no webhook that was or will be delivered", payment)
		}
	}
}
