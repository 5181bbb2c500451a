package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"

	"github.com/nats-io/nats.go"
)

var errNATSURL = errors.New("it is not a URL like nats://user:password@host:4222")

// Probe sends a request to itself through NATS, as one node would to another. No node hears it.
func Probe(ctx context.Context, urls string) error {
	// A refusal is read from LastError. The library's own handler would print it.
	conn, err := nats.Connect(urls, nats.Name("automata doctor"), nats.NoReconnect(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if _, ok := errors.AsType[*url.Error](err); ok {
		return errNATSURL // the library's error quotes the password
	} else if err != nil {
		return err
	}
	defer conn.Close()
	subject := "automata.v1.probe." + rand.Text()
	if _, err := conn.Subscribe(subject, func(m *nats.Msg) { _ = m.Respond(nil) }); err != nil { // a lost reply fails the request
		return err
	}
	if _, err := conn.RequestWithContext(ctx, subject, nil); err != nil {
		return fmt.Errorf("a test message didn't arrive: %w", errors.Join(err, conn.LastError()))
	}
	return nil
}
