package server

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/automata-board/automata/internal/auth/keyring"
)

const (
	// renewalWarning is how long before its end a certificate is reported.
	renewalWarning = 14 * 24 * time.Hour
	// keysPath tells one board from another.
	keysPath = "/.well-known/jwks.json"
)

func (d *doctor) checkCertificate(context.Context) finding {
	const renew = "renew the certificate in --tls-cert, and restart the board"
	switch {
	case d.anyWrong("tls-cert"):
		return blocked("settings")
	case d.tls == nil:
		return skipped("no --tls-cert is set, so any TLS is a proxy's")
	}
	leaf, now := d.tls.Certificates[0].Leaf, d.Now()
	until := leaf.NotAfter.Format(time.DateOnly)
	parts := []finding{passed("the certificate fits its key, and is valid until %s", until)}
	switch {
	case now.Before(leaf.NotBefore):
		parts[0] = failed("the certificate isn't valid before %s", leaf.NotBefore.Format(time.RFC3339)).fixBy("change --tls-cert, or %s", setClock)
	case now.After(leaf.NotAfter):
		parts[0] = failed("the certificate expired on %s", until).fixBy(renew)
	case now.Add(renewalWarning).After(leaf.NotAfter):
		parts[0] = warned("the certificate expires on %s", until).fixBy(renew)
	}
	if d.PublicURL != "" && !d.anyWrong("public-url") && leaf.VerifyHostname(d.publicURL.Hostname()) != nil {
		parts = append(parts, warned("it is not for %s", d.publicURL.Hostname()).
			fixBy("unless a proxy has its own certificate for the host of --public-url, give --tls-cert one for it"))
	}
	return together(parts...)
}

func (d *doctor) checkPorts(ctx context.Context) finding {
	if d.serving {
		return passed("the board is listening")
	}
	var parts []finding
	var taken []string
	for _, port := range []struct{ flag, address string }{{"--listen", d.Listen}, {"--grpc-listen", d.GRPCListen}, {"--metrics-listen", d.MetricsListen}} {
		if port.address == "" {
			continue
		}
		switch l, err := new(net.ListenConfig).Listen(ctx, "tcp", port.address); {
		case errors.Is(err, syscall.EADDRINUSE):
			taken = append(taken, port.flag)
		case err != nil:
			parts = append(parts, failed("%v", err).fixBy("change %s", port.flag))
		default:
			defer l.Close() // it stays open meanwhile, so that two flags with one port clash
		}
	}
	if flags := strings.Join(taken, ", "); flags != "" {
		parts = append(parts, warned("in use already: %s", flags).fixBy("unless it is this board that listens there, change %s", flags))
	}
	if parts == nil {
		return passed("they are free")
	}
	return together(parts...)
}

func (d *doctor) checkPublicURL(ctx context.Context) finding {
	switch {
	case d.anyWrong("public-url", "tls-cert"):
		return blocked("settings")
	case d.PublicURL != "":
	case isLoopback((&url.URL{Host: d.Listen}).Hostname()):
		return skipped("no --public-url is set, and only this machine can reach --listen")
	default:
		return warned("links, payments and sign-ins would name the address of --listen, or 127.0.0.1").fixBy("set --public-url to the URL that clients use")
	}
	reach := d.checkReach(ctx)
	if d.publicURL.Scheme == "http" && !isLoopback(d.publicURL.Hostname()) {
		return together(reach, warned("tokens and payments would travel unencrypted").fixBy("make --public-url https, with --tls-cert or a proxy"))
	}
	return reach
}

// checkReach asks the public URL for the board's receipt keys. If no board listens yet, the doctor answers in its place.
func (d *doctor) checkReach(ctx context.Context) finding {
	const fix = "correct --public-url, or have its DNS name, proxy and certificate lead to --listen"
	mark := rand.Text()
	stop, standingIn := d.standIn(ctx, mark)
	defer stop()
	status, body, err := fetch(ctx, d.publicURL.String()+keysPath)
	var set jose.JSONWebKeySet
	isBoard := status == http.StatusOK && json.Unmarshal(body, &set) == nil && len(set.Keys) > 0
	switch {
	case err != nil:
		return failed("%s gives no answer from here: %v", d.publicURL, err).fixBy(fix)
	case string(body) == mark:
		return passed("%s leads to --listen, so it will reach this board", d.publicURL)
	case isBoard && slices.ContainsFunc(set.Keys, d.isOwnKey):
		return passed("%s reaches this board", d.publicURL)
	case isBoard && d.boardKeys == nil && (d.database == nil || d.database.Schema > 0):
		return skipped("a board answers there, and only the right key can tell whether it is this one")
	case isBoard:
		return failed("%s reaches another board", d.publicURL).fixBy("correct --public-url or, if that is the board that you mean, --data, --database and --secret-key")
	case standingIn && status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		return warned("%s answers HTTP %d, as a proxy does that waits for a healthy node", d.publicURL, status).
			fixBy("see that the proxy leads to --listen, and check again once the board runs")
	}
	return failed("%s answers HTTP %d, and not as a board does", d.publicURL, status).fixBy(fix)
}

func (d *doctor) isOwnKey(key jose.JSONWebKey) bool {
	return slices.ContainsFunc(d.boardKeys, func(own *keyring.Key) bool { return own.Signer.Public().(ed25519.PublicKey).Equal(key.Key) })
}

// standIn answers at --listen, if that is free, with a mark. Its status is 503, so that no balancer takes it for a node.
func (d *doctor) standIn(ctx context.Context, mark string) (stop func(), listening bool) {
	if d.serving {
		return func() {}, false
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", d.Listen)
	if err != nil {
		return func() {}, false
	}
	if d.tls != nil {
		l = tls.NewListener(l, d.tls)
	}
	server := &http.Server{
		ReadHeaderTimeout: headerTimeout, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelWarn),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusServiceUnavailable)
			_, _ = io.WriteString(w, mark) // a mark that doesn't arrive fails the check
		}),
	}
	done := make(chan error)
	go func() { done <- server.Serve(l) }()
	return func() {
		_ = server.Close() // only the listener's closing can fail
		<-done
	}, true
}

// fetch follows no redirect, as the board's clients don't.
func fetch(ctx context.Context, address string) (status int, body []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, nil, err
	}
	res, err := (&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return 0, nil, err
	}
	defer res.Body.Close()
	body, err = io.ReadAll(io.LimitReader(res.Body, 64<<10))
	return res.StatusCode, body, err
}
