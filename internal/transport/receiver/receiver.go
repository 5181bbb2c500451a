// Package receiver posts a message to a URL, signed as Standard Webhooks says. It
// makes one attempt; when to make another is for its caller to say.
//
// A URL's path, query and password often are a credential, so nothing here gives them out.
package receiver

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/webhook"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/transport/brief"
)

// transport is used without an http.Client, which would follow redirects and quote the
// URL in its errors. It keeps no connection, so a reply's body never has to be read.
var transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}

// Receiver is a URL that takes webhooks.
type Receiver struct {
	webhook.Receiver
	url *url.URL
}

// Parse reads a receiver's URL.
func Parse(text string) (*Receiver, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("needs an http or https URL with a host, such as http://127.0.0.1:3000/hooks")
	}
	u.Host = strings.ToLower(u.Host)
	return &Receiver{webhook.Receiver{Digest: secret.Sum(u.String()), Origin: u.Scheme + "://" + u.Host}, u}, nil
}

// Message is one attempt at a webhook.
type Message struct {
	// ID is the same at every attempt, and At is the time of this one.
	ID string
	At time.Time
	// Body is JSON.
	Body []byte
}

// Post sends a message, and gives nil if the receiver answered with a 2xx status.
func (r *Receiver) Post(ctx context.Context, secrets Secrets, m Message) *webhook.Failure {
	ctx, cancel := context.WithTimeout(ctx, webhook.Timeout)
	defer cancel()
	req, err := r.request(ctx, secrets, m)
	if err != nil {
		return &webhook.Failure{Message: "the request could not be made"}
	}
	reply, err := transport.RoundTrip(req)
	if err != nil {
		return &webhook.Failure{Message: describe(err)}
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 == 2 {
		return nil
	}
	f := &webhook.Failure{
		Message:    strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))),
		RetryAfter: retryAfter(reply.Header.Get("Retry-After"), m.At), Gone: reply.StatusCode == http.StatusGone,
	}
	if reply.StatusCode/100 == 3 {
		f.Message += ", and redirects are not followed"
	}
	return f
}

func (r *Receiver) request(ctx context.Context, secrets Secrets, m Message) (*http.Request, error) {
	signature, err := secrets.sign(m.ID, m.At, m.Body)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url.String(), bytes.NewReader(m.Body))
	if err != nil {
		return nil, err
	}
	if user := r.url.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "automata/"+release.Version())
	req.Header.Set(standardwebhooks.HeaderWebhookID, m.ID)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(m.At.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return req, nil
}

// describe quotes only the errors that can't hold any of the reply, which may echo the URL.
func describe(err error) string {
	const longest = 200
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("no answer came within %v", webhook.Timeout)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return brief.Prefix(network.Error(), longest)
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("the certificate is not trusted: %.*q", longest, certificate.Err.Error())
	}
	if errors.As(err, new(tls.RecordHeaderError)) {
		return "the URL is https, but the receiver doesn't answer in TLS"
	}
	return "the connection ended without a valid HTTP answer"
}

// retryAfter reads seconds or a date. Anything else asks for no wait.
func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return date.Sub(now)
	}
	return 0
}
