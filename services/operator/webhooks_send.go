package operator

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/automata-board/automata/internal/domain/webhook"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/receiver"
	"github.com/automata-board/automata/internal/transport/wire"
)

// webhooksAtOnce is how many posts a node has under way to one receiver.
const webhooksAtOnce = 8

// Webhooks sends the webhooks that the store has written.
type Webhooks struct {
	Store     *store.Store
	Log       *slog.Logger
	PublicURL string
	Receivers []*receiver.Receiver
	Secrets   receiver.Secrets
}

// Sweeps gives the work that is to be repeated. Each receiver has a sweep of its own, so none waits for another.
func (h *Webhooks) Sweeps() []func(context.Context) error {
	if len(h.Receivers) == 0 {
		return nil
	}
	sweeps := []func(context.Context) error{h.Store.AnnounceEscrows}
	for _, to := range h.Receivers {
		sweeps = append(sweeps, func(ctx context.Context) error { return h.sendDue(ctx, to) })
	}
	return sweeps
}

// sendDue goes on until nothing is due, or until the receiver fails, which then gets a rest.
func (h *Webhooks) sendDue(ctx context.Context, to *receiver.Receiver) error {
	for {
		taken, err := h.takeUp(ctx, to)
		if err != nil || len(taken) == 0 {
			return err
		}
		var posts errgroup.Group
		var failing atomic.Bool
		for _, w := range taken {
			posts.Go(func() error {
				failure := to.Post(ctx, h.Secrets, receiver.Message{ID: w.ID, At: h.Store.Now(), Body: wire.Marshal(h.event(w))})
				if failure != nil {
					failing.Store(true)
				}
				return h.record(ctx, w, failure)
			})
		}
		if err := posts.Wait(); err != nil || failing.Load() {
			return err
		}
	}
}

// takeUp reserves webhooks that are due, so that no other node sends them meanwhile.
func (h *Webhooks) takeUp(ctx context.Context, to *receiver.Receiver) (taken []*webhook.Webhook, err error) {
	if due, err := h.Store.View(ctx).DueWebhooks(to.Receiver, 1); len(due) == 0 {
		return nil, err
	}
	err = h.Store.Update(ctx, func(tx *store.Tx) (err error) {
		taken, err = tx.DueWebhooks(to.Receiver, webhooksAtOnce)
		for i := 0; err == nil && i < len(taken); i++ {
			taken[i].TakeUp(tx.Now)
			err = tx.SaveWebhook(taken[i])
		}
		return err
	})
	return taken, err
}

// record saves the outcome of an attempt. failure is nil for a success.
func (h *Webhooks) record(ctx context.Context, sent *webhook.Webhook, failure *webhook.Failure) error {
	if ctx.Err() != nil {
		return ctx.Err() // the server is stopping, and the webhook falls due again by itself
	}
	return h.Store.Update(ctx, func(tx *store.Tx) error {
		w, err := tx.Webhook(sent.ID)
		if err != nil || w.Revision != sent.Revision {
			return err // it has been resent or taken up since, and that attempt decides
		}
		if failure == nil {
			w.Succeed(tx.Now)
		} else {
			w.Fail(*failure, rand.Float64(), tx.Now)
			tx.After(func(ctx context.Context) {
				h.Log.WarnContext(ctx, "a webhook was not delivered",
					"webhook", w.ID, "type", w.Type, "receiver", w.Receiver.Origin, "attempts", w.Attempts, "status", w.Status, "error", w.LastError)
			})
		}
		return tx.SaveWebhook(w)
	})
}
