package console_test

import (
	"net/http"
	"testing"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/webhooktest"
)

func TestAnOperatorTestsAndResendsWebhooks(t *testing.T) {
	t.Parallel()
	const path = "/workspace/staff/webhooks"
	to := webhooktest.Start(t)
	to.Answer(webhooktest.Status(http.StatusGone))
	s := servertest.Start(t, to.Use, func(c *server.Config) { c.WebhookURLs[0] += "/hush" })
	operator, reviewer := staffOf(t, s)
	reviewer.isRefused(http.StatusForbidden, "allowed to do that", path, nil)

	operator.press(path, "SendTestWebhook")
	s.Advance(0)
	id := to.Next().ID
	operator.shows(path+"?status=failed", "hush", id, to.URL, "answered 410")
	to.Answer(webhooktest.Status(http.StatusOK))
	operator.isRefused(http.StatusBadRequest, "Correct what is marked", path, operator.formIn(operator.ok(path), "ResendWebhook"))
	operator.press(path, "ResendWebhook", "reason", "It is back.")
	s.Advance(0)
	operator.shows(path+"?status=delivered", "answered 410", id)
	operator.shows("/workspace/staff/audit?subject="+id, "hush", "Webhook sent again", "It is back.", "Test webhook sent")

	s.Restart(func(c *server.Config) { c.WebhookURLs = nil })
	operator.shows(path, "SendTestWebhook", "has no receiver")
}
