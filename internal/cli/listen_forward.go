package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/transport/receiver"
)

// longestForwardPause bounds the wait between two posts of one event, whatever the receiver asks for.
const longestForwardPause = time.Minute

// forwarder posts events to the user's receiver, and keeps how far it has got.
type forwarder struct {
	to      *receiver.Receiver
	secrets receiver.Secrets
	book    localstate.Book
	// cursor is nil before resume.
	cursor *localstate.Cursor
	say    func(format string, args ...any)
}

func (l *listener) showSecret(ctx context.Context) error {
	if len(l.secrets) > 0 {
		return errors.New("--forward-secret is set, so the secret that is kept would not be used")
	}
	book, err := localstate.Open()
	if err != nil {
		return err
	}
	secret, _, err := book.ForwardSecret(ctx, receiver.NewSecret())
	if err == nil {
		_, err = fmt.Fprintln(l.out.out, secret)
	}
	return err
}

func (l *listener) newForwarder(ctx context.Context) (f *forwarder, err error) {
	f = &forwarder{say: l.say}
	if f.to, err = receiver.Parse(l.forwardTo); err != nil {
		return nil, fmt.Errorf("--forward-to: %w", err)
	}
	if f.book, err = localstate.Open(); err != nil {
		return nil, err
	}
	secrets, source := l.secrets, "--forward-secret"
	if len(secrets) == 0 {
		secrets = make([]string, 1)
		if secrets[0], source, err = f.book.ForwardSecret(ctx, receiver.NewSecret()); err != nil {
			return nil, err
		}
	}
	if f.secrets, err = receiver.ParseSecrets(secrets...); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	} else if f.secrets.Empty() {
		return nil, fmt.Errorf("%s holds no secret", source)
	}
	l.say("Signing with the secret in %s.", source)
	return f, nil
}

// resume opens the cursor, and gives where to begin: at from if that is set, else where the last run stopped.
// nil stands for now.
func (f *forwarder) resume(board, wallet string, from *int64) (after *int64, err error) {
	if f.cursor, err = f.book.Cursor(board, wallet, string(f.to.Digest)); err != nil {
		return nil, err
	}
	begin := "from the start"
	if after = from; from == nil {
		if after, err = f.cursor.Load(); err != nil {
			f.cursor.Close()
			return nil, fmt.Errorf("%w; --from-start sends every event again", err)
		}
		if begin = "from where the last run stopped"; after == nil {
			begin = "from now on"
		}
	}
	f.say("Forwarding to %s, %s.", f.to.Origin, begin)
	return after, nil
}

// post returns once the receiver has taken the event, or the context has ended. To skip an event would leave a gap.
func (f *forwarder) post(ctx context.Context, id string, body []byte) error {
	for pauses := growingPauses(longestForwardPause); ; {
		failure := f.to.Post(ctx, f.secrets, receiver.Message{ID: id, At: time.Now(), Body: body})
		if failure == nil {
			f.say("Forwarded %s.", id)
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		wait := min(max(pauses.NextBackOff(), failure.RetryAfter), longestForwardPause)
		f.say("Could not forward %s, trying again in %v: %s", id, wait.Round(100*time.Millisecond), failure.Message)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
