package server_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/automata-board/automata/internal/servertest"
)

func TestStoppedServerLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	t.Run("a board's life", func(t *testing.T) {
		s := servertest.Start(t)
		s.Claim(s.Post(servertest.NewKey()).GetGig().GetGigId(), "worker")
		s.Restart()
		s.Post(servertest.NewKey())
	})
}
