package store

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/webhook"
)

// webhookRow is webhook.Webhook with its mapping.
type webhookRow struct {
	ID                 string
	Revision           int64
	Type               webhook.Type
	Subject            string
	Receiver           webhook.Receiver `gorm:"embedded;embeddedPrefix:receiver_"`
	Status             webhook.Status
	Attempts, Failures int32
	LastError          string
	CreatedAt          time.Time `gorm:"serializer:millis;autoCreateTime:false"`
	UpdatedAt          time.Time `gorm:"serializer:millis;autoUpdateTime:false"`
	DueAt              time.Time `gorm:"serializer:millis"`
}

func (webhookRow) TableName() string { return "webhooks" }

func asWebhook(row *webhookRow) *webhook.Webhook { return (*webhook.Webhook)(row) }

// Webhook gives a webhook in any status.
func (v View) Webhook(id string) (*webhook.Webhook, error) {
	row, err := first[webhookRow](v.rows().Where("id = ?", strings.ToLower(id)))
	if err == nil && row == nil {
		return nil, refusal.NotFound.Because("no webhook has this id")
	}
	return asWebhook(row), err
}

// Webhooks lists the webhooks with a status, or with "" all of them, newest first.
func (v View) Webhooks(status webhook.Status, page Page) ([]*webhook.Webhook, string, error) {
	rows, next, err := paged[webhookRow](v.db.Where(&webhookRow{Status: status}), "webhooks", "seq", page)
	return each(rows, asWebhook), next, err
}

// DueWebhooks gives a receiver's webhooks that are to be sent now. A transaction
// passes over those that another is working on.
func (v View) DueWebhooks(to webhook.Receiver, limit int) ([]*webhook.Webhook, error) {
	var rows []*webhookRow
	err := v.unlocked().Where("due_at > 0 AND receiver_digest = ? AND due_at <= ?", to.Digest, v.Now.UnixMilli()).Order("due_at").Limit(limit).Find(&rows).Error
	return each(rows, asWebhook), failed(err)
}

// SaveWebhook writes a webhook as its next revision.
func (tx *Tx) SaveWebhook(w *webhook.Webhook) error {
	return tx.save((*webhookRow)(w), &w.Revision, "id", "type", "subject", "receiver_digest", "receiver_origin", "created_at")
}

// WebhookBacklog is what has not reached the receivers that the settings name.
type WebhookBacklog struct {
	Pending, Failed int64
	// Oldest is the age of the oldest pending webhook.
	Oldest time.Duration
}

// WebhookBacklog counts what is pending, and what has failed and is still kept.
func (s *Store) WebhookBacklog(ctx context.Context) (b WebhookBacklog, err error) {
	v := s.View(ctx)
	var pending struct{ Count, Since int64 }
	err = cmp.Or(
		v.db.Raw("SELECT count(*) AS count, coalesce(min(created_at), ?) AS since FROM webhooks WHERE due_at > 0 AND "+s.toKnownReceiver(), v.Now.UnixMilli()).Scan(&pending).Error,
		v.db.Model(&webhookRow{}).Where("status = 'failed' AND "+s.toKnownReceiver()).Count(&b.Failed).Error)
	b.Pending, b.Oldest = pending.Count, v.Now.Sub(time.UnixMilli(pending.Since))
	return b, failed(err)
}

// toKnownReceiver is the SQL condition for a receiver that the settings name. A digest is hex, so it needs no escaping.
func (s *Store) toKnownReceiver() string {
	digests := each(s.options.Receivers, func(r *webhook.Receiver) string { return string(r.Digest) })
	return "receiver_digest IN ('" + strings.Join(digests, "', '") + "')"
}

func (s *Store) prunableWebhooks() []prunable {
	return []prunable{
		{
			kept: webhook.Kept, batch: 128,
			lapsed:  "SELECT id FROM webhooks WHERE due_at = 0 AND updated_at <= @before LIMIT @batch",
			deletes: []string{"DELETE FROM webhooks WHERE id IN @keys AND due_at = 0"},
		},
		{
			// This gives up on the webhooks of a receiver that was removed. It waits for an hour,
			// since during a change of settings another node may have that receiver.
			kept: time.Hour, batch: 128,
			lapsed: "SELECT id FROM webhooks WHERE due_at > 0 AND due_at <= @before AND NOT " + s.toKnownReceiver() + " LIMIT @batch",
			deletes: []string{"UPDATE webhooks SET status = 'failed', last_error = '" + webhook.ReceiverRemoved +
				"', due_at = 0, revision = revision + 1 WHERE id IN @keys AND due_at > 0 AND due_at <= @before"},
		},
	}
}
