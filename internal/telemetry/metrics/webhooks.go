package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/automata-board/automata/internal/store"
)

// webhookBacklog reads what has not reached the receivers, which is the same on every node.
type webhookBacklog struct{ store *store.Store }

var (
	pendingWebhooks = prometheus.NewDesc("automata_webhooks_pending", "Webhooks of the whole board that wait to be sent, or sent again.", nil, nil)
	oldestWebhook   = prometheus.NewDesc("automata_oldest_webhook_seconds", "The age of the oldest of them, or 0.", nil, nil)
	failedWebhooks  = prometheus.NewDesc("automata_webhooks_failed", "Webhooks that the board has stopped trying, and still keeps.", nil, nil)
)

func (webhookBacklog) Describe(out chan<- *prometheus.Desc) {
	out <- pendingWebhooks
	out <- oldestWebhook
	out <- failedWebhooks
}

func (c webhookBacklog) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	backlog, err := c.store.WebhookBacklog(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(pendingWebhooks, err)
		return
	}
	out <- prometheus.MustNewConstMetric(pendingWebhooks, prometheus.GaugeValue, float64(backlog.Pending))
	out <- prometheus.MustNewConstMetric(oldestWebhook, prometheus.GaugeValue, backlog.Oldest.Seconds())
	out <- prometheus.MustNewConstMetric(failedWebhooks, prometheus.GaugeValue, float64(backlog.Failed))
}
