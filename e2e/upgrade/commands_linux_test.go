package upgrade

import (
	"testing"
	"time"

	"github.com/automata-board/automata/internal/testing/party"
)

// The commands run on the real clock, by which the samples' gigs have long ended. So a rerun asks
// only that the command finds its files and sends what they hold.
func TestCommandsFindWhatEveryReleaseStored(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, s *sample) {
		sh := shell{t, s.root, startFront(t, s.serve(dataFolder, time.Now).URL)}
		for _, r := range s.Reruns {
			sh.start(r.command).await(r.Want...).kill()
		}
	})
}

func TestCommandsFinishTheGigsThatEveryReleaseBegan(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, s *sample) {
		board, worker := s.serve(dataFolder, s.stopped), party.Of(s.key(workerHome))
		sh, had := shell{t, s.root, startFront(t, board.URL)}, balance(board, worker)
		for _, r := range s.Endings {
			sh.run(r.command, r.Want...)
		}
		if got := balance(board, worker) - had; got != 3*reward {
			t.Errorf("the worker got %d, want three rewards", got)
		}
	})
}
