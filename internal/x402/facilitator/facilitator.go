// Package facilitator is the client of a remote x402 facilitator.
//
// Its errors go to logs, so they quote neither the URL's path nor a reply's
// free text: either may hold a key or a payer's signature. The one exception is
// the new address of a facilitator that has moved, which stops the start.
package facilitator

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

const (
	maxReply  = 1 << 20
	dialLimit = 15 * time.Second
	malformed = "invalid_payload"
)

// ErrCredentials is in the error of a call that the facilitator refused as unauthorized.
var ErrCredentials = errors.New("check the credentials")

// code matches a machine-readable reason. A signature is too long to pass.
var code = regexp.MustCompile(`^[A-Za-z0-9_]{1,100}$`)

// Client implements x402.Facilitator. It keeps no connection, so it needs no closing.
type Client struct {
	base *url.URL
	auth Auth
	http *http.Client
	// EscrowOperators are the addresses with which the facilitator operates escrows on
	// the network, the one that it prefers first. There are none if it lacks the scheme.
	EscrowOperators []common.Address
	// DialedAt is the time of Dial by the facilitator's clock, to the second. It is zero if the reply had no date.
	DialedAt time.Time
}

// Dial asks the facilitator, once for the life of the client, whether it
// settles our scheme on the network. auth may be nil.
func Dial(ctx context.Context, base *url.URL, auth Auth, network string) (*Client, error) {
	c := &Client{base: base, auth: auth, http: &http.Client{
		// A settlement sent down an idle connection that the peer has just closed
		// can't be told from one whose reply was lost, and would be held for nothing.
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10},
		// A redirect would submit the payment a second time, and elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       journal.SettleLimit,
	}}
	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	r, err := backoff.Retry(ctx, func() (*reply, error) {
		r, err := c.call(ctx, http.MethodGet, "supported", nil)
		switch {
		case err != nil:
			return nil, backoff.Permanent(err)
		case r.status == http.StatusTooManyRequests:
			return nil, r.problem()
		}
		return r, nil
	}, backoff.WithMaxTries(3))
	switch {
	case err != nil:
		return nil, err
	case r.Kinds == nil:
		return nil, r.problem()
	case r.kind(x402.Scheme, network) == nil:
		return nil, fmt.Errorf("/supported doesn't list x402 version %d with the scheme exact on %s", x402.Version, network)
	}
	c.EscrowOperators, c.DialedAt = r.escrowOperators(network), r.date
	return c, nil
}

// Verify asks whether a payment could be settled now.
func (c *Client) Verify(ctx context.Context, payment *pb.PaymentPayload, offer *pb.PaymentRequirements) (string, error) {
	r, err := c.submit(ctx, "verify", payment, offer)
	switch {
	case err != nil:
		return "", err
	case r.IsValid == nil, r.InvalidReason == x402.ReasonVerifyError, r.turnedAway():
		return "", r.problem()
	case *r.IsValid:
		return "", nil
	case r.status >= http.StatusInternalServerError && (r.InvalidReason == malformed || !journal.IsRefusal(r.InvalidReason)):
		// Some facilitators refuse with a 500, but these words are what any failure of theirs gets.
		return "", r.problem()
	case code.MatchString(r.InvalidReason):
		return r.InvalidReason, nil
	case strings.Contains(strings.ToLower(r.InvalidReason), "insufficient"):
		return x402.ReasonFunds, nil
	default:
		return malformed, nil
	}
}

// Settle submits a payment, and never more than once.
func (c *Client) Settle(ctx context.Context, payment *pb.PaymentPayload, offer *pb.PaymentRequirements) (*pb.SettlementResponse, error) {
	r, err := c.submit(ctx, "settle", payment, offer)
	if err != nil {
		return nil, err
	}
	if r.turnedAway() && !r.hintsAtTransfer() {
		return nil, fmt.Errorf("%w: %w", x402.ErrNotSubmitted, r.problem())
	}
	if r.Success == nil {
		return nil, r.problem()
	}
	return &pb.SettlementResponse{
		Success: *r.Success, Transaction: r.Transaction, Network: r.Network, ErrorReason: r.ErrorReason, Payer: r.Payer,
	}, nil
}

