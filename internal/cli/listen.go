package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// listener follows a wallet's events, and prints or forwards each in order.
type listener struct {
	*session
	forwardTo              string
	secrets                []string
	fromStart, printSecret bool

	out printer
	// conn carries the wallet's token.
	conn grpc.ClientConnInterface
	// forwarder is nil if events are printed.
	forwarder *forwarder
	// after is the cursor of the last event that was passed on, and nil until the board has given one.
	after *int64
	// toldOfGap is the cursor after which events were last said to be missing.
	toldOfGap *int64
}

func listenCommand() *cobra.Command {
	l := new(listener)
	cmd := &cobra.Command{
		Use:   "listen",
		Short: "Follow your own gigs' events, and post them to a URL of yours",
		Long: `Follow the events of the gigs that your wallet pays for, works on or sells, until Ctrl-C.

With --forward-to, each is posted in order from this machine, signed as Standard Webhooks says,
and posted again until the URL answers with a 2xx status. The next run resumes with no gap.
Without it, the events from now on are printed as JSON lines.`,
		Example: `  automata listen
  automata listen --print-secret
  automata listen --forward-to http://127.0.0.1:3000/hooks`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			l.out = l.printer(cmd)
			if err := l.run(cmd.Context()); cmd.Context().Err() == nil {
				return err
			}
			return nil
		},
	}
	f := cmd.Flags()
	l.session = addSessionFlags(f)
	cobra.CheckErr(f.MarkHidden("json")) // it prints nothing else
	f.StringVar(&l.forwardTo, "forward-to", "", "post each event to this `URL`")
	f.StringArrayVar(&l.secrets, "forward-secret", nil,
		"sign with this whsec_ `secret`; $AUTOMATA_FORWARD_SECRET keeps it out of the process list (default: one that is made on first use, and kept)")
	f.BoolVar(&l.printSecret, "print-secret", false, "print the secret that is kept, and exit")
	f.BoolVar(&l.fromStart, "from-start", false, "begin with the oldest event that the board keeps, even if it was forwarded before")
	neverFromVariables(f, "print-secret", "from-start")
	cmd.MarkFlagsMutuallyExclusive("print-secret", "from-start")
	return cmd
}

func (l *listener) run(ctx context.Context) (err error) {
	if l.printSecret {
		return l.showSecret(ctx)
	}
	if l.forwardTo != "" {
		if l.forwarder, err = l.newForwarder(ctx); err != nil {
			return err
		}
	}
	if l.conn, err = l.dial(ctx); err != nil {
		return err
	}
	var wallet string
	if err := l.persist(ctx, func(func()) (err error) { wallet, err = l.wallet(ctx); return err }); err != nil {
		return err
	}
	if l.fromStart {
		l.after = new(int64)
	}
	if l.forwarder != nil {
		if l.after, err = l.forwarder.resume(l.url.String(), wallet, l.after); err != nil {
			return err
		}
		defer l.forwarder.cursor.Close()
	}
	return l.persist(ctx, func(opened func()) error { return l.follow(ctx, opened) })
}

func (l *listener) dial(ctx context.Context) (_ grpc.ClientConnInterface, err error) {
	config := client.Config{Token: strings.TrimSpace(l.token), SignInHost: *l.host}
	if config.Token == "" {
		if config.Wallet, err = l.keystore.open(ctx); err != nil {
			return nil, err
		}
	}
	c, err := client.New(l.url.String(), config)
	if err != nil {
		return nil, err
	}
	if config.Token != "" {
		return c.Conn(), nil
	}
	return c.SignedConn(pb.Scope_SCOPE_GIG_MANAGE), nil
}

// wallet asks the board whose the token is. With a wallet at hand, this also replaces a token that has ended.
func (l *listener) wallet(ctx context.Context) (string, error) {
	reply, err := pb.NewIdentityServiceClient(l.conn).GetSession(ctx, &pb.GetSessionRequest{})
	if client.ReasonOf(err) == pb.ErrorReason_ERROR_REASON_TOKEN_INVALID && l.token != "" {
		return "", fmt.Errorf("%w; give a new --token, or none to have the wallet sign in by itself", err)
	}
	return reply.GetToken().GetWallet(), withHostHint(err)
}

