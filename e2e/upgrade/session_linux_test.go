package upgrade

import (
	"flag"
	"testing"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

var oldCommands = flag.Bool("old-commands", false, "run the commands of the binary in $AUTOMATA_TEST_BINARY against this build's board")

// asRecorded gives a board the settings of the one that a session was recorded on.
func asRecorded(c *server.Config) {
	c.PublicURL, c.PayTo, c.Reviewers = boardURL, facilitatortest.PayTo, nil
}

// playSession takes gigs to each of their ends, one request at a time, so that it can be replayed.
func (s shell) playSession() {
	s.run(as(buyerHome, "wallet"), "balance")
	s.run(as(buyerHome, "gigs", "cancel", s.post("Never mind")), "CANCELLED")

	deliver := func(text string) string {
		id := s.post(text)
		s.run(as(workerHome, "gigs", "list"), id)
		s.run(tool(workerHome, "claim_next_gig", `{"wait_seconds":0}`), id)
		s.run(tool(buyerHome, "authorize_reward", ofGig(id)), "AUTHORIZED")
		s.run(tool(workerHome, "deliver_gig", delivering(id)), "DELIVERED")
		s.run(as(buyerHome, "gigs", "result", id), "five")
		return id
	}
	id := deliver("Add 2 and 3")
	s.run(as(buyerHome, "gigs", "accept", id), "PAID")
	s.run(as(buyerHome, "gigs", "show", id), "CLOSED")
	s.run(as(buyerHome, "gigs", "receipt", id))
	s.run(as(buyerHome, "gigs", "dispute", deliver("Add 2 and 4"), "--reason", "Wrong."))

	id = s.post("Add 2 and 5")
	s.run(tool(workerHome, "claim_gig", ofGig(id)))
	s.run(tool(workerHome, "abandon_gig", ofGig(id)))
	s.run(as(buyerHome, "gigs", "list", "--mine"), id)
	s.run(as(buyerHome, "token", "list"), "account:manage")
}

// This adds what a replay can't hold: tunnels, streams and waiting.
func TestCommandsOfAnotherBuildWorkWithThisBoard(t *testing.T) {
	if !*oldCommands {
		t.Skip("it runs with -old-commands")
	}
	s := shell{t, t.TempDir(), startFront(t, servertest.Start(t, asRecorded).URL)}
	s.playSession()

	s.start(as(workerHome, "work", "--min-reward", "0.06", "--", "sh", "-c", "echo halfway >&2; tr a-z A-Z")).await("waiting for gigs")
	posted := s.run(as(buyerHome, "post", "--reward", "0.06", "--wait", "--accept", "shout this"), "halfway", "SHOUT THIS", "reward PAID")
	s.run(as(buyerHome, "gigs", "watch", s.find(`posted gig (`+anID+`)`, posted)), "CLOSED")

	s.start(as(workerHome, "sim", "worker"))
	s.run(as(buyerHome, "sim", "buyer"))
	s.run(as(buyerHome, "login", "--scopes", "work:read"))
	s.run(as(buyerHome, "token", "list"), "work:read")
	s.run(as(buyerHome, "hub", "agent", "search"), "astra6")
	s.run(as(buyerHome, "hub", "stats"))
}
