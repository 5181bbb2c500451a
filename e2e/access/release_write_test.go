package access_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

var releaseNumber = flag.Int("release", 0, "write the data of a board with one of everything to testdata/`FORMAT`")

var (
	reads     = regexp.MustCompile(`^(Get|List|Search|Discover)`)
	notOfData = regexp.MustCompile(`^Get(Health|Protocols|PostingFee|QuoteTerms|MissionProofTemplate|OAuthConsent|SimulatorEscrow)$`)
	// transient tables are empty on a board at rest.
	transient = []string{"nodes", "probes", "index_purges"}
)

// writer fills a board, and records what it answers.
type writer struct {
	*world
	record
}

func TestWriteRelease(t *testing.T) {
	if *releaseNumber == 0 {
		t.Skip("it runs with -release")
	} else if *releaseNumber != release.DataFormat {
		t.Fatalf("this build writes format %d, and can't write another", release.DataFormat)
	}
	w := startWriter(t)
	w.fillHub()
	w.fillBoard()
	w.fillMarket()
	w.fillOperatorsTables()
	w.addReadings()
	// The second answers are of a board that the first readings have changed, as they will be when it is opened.
	for range 2 {
		w.awaitWebhooks()
		for i, q := range w.Readings {
			got := w.ask(q)
			// The webhooks' receivers are a setting, and no part of the data.
			if setting := got.Descriptor().Fields().ByName("receivers"); setting != nil {
				got.Clear(setting)
			}
			w.Readings[i].Reply = prototext.MarshalOptions{}.Format(got)
		}
	}
	for name, rows := range w.tables() {
		if rows == "" && !slices.Contains(transient, name) {
			t.Errorf("the table %s is empty: make something that fills it", name)
		}
	}
	if !t.Failed() {
		w.save(filepath.Join("testdata", strconv.Itoa(*releaseNumber)))
	}
}

// startWriter begins two hours early, so that some events have been pruned by the time of the record.
func startWriter(t *testing.T) *writer {
	w := &writer{record: record{
		Now: time.Now().Truncate(time.Second), NewKey: strings.Repeat("cd", 32), Files: map[string]string{}, Readers: map[string]string{},
	}}
	var early atomic.Int64
	early.Store(int64(2 * time.Hour))
	w.world = newWorld(t, w.settings, func(c *server.Config) {
		c.Now = func() time.Time { return w.Now.Add(-time.Duration(early.Load())) }
		// Quotas are counted only under a rate limit.
		c.EventRetention, c.RateLimit = time.Hour, 1_000_000
	})
	w.Staff = w.object("staff")
	w.object("revokedGig")
	early.Store(0)
	w.Advance(0)
	clear(w.objects)
	return w
}

// create makes objects whose ids must differ.
func (w *writer) create(names ...string) {
	for _, name := range names {
		delete(w.objects, "unique")
		w.object(name)
	}
	delete(w.objects, "unique")
}

func (w *writer) fillHub() {
	w.create("barredWallet", "deliveredWork", "acceptedHubWork", "submittedMission", "ownedAgent", "signedChallenge")
	// The first buyer is barred, and has spent its money.
	w.keys[owner], w.objects = servertest.NewKey(), map[string]string{}
	w.create("disputedQuote")
}

func (w *writer) fillBoard() {
	posted := w.Post(w.keys[owner], func(task *pb.TaskDelegation) { task.RewardAmount = new("50000") })
	w.objects["rewardedGig"], w.objects["patronGrant"] = posted.GetGig().GetGigId(), posted.GetTunnelGrant().GetToken()
	w.objects["workerGrant"] = w.Claim(w.object("rewardedGig"), w.object("provider")).GetTunnelGrant().GetToken()
	w.Post(w.keys[owner], func(task *pb.TaskDelegation) {
		task.Title, task.Tags = "Résumé of 東京 'quoted'", []string{"travel"}
	})
	// SQLite indexes the words of open gigs 64 at a time, so some of these are in its index and some wait.
	for range 64 {
		w.Post(w.keys[owner])
	}
	w.Acceptance = reading{RPC: "ActOnGig", Bearer: w.object("patronGrant"),
		Request: w.expand(`id:"$deliveredGig" type:MESSAGE_TYPE_TASK_ACCEPTANCE payload{gig_id:"$deliveredGig"}` + envelope)}
}

// addReadings asks every RPC that reads, as its row of the table does.
func (w *writer) addReadings() {
	for _, row := range table {
		if reads.MatchString(row.rpc) && !notOfData.MatchString(row.rpc) {
			delete(w.objects, "unique")
			var bearer string
			if row.needs.kind == pb.Access_ACCESS_GRANT {
				bearer = w.object(string(row.by))
			} else {
				bearer = w.signIn(row.by, trial{w.world, row}.scopes()...)
			}
			w.read(bearer, row.rpc, row.request)
		}
	}
	w.create("order", "heldPayment")
}

func (w *writer) read(bearer, rpc, request string) {
	w.Readings = append(w.Readings, reading{RPC: rpc, Bearer: bearer, Request: w.expand(request)})
}

// later adds a step for the release that opens the data.
func (w *writer) later(bearer, rpc, request, reply string) {
	w.Steps = append(w.Steps, reading{RPC: rpc, Bearer: bearer, Request: request, Reply: reply})
}

// awaitWebhooks lets the receiver take them all. The board that opens the data has no receiver, and would fail a pending one.
func (w *writer) awaitWebhooks() {
	for w.query(`SELECT id FROM webhooks WHERE due_at > 0`) != "" {
		w.Advance(0)
	}
}

func (w *writer) save(folder string) {
	ctx, snapshot, database := w.t.Context(), w.t.TempDir(), pgtest.Database(w.t)
	w.must(os.MkdirAll(folder, 0o750))
	w.must(store.Backup(ctx, w.Config().Data, snapshot))
	save := func(name string, data []byte, err error) {
		w.must(err)
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		_, err = zip.Write(data)
		w.must(errors.Join(err, zip.Close(), os.WriteFile(filepath.Join(folder, name+".gz"), packed.Bytes(), 0o600)))
	}
	data, err := os.ReadFile(filepath.Join(snapshot, store.File))
	save(store.File, data, err)
	_, err = store.Move(ctx, snapshot, database)
	w.must(err)
	data, err = exec.CommandContext(ctx, "pg_dump", "--inserts", "--no-owner", "--no-privileges", database).Output()
	// Commands of psql and comments are no part of the data.
	save("postgres.sql", regexp.MustCompile(`(?m)^(\\(un)?restrict|--).*\n`).ReplaceAll(data, nil), err)
	data, err = json.Marshal(w.record)
	save("record.json", data, err)
}
