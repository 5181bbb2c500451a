package operate

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/natstest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/webhooktest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/receiver"
)

// hooked is a board with a receiver.
type hooked struct {
	*servertest.Server
	t      *testing.T
	to     *webhooktest.Receiver
	faults facilitatortest.Faults
	seen   map[pb.WebhookType]bool
}

func startHooked(t *testing.T, tune ...func(*server.Config)) *hooked {
	h := &hooked{t: t, to: webhooktest.Start(t), seen: map[pb.WebhookType]bool{}}
	h.Server = servertest.Start(t, append([]func(*server.Config){h.to.Use, h.faults.Use}, tune...)...)
	return h
}

func (h *hooked) as(key *ecdsa.PrivateKey, scope pb.Scope) context.Context {
	return party.Bearer(h.Ctx, h.SignIn(key, scope))
}

func (h *hooked) staff() context.Context { return h.as(h.Operator, pb.Scope_SCOPE_HUB_OPERATE) }

func (h *hooked) sendTest() string {
	return must(pb.NewOperatorServiceClient(h.Conn).SendTestWebhook(h.staff(), &pb.SendTestWebhookRequest{})).GetWebhooks()[0].GetId()
}

func (h *hooked) resend(id string) error {
	_, err := pb.NewOperatorServiceClient(h.Conn).ResendWebhook(h.staff(), &pb.ResendWebhookRequest{Id: id, Reason: "It is up again."})
	return err
}

func (h *hooked) list(status pb.WebhookStatus) []*pb.Webhook {
	return must(pb.NewOperatorServiceClient(h.Conn).ListWebhooks(h.staff(), &pb.ListWebhooksRequest{Status: status})).GetWebhooks()
}

func (h *hooked) hasMetrics(lines ...string) {
	h.t.Helper()
	_, body := get(h.t, http.DefaultClient, h.MetricsURL)
	for _, line := range lines {
		if !strings.Contains(body, "\n"+line) {
			h.t.Errorf("the metrics lack %q", line)
		}
	}
}

func TestAWebhookIsRetriedForDaysThenCanBeResentAndIsPruned(t *testing.T) {
	t.Parallel()
	h := startHooked(t, func(c *server.Config) { c.MetricsListen = "127.0.0.1:0" })
	h.to.Answer(webhooktest.Status(http.StatusInternalServerError))
	id := h.sendTest()
	for range 9 {
		h.Advance(0)
		h.hasMetrics("automata_webhooks_pending 1\n", "automata_webhooks_failed 0\n")
		h.Advance(30 * time.Hour)
	}
	posts, failed := h.to.Take(), h.list(pb.WebhookStatus_WEBHOOK_STATUS_FAILED)
	if len(posts) != 10 || len(failed) != 1 || failed[0].GetAttempts() != 10 || !strings.Contains(failed[0].GetLastError(), "500") {
		t.Fatalf("after %d posts, these have failed: %v", len(posts), failed)
	}
	if first, last := posts[0], posts[9]; last.ID != id || !bytes.Equal(first.Body, last.Body) || first.Header.Get("webhook-timestamp") == last.Header.Get("webhook-timestamp") {
		t.Errorf("the first is %v %s, and the last %v %s", first.Header, first.Body, last.Header, last.Body)
	}
	h.hasMetrics("automata_webhooks_pending 0\n", "automata_webhooks_failed 1\n", "automata_oldest_webhook_seconds 0\n")

	h.to.Answer(webhooktest.Status(http.StatusOK))
	h.OK(h.resend(strings.ToUpper(id)))
	h.announced("test ")
	if trail := must(h.ListAudit(h.staff(), &pb.ListAuditRequest{Subject: id})).GetEntries(); len(trail) != 2 || trail[0].GetNote() != "It is up again." {
		t.Errorf("the audit trail has %v", trail)
	}
	if delivered := h.list(pb.WebhookStatus_WEBHOOK_STATUS_DELIVERED); len(delivered) != 1 || delivered[0].LastError != nil {
		t.Errorf("delivered are %v", delivered)
	}
	h.Advance(31 * 24 * time.Hour)
	if err := h.resend(id); !fault.Is(err, pb.ErrorReason_ERROR_REASON_NOT_FOUND) {
		t.Errorf("a month later, a resend gives %v", err)
	}
}

func TestAHangingReceiverHoldsUpNoOtherNoRequestAndNoStop(t *testing.T) {
	t.Parallel()
	other := webhooktest.Start(t)
	h := startHooked(t, other.Use)
	h.to.Answer(webhooktest.Hang)
	h.sendTest()
	hanging := h.to.Next()
	h.sendTest()
	other.Next()
	other.Next()
	h.PostAs(party.New())
	if hanging.Context().Err() != nil {
		t.Fatal("the others waited for the post to time out")
	}
	h.Stop()
	if strings.Contains(h.Logs(), "no answer came") {
		t.Error("the stop waited for the post to time out")
	}
	h.to.Answer(webhooktest.Status(http.StatusOK))
	h.Restart()
	h.Advance(time.Minute)
	if posts := h.to.Take(); !slices.ContainsFunc(posts, func(p webhooktest.Post) bool { return p.ID == hanging.ID }) {
		t.Errorf("the post that was cut off never came again")
	}
}

