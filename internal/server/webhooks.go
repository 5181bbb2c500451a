package server

import (
	"regexp"
	"slices"
	"strings"

	"github.com/automata-board/automata/internal/domain/webhook"
	"github.com/automata-board/automata/internal/transport/receiver"
	"github.com/automata-board/automata/services/operator"
)

// nextURL finds where one URL of a list ends. A comma by itself may be part of a URL.
var nextURL = regexp.MustCompile(`(?i),\s*(https?://|$)`)

// checkWebhooks quotes no value, since each may be a secret.
func (s *settings) checkWebhooks(p *problems) {
	for i, text := range strings.Fields(nextURL.ReplaceAllString(strings.Join(s.WebhookURLs, " "), " $1")) {
		to, err := receiver.Parse(text)
		p.unless(err == nil, "webhook-url", "URL %d %v", i+1, err)
		if err == nil && !slices.ContainsFunc(s.receivers, func(r *receiver.Receiver) bool { return r.Receiver == to.Receiver }) {
			s.receivers = append(s.receivers, to)
		}
	}
	var err error
	s.webhookSecrets, err = receiver.ParseSecrets(s.WebhookSecrets...)
	p.unless(err == nil, "webhook-secret", "%v", err)
	p.unless(err != nil || len(s.receivers) == 0 || !s.webhookSecrets.Empty(),
		"webhook-secret", "is required with --webhook-url; `echo whsec_$(openssl rand -base64 32)` makes one")
}

// storedReceivers gives the receivers as the store may know them, without their URLs.
func (s *settings) storedReceivers() (stored []*webhook.Receiver) {
	for _, r := range s.receivers {
		stored = append(stored, &r.Receiver)
	}
	return stored
}

// openWebhooks adds the sweeps that send webhooks.
func (s *Server) openWebhooks() *operator.Webhooks {
	set := s.settings
	webhooks := &operator.Webhooks{Store: s.store, Log: s.log, PublicURL: set.publicURL.String(), Receivers: set.receivers, Secrets: set.webhookSecrets}
	s.sweeps = append(s.sweeps, webhooks.Sweeps()...)
	return webhooks
}