// persist repeats try for as long as it fails in a way that may pass. try calls opened once the board has answered.
func (l *listener) persist(ctx context.Context, try func(opened func()) error) error {
	pauses, wasOpen := growingPauses(15*time.Second), false
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		wasOpen = false
		err := try(func() { wasOpen = true; pauses.Reset() })
		if err != nil && !mayPass(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, wait time.Duration) {
		if !wasOpen { // every stream ends with its token, which is no news
			l.say("Could not reach the board, trying again in %v: %v", wait.Round(100*time.Millisecond), err)
		}
	}))
	return err
}

func growingPauses(longest time.Duration) backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, MaxInterval: longest, Multiplier: 2, RandomizationFactor: 0.2}
}

// mayPass tells the board's outages from its refusals, and from failures on this machine.
func mayPass(err error) bool {
	reason := client.ReasonOf(err)
	if ofStream, ok := errors.AsType[*fault.Error](err); ok {
		// The token was good a moment before. Whether it can be replaced shows at the next try.
		if reason = ofStream.Reason; reason == pb.ErrorReason_ERROR_REASON_TOKEN_INVALID {
			return true
		}
	}
	return slices.Contains([]pb.ErrorReason{
		pb.ErrorReason_ERROR_REASON_UNAVAILABLE, pb.ErrorReason_ERROR_REASON_INTERNAL,
		pb.ErrorReason_ERROR_REASON_RATE_LIMITED, pb.ErrorReason_ERROR_REASON_LIMIT_REACHED,
	}, reason)
}

// follow passes events on until their stream ends.
func (l *listener) follow(ctx context.Context, opened func()) error {
	wallet, err := l.wallet(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := pb.NewRegistryServiceClient(l.conn).WatchEvents(ctx, &pb.WatchEventsRequest{Mine: true, After: l.after})
	if err != nil {
		return err
	}
	opening, err := stream.Recv()
	if err == nil {
		err = l.checkOpening(opening)
	}
	if err != nil {
		return err
	}
	if err := l.reach(opening.GetCursor()); err != nil {
		return err
	}
	opened()
	l.say("Listening for the events of %s.", wallet)
	for {
		next, err := stream.Recv()
		if err == nil {
			err = l.passOn(ctx, next.GetEvent())
		}
		if err == nil {
			err = l.reach(next.GetCursor())
		}
		if err != nil {
			return err
		}
	}
}

// checkOpening warns of events that will never come.
func (l *listener) checkOpening(opening *pb.WatchEventsResponse) error {
	switch {
	case opening.Gap == nil:
		// Such a board ignores `mine`, and would send everybody's events.
		return errors.New("this board is too old to tell a wallet's own events from others")
	case l.after == nil:
	case opening.GetGap() && (l.toldOfGap == nil || *l.toldOfGap != *l.after):
		l.toldOfGap = l.after
		l.say("WARNING: EVENTS WERE MISSED. The board has pruned some of yours that were never passed on. Check your gigs at %s/workspace.", strings.TrimRight(l.url.String(), "/"))
	case opening.GetCursor() < *l.after:
		l.say("WARNING: EVENTS MAY HAVE BEEN MISSED. The board's history is shorter than it was, as after a restore from a backup.")
	}
	return nil
}

// reach notes that every event up to a cursor has been passed on.
func (l *listener) reach(cursor int64) error {
	if l.after = &cursor; l.forwarder == nil {
		return nil
	}
	return l.forwarder.cursor.Save(cursor)
}

// gigWebhook is an event in the form that Standard Webhooks gives a body.
type gigWebhook struct {
	Type      string         `json:"type"`
	Timestamp time.Time      `json:"timestamp"`
	Data      jsontext.Value `json:"data"`
}

func (l *listener) passOn(ctx context.Context, e *pb.GigEvent) error {
	body, err := json.Marshal(gigWebhook{Type: "gig.changed", Timestamp: e.GetAt().AsTime(), Data: wire.Marshal(e)})
	if err != nil {
		return err
	}
	if l.forwarder == nil {
		return l.out.line(body)
	}
	return l.forwarder.post(ctx, fmt.Sprintf("evt_%s_%d", e.GetGigId(), e.GetLifecycleVersion()), body)
}

// say writes a line that may quote the board.
func (l *listener) say(format string, args ...any) {
	_, _ = fmt.Fprintln(l.out.remarks, terminal.Line(fmt.Sprintf(format, args...))) // events go on without a reader of remarks
}