func TestAReceiversURLAndTheSecretsAreNeverShown(t *testing.T) {
	t.Parallel()
	elsewhere, second := webhooktest.Start(t), receiver.NewSecret()
	h := startHooked(t, func(c *server.Config) {
		c.WebhookURLs = []string{strings.Replace(c.WebhookURLs[0], "//", "//me:hush-1@", 1) + "/hush-2?key=hush-3,4"}
		c.WebhookSecrets = []string{webhooktest.Secret + ", " + second}
	})
	redirect := func(to string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusTemporaryRedirect)
		}
	}
	for _, c := range []struct {
		want   string
		answer http.HandlerFunc
	}{
		{"redirects are not followed", redirect(elsewhere.URL)},
		{"redirects are not followed", redirect("/hush-2/%zz")},
		{"404", func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.String(), http.StatusNotFound) }},
		{"410", webhooktest.Status(http.StatusGone)},
		{"without a valid HTTP answer", func(w http.ResponseWriter, r *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = fmt.Fprintln(conn, r.URL)
				_ = conn.Close()
			}
		}},
		{"503", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "7200")
			w.WriteHeader(http.StatusServiceUnavailable)
			_ = http.NewResponseController(w).Flush()
			webhooktest.Hang(w, r)
		}},
	} {
		h.to.Answer(c.answer)
		h.sendTest()
		h.Advance(0)
		w := h.list(0)[0]
		if !strings.Contains(w.GetLastError(), c.want) || (w.GetStatus() == pb.WebhookStatus_WEBHOOK_STATUS_FAILED) != (c.want == "410") ||
			w.GetNextAttemptAt().AsTime().After(h.Now().Add(time.Hour)) != (c.want == "503") {
			t.Errorf("got %v, want %q", w, c.want)
		}
	}
	p := h.to.Next()
	if _, password, _ := p.BasicAuth(); password != "hush-1" || p.URL.String() != "/hush-2?key=hush-3,4" || !p.SignedWith(webhooktest.Secret) || !p.SignedWith(second) {
		t.Errorf("the post is to %s with %v", p.URL, p.Header)
	}
	if shown := fmt.Sprint(h.Logs(), h.list(0)); strings.Contains(shown, "hush") || strings.Contains(shown, "whsec_") || len(elsewhere.Take()) > 0 {
		t.Errorf("a redirect was followed, or a secret is in %s", shown)
	}
}

func TestARemovedReceiverGetsNothingMoreAndNothingIsWrittenForNone(t *testing.T) {
	t.Parallel()
	h := startHooked(t)
	h.to.Answer(webhooktest.Status(http.StatusBadGateway))
	id := h.sendTest()
	h.Advance(0)
	h.Restart(func(c *server.Config) { c.WebhookURLs = nil })
	h.to.Take()
	h.Onboard(party.NewKey(), "scout")
	_, err := pb.NewOperatorServiceClient(h.Conn).SendTestWebhook(h.staff(), &pb.SendTestWebhookRequest{})
	for _, err := range []error{err, h.resend(id)} {
		if !fault.Is(err, pb.ErrorReason_ERROR_REASON_WRONG_STATE) || !strings.Contains(err.Error(), "--webhook-url") {
			t.Errorf("got %v", err)
		}
	}
	h.Advance(2 * time.Hour)
	h.announced()
	if all := h.list(0); len(all) != 1 || all[0].GetStatus() != pb.WebhookStatus_WEBHOOK_STATUS_FAILED || !strings.Contains(all[0].GetLastError(), "no longer") {
		t.Errorf("the webhooks are %v", all)
	}
}

func TestBadWebhookSettingsAreNamedAndNotQuoted(t *testing.T) {
	t.Parallel()
	const good = "http://127.0.0.1:1/hush"
	for want, values := range map[string][2]string{
		"--webhook-url: URL 1":          {"127.0.0.1/hush", webhooktest.Secret},
		"--webhook-url: URL 2":          {good + ",http:///hush", webhooktest.Secret},
		"--webhook-secret: is required": {good, " "},
		"--webhook-secret: secret 1":    {good, "whsec_hush"},
		"--webhook-secret: secret 2":    {good, webhooktest.Secret + " hush"},
	} {
		c := server.Defaults()
		c.Listen, c.GRPCListen, c.Data, c.WebhookURLs, c.WebhookSecrets = "127.0.0.1:0", "127.0.0.1:0", t.TempDir(), values[:1], values[1:]
		if _, err := server.Start(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTwoNodesSendEachWebhookOnce(t *testing.T) {
	t.Parallel()
	h := startHooked(t, onPostgres(t, natstest.Start(t).URL))
	twin, staff := h.Twin(), h.staff()
	const count = 40
	for range count {
		must(pb.NewOperatorServiceClient(h.Conn).SendTestWebhook(staff, &pb.SendTestWebhookRequest{}))
	}
	var nodes sync.WaitGroup
	nodes.Go(func() { h.Advance(0) })
	nodes.Go(func() { twin.Advance(0) })
	nodes.Wait()
	if posts, delivered := h.to.Take(), h.list(pb.WebhookStatus_WEBHOOK_STATUS_DELIVERED); len(posts) != count || len(delivered) != count {
		t.Errorf("%d posts delivered %d webhooks, want %d", len(posts), len(delivered), count)
	}
}
