package upgrade

import (
	"archive/zip"
	"crypto/ecdsa"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/auth/wallet"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestMain(m *testing.M) { binarytest.Main(m) }

// The commands name their files after the board's URL, so it is the same in every run.
// It is no machine's name: they reach it through a proxy on loopback.
const boardURL = "http://board.invalid"

// The folders of a sample.
const (
	dataFolder   = "data"
	backupFolder = "backup"
	// remoteFolder is of a second board, which has a remote facilitator.
	remoteFolder = "remote"
	// sessionFolder has the homes of those who played the recorded session.
	sessionFolder = "session"
	buyerHome     = "buyer"
	workerHome    = "worker"
)

const reward = 50_000

// record says what a release was doing when it was killed.
type record struct {
	Now time.Time
	// Staff is an operator and a reviewer, and StaffToken has both scopes.
	Staff, StaffToken string
	// Each gig has the reward. All but the first have their cheque.
	Open, Claimed, Delivered, Disputed gig
	// Interrupted is the request of a post that was paid for, and whose reply never arrived.
	Interrupted json.RawMessage
	// Work is a request to the hub's own agent, whose scope is approved.
	Work   string
	Remote unsettled
	// Reruns work at any later time. Endings finish the gigs, on a board whose clock stands at Now.
	Reruns, Endings []rerun
	// Session is what the release's commands and its own board said to each other, on a third board.
	Session []exchange
}

// unsettled is the money that was on its way on the board with a remote facilitator.
type unsettled struct {
	OperatorToken string
	// Held and InFlight are posts. The facilitator gave nonsense for one fee, and had yet to answer for the other.
	Held, InFlight json.RawMessage
	// Delivered has a cheque, which is not cashed yet.
	Delivered gig
}

// exchange is one HTTP request with its reply.
type exchange struct {
	At                time.Time
	Method, URI, Body string
	Header            http.Header
	Status            int
	Reply             string
}

type gig struct{ ID, BuyerGrant, WorkerGrant string }

// A rerun is a command that must use what the release stored.
type rerun struct {
	command
	// Want has texts that it must print, or send to the board.
	Want []string
}

type command struct {
	Home  string
	Args  []string
	Stdin string
}

// sample is an unpacked copy of one file of testdata.
type sample struct {
	t    *testing.T
	root string
	record
}

func eachRelease(t *testing.T, test func(*testing.T, *sample)) {
	names, _ := filepath.Glob("testdata/*.zip")
	if len(names) < release.DataFormat {
		t.Fatalf("the samples are %v, and there have been at least %d releases", names, release.DataFormat)
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".zip"), func(t *testing.T) {
			s := &sample{t: t, root: t.TempDir()}
			packed, err := zip.OpenReader(name)
			must(t, err)
			defer packed.Close()
			must(t, os.CopyFS(s.root, packed))
			text, err := os.ReadFile(filepath.Join(s.root, "record.json"))
			must(t, err)
			must(t, json.Unmarshal(text, &s.record))
			test(t, s)
		})
	}
}

func (s *sample) stopped() time.Time { return s.Now }

func (s *sample) serve(folder string, now func() time.Time, tune ...func(*server.Config)) *servertest.Server {
	return servertest.Start(s.t, servertest.OnSQLite, func(c *server.Config) {
		c.Data, c.Now, c.PublicURL = filepath.Join(s.root, folder), now, boardURL
		c.Operators, c.Reviewers = []string{s.Staff}, []string{s.Staff}
		for _, f := range tune {
			f(c)
		}
	})
}

// config gives a path in a user's configuration folder.
func (s *sample) config(home string, path ...string) string {
	return filepath.Join(s.root, home, ".config", "automata", filepath.Join(path...))
}

func (s *sample) key(home string) *ecdsa.PrivateKey {
	key, err := wallet.Open(s.config(home, "wallet.json"), "")
	must(s.t, err)
	return key
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