func (c *Client) submit(ctx context.Context, endpoint string, payment *pb.PaymentPayload, offer *pb.PaymentRequirements) (*reply, error) {
	body, err := json.Marshal(struct {
		Version      int             `json:"x402Version"`
		Payload      json.RawMessage `json:"paymentPayload"`
		Requirements json.RawMessage `json:"paymentRequirements"`
	}{x402.Version, wire.Marshal(payment), wire.Marshal(offer)})
	if err != nil {
		return nil, err
	}
	return c.call(ctx, http.MethodPost, endpoint, body)
}

// call reads the body whatever the status, as the specification doesn't say
// which status goes with a refusal.
func (c *Client) call(ctx context.Context, method, endpoint string, body []byte) (*reply, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base.JoinPath(endpoint).String(), bytes.NewReader(body))
	if err != nil {
		return nil, unanswered(endpoint, err)
	}
	// The transport can resend only a body that it can get again.
	req.GetBody = nil
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "automata/"+release.Version())
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.auth != nil {
		token, err := c.auth(req)
		if err != nil {
			return nil, unanswered(endpoint, err)
		}
		req.Header.Set("Authorization", "Bearer "+token)
	}
	res, err := c.http.Do(req)
	if err != nil {
		return nil, unanswered(endpoint, err)
	}
	defer res.Body.Close()
	data, err := io.ReadAll(http.MaxBytesReader(nil, res.Body, maxReply))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, fmt.Errorf("/%s answered with more than %d bytes", endpoint, maxReply)
	} else if err != nil {
		return nil, unanswered(endpoint, err)
	}
	var r reply
	if json.Unmarshal(wire.Trim(data), &r) != nil {
		r = reply{} // half of a verdict is none
	}
	r.endpoint, r.status = endpoint, res.StatusCode
	r.date, _ = http.ParseTime(res.Header.Get("Date")) // it may have none
	if moved, err := res.Location(); err == nil && endpoint == "supported" {
		moved.User, moved.RawQuery, moved.Fragment = nil, "", ""
		r.movedTo = strings.TrimSuffix(moved.String(), "/supported")
	}
	return &r, nil
}

func unanswered(endpoint string, err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return fmt.Errorf("/%s: %w", endpoint, err)
}

// reply holds any of the shapes that a facilitator answers with.
type reply struct {
	endpoint string
	status   int
	date     time.Time
	// movedTo is the base URL that /supported redirects to.
	movedTo string

	Kinds []kind `json:"kinds"`
	// Signers maps a network, or "eip155:*", to addresses. It is read only for escrow, so another shape stops nothing else.
	Signers json.RawMessage `json:"signers"`

	IsValid       *bool  `json:"isValid"`
	InvalidReason string `json:"invalidReason"`

	Success     *bool   `json:"success"`
	Transaction string  `json:"transaction"`
	Network     string  `json:"network"`
	ErrorReason *string `json:"errorReason"`
	Payer       *string `json:"payer"`

	// ErrorType is CDP's word on the call itself. It says nothing of the payment.
	ErrorType string `json:"errorType"`
}

// turnedAway reports whether the status is about the board's account or rate, and not the payment.
func (r *reply) turnedAway() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusPaymentRequired || r.status == http.StatusTooManyRequests
}

// hintsAtTransfer reports whether the body says that money may have moved, whatever the status.
func (r *reply) hintsAtTransfer() bool {
	return r.Transaction != "" || r.Success != nil && *r.Success ||
		r.ErrorReason != nil && (*r.ErrorReason == x402.ReasonPending || *r.ErrorReason == x402.ReasonNonceUsed)
}

// problem describes a reply that doesn't answer what was asked.
func (r *reply) problem() error {
	what := "no x402 reply"
	if reason := cmp.Or(r.ErrorType, r.InvalidReason); code.MatchString(reason) {
		what = "the error " + reason
	}
	switch {
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
		return fmt.Errorf("/%s answered HTTP %d with %s: %w", r.endpoint, r.status, what, ErrCredentials)
	case r.status/100 == 3 && r.movedTo != "":
		what += fmt.Sprintf(": it has moved to %q; redirects aren't followed, so set that URL if you trust it", r.movedTo)
	case r.status/100 == 3:
		what += ": redirects aren't followed"
	}
	return fmt.Errorf("/%s answered HTTP %d with %s", r.endpoint, r.status, what)
}
