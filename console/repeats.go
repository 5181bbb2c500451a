package console

import (
	"net/url"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/automata-board/automata/internal/auth/secret"
)

const (
	// onceField holds a random key that is new each time that a form is drawn.
	onceField     = "once"
	minOnceLength = 26
	// repeatWindow is short, since an outcome may hold a new token.
	repeatWindow = 10 * time.Minute
	maxRepeats   = 4096
)

// repeats gives a form that is sent twice one effect, and the same success both times. It is
// one node's memory. Where a repeat reaches another, the revision that the form names stops it.
type repeats struct {
	running singleflight.Group
	done    *lru.Cache[secret.Digest, remembered]
}

type remembered struct {
	outcome
	until time.Time
}

func newRepeats() *repeats {
	done, _ := lru.New[secret.Digest, remembered](maxRepeats) // fails only for a size below 1
	return &repeats{done: done}
}

// once runs a form unless it has succeeded or is running. Only its sender knows the
// form's key, so only its sender gets the outcome again.
func (r *repeats) once(form url.Values, run func() (outcome, error)) (outcome, error) {
	if len(form.Get(onceField)) < minOnceLength {
		return run()
	}
	key := secret.Sum(form.Encode())
	shared, err, _ := r.running.Do(string(key), func() (any, error) {
		if earlier, ok := r.done.Get(key); ok && time.Now().Before(earlier.until) {
			return earlier.outcome, nil
		}
		o, err := run()
		if err == nil {
			r.done.Add(key, remembered{o, time.Now().Add(repeatWindow)})
		}
		return o, err
	})
	return shared.(outcome), err
}
