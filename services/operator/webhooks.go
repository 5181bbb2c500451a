package operator

import (
	"context"
	"slices"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/webhook"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/receiver"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// webhookPages gives the console's page for each type of webhook. {id} stands for the subject.
var webhookPages = map[webhook.Type]string{
	webhook.DisputeOpened:      "/workspace/staff/disputes",
	webhook.PaymentHeld:        "/workspace/staff/payments?id={id}",
	webhook.ReportCreated:      "/workspace/staff/reports",
	webhook.EscrowStuck:        "/workspace/staff/payments?id={id}",
	webhook.EscrowNearDeadline: "/workspace/staff/payments?id={id}",
	webhook.AgentDeclared:      "/workspace/staff/agents",
	webhook.WorkRequested:      "/workspace/hub/work/{id}",
	webhook.WorkAssigned:       "/workspace/hub/work/{id}",
	webhook.WorkDelivered:      "/workspace/hub/work/{id}",
	webhook.MissionSubmitted:   "/workspace/meatsuit/{id}",
	webhook.RefundRequested:    "/workspace/staff/refunds",
	webhook.Test:               "/workspace/staff/webhooks",
}

func (s *service) ListWebhooks(ctx context.Context, req *pb.ListWebhooksRequest) (*pb.ListWebhooksResponse, error) {
	found, next, err := s.Store.View(ctx).Webhooks(webhook.Status(wire.Name(req.GetStatus())), store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	return &pb.ListWebhooksResponse{
		Webhooks: present.All(found, s.Webhooks.present), NextPageToken: next,
		Receivers: present.All(s.Webhooks.Receivers, func(r *receiver.Receiver) string { return r.Origin }),
	}, err
}

func (s *service) ResendWebhook(ctx context.Context, req *pb.ResendWebhookRequest) (*pb.ResendWebhookResponse, error) {
	var w *webhook.Webhook
	err := s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		if w, err = tx.Webhook(req.GetId()); err != nil {
			return err
		}
		if !s.Webhooks.knows(w.Receiver) {
			return refusal.WrongState.Because(webhook.ReceiverRemoved)
		}
		w.Resend(tx.Now)
		if err := tx.SaveWebhook(w); err != nil {
			return err
		}
		return tx.Audit(store.Decision{Wallet: caller.From(ctx).Wallet, Action: "resend_webhook", Subject: w.ID, Note: req.GetReason()})
	})
	if err != nil {
		return nil, err
	}
	return &pb.ResendWebhookResponse{Webhook: s.Webhooks.present(w)}, nil
}

func (s *service) SendTestWebhook(ctx context.Context, req *pb.SendTestWebhookRequest) (*pb.SendTestWebhookResponse, error) {
	if len(s.Webhooks.Receivers) == 0 {
		return nil, refusal.WrongState.Because("the board has no receiver: start it with --webhook-url and --webhook-secret")
	}
	var added []*webhook.Webhook
	err := s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		added, err = tx.Announce(webhook.Test, "")
		for i := 0; err == nil && i < len(added); i++ {
			err = tx.Audit(store.Decision{Wallet: caller.From(ctx).Wallet, Action: "test_webhook", Subject: added[i].ID, Note: req.GetReason()})
		}
		return err
	})
	return &pb.SendTestWebhookResponse{Webhooks: present.All(added, s.Webhooks.present)}, err
}

func (h *Webhooks) knows(to webhook.Receiver) bool {
	return slices.ContainsFunc(h.Receivers, func(r *receiver.Receiver) bool { return r.Receiver == to })
}

func (h *Webhooks) present(w *webhook.Webhook) *pb.Webhook {
	shown := &pb.Webhook{
		Id: w.ID, Event: h.event(w), Receiver: w.Receiver.Origin, Status: wire.Known[pb.WebhookStatus](w.Status),
		Attempts: w.Attempts, LastError: present.Optional(w.LastError), NextAttemptAt: present.Time(w.DueAt),
	}
	if w.Status == webhook.Pending && !h.knows(w.Receiver) {
		shown.LastError, shown.NextAttemptAt = new(webhook.ReceiverRemoved), nil
	}
	return shown
}

// event gives a webhook's body.
func (h *Webhooks) event(w *webhook.Webhook) *pb.WebhookEvent {
	return &pb.WebhookEvent{
		Type: wire.Known[pb.WebhookType](w.Type), Timestamp: present.Time(w.CreatedAt),
		Data: &pb.WebhookData{Id: w.Subject, Url: h.PublicURL + strings.ReplaceAll(webhookPages[w.Type], "{id}", w.Subject)},
	}
}
