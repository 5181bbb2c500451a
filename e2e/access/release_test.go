package access_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

var release = flag.String("release", "", "write the data of a board with one of everything to testdata/`NAME`")

// record is what a release answered about its data, on a clock that stood still.
type record struct {
	Now      time.Time
	Staff    string
	Readings []reading
	// Acceptance cashes a cheque that the release sealed.
	Acceptance reading
}

type reading struct{ RPC, Bearer, Request, Reply string }

func (r record) settings(c *server.Config) {
	c.Now, c.PublicURL, c.SecretKey = func() time.Time { return r.Now }, "https://board.example", servertest.SecretKey
	if r.Staff != "" {
		c.Operators, c.Reviewers = append(c.Operators, r.Staff), append(c.Reviewers, r.Staff)
	}
}

var (
	reads     = regexp.MustCompile(`^(Get|List|Search|Discover)`)
	notOfData = regexp.MustCompile(`^Get(Health|Protocols|PostingFee|QuoteTerms|MissionProofTemplate)$`)
)

func TestWriteRelease(t *testing.T) {
	if *release == "" {
		t.Skip("it runs with -release")
	}
	r := record{Now: time.Now().Truncate(time.Second)}
	w := newWorld(t, r.settings)
	r.Staff = w.object("staff")
	for _, name := range []string{"barredWallet", "deliveredWork", "acceptedHubWork", "submittedMission", "ownedAgent", "signedChallenge"} {
		w.object(name)
		delete(w.objects, "unique")
	}
	// The first buyer is barred, and has spent its money.
	w.keys[owner], w.objects = servertest.NewKey(), map[string]string{}
	w.object("disputedQuote")
	posted := w.Post(w.keys[owner], func(task *pb.TaskDelegation) { task.RewardAmount = new("50000") })
	w.objects["rewardedGig"], w.objects["patronGrant"] = posted.GetGig().GetGigId(), posted.GetTunnelGrant().GetToken()
	w.objects["workerGrant"] = w.Claim(w.object("rewardedGig"), w.object("provider")).GetTunnelGrant().GetToken()
	w.Post(w.keys[owner], func(task *pb.TaskDelegation) { task.Title = "Résumé of 東京 'quoted'" })
	r.Acceptance = reading{RPC: "ActOnGig", Bearer: w.object("patronGrant"),
		Request: w.expand(`id:"$deliveredGig" type:MESSAGE_TYPE_TASK_ACCEPTANCE payload{gig_id:"$deliveredGig"}` + envelope)}
	for _, row := range table {
		if reads.MatchString(row.rpc) && !notOfData.MatchString(row.rpc) {
			delete(w.objects, "unique")
			var bearer string
			if row.needs.kind == pb.Access_ACCESS_GRANT {
				bearer = w.object(string(row.by))
			} else {
				bearer = w.signIn(row.by, trial{w, row}.scopes()...)
			}
			r.Readings = append(r.Readings, reading{RPC: row.rpc, Bearer: bearer, Request: w.expand(row.request)})
		}
	}
	delete(w.objects, "unique")
	w.object("order")
	w.object("heldPayment")
	for i, q := range r.Readings {
		r.Readings[i].Reply = prototext.MarshalOptions{}.Format(w.do(q.Bearer, q.RPC, q.Request))
	}
	for name, rows := range w.tables() {
		if rows == "" && name != "nodes" && name != "probes" && name != "quotas" {
			t.Errorf("the table %s is empty: make something that fills it", name)
		}
	}

	folder, snapshot, database := filepath.Join("testdata", *release), t.TempDir(), pgtest.Database(t)
	w.must(os.MkdirAll(folder, 0o750))
	w.must(store.Backup(t.Context(), w.Config().Data, snapshot))
	save := func(name string, data []byte, err error) {
		w.must(err)
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		_, err = zip.Write(data)
		w.must(errors.Join(err, zip.Close(), os.WriteFile(filepath.Join(folder, name+".gz"), packed.Bytes(), 0o600)))
	}
	data, err := os.ReadFile(filepath.Join(snapshot, store.File))
	save(store.File, data, err)
	_, err = store.Move(t.Context(), snapshot, database)
	w.must(err)
	data, err = exec.CommandContext(t.Context(), "pg_dump", "--inserts", "--no-owner", "--no-privileges", database).Output()
	// Commands of psql and comments are no part of the data.
	save("postgres.sql", regexp.MustCompile(`(?m)^(\\(un)?restrict|--).*\n`).ReplaceAll(data, nil), err)
	data, err = json.Marshal(r)
	save("record.json", data, err)
}

// released is one folder of testdata.
type released struct {
	*world
	folder string
	record
}

func (r *released) file(name string) []byte {
	f, err := os.Open(filepath.Join(r.folder, name+".gz"))
	r.must(err)
	defer f.Close()
	zip, err := gzip.NewReader(f)
	r.must(err)
	data, err := io.ReadAll(zip)
	r.must(err)
	return data
}

func (r *released) sqlite() string {
	folder := r.t.TempDir()
	r.must(os.WriteFile(filepath.Join(folder, store.File), r.file(store.File), 0o600))
	return folder
}

func (r *released) serve(folder, database string) {
	r.Server = servertest.Start(r.t, r.settings, func(c *server.Config) { c.Data, c.Database, c.HubX402Config = folder, database, r.sale() })
}

func TestDataOfEveryReleaseOpensWhole(t *testing.T) {
	folders, _ := filepath.Glob("testdata/*")
	if len(folders) == 0 {
		t.Fatal("there is no release's data")
	}
	for way, open := range map[string]func(*released){
		"on SQLite": func(r *released) { r.serve(r.sqlite(), "") },
		"from a backup of the running board": func(r *released) {
			live, backup := r.sqlite(), r.t.TempDir()
			r.serve(live, "")
			r.must(store.Backup(r.t.Context(), live, backup))
			r.do(r.Acceptance.Bearer, r.Acceptance.RPC, r.Acceptance.Request)
			r.serve(backup, "")
		},
		"on PostgreSQL": func(r *released) {
			database := pgtest.Database(r.t)
			conn, err := pgx.Connect(r.t.Context(), database)
			r.must(err)
			defer conn.Close(r.t.Context())
			_, err = conn.Exec(r.t.Context(), string(r.file("postgres.sql")))
			r.must(err)
			r.serve("", database)
		},
		"moved to PostgreSQL": func(r *released) {
			folder, database := r.sqlite(), pgtest.Database(r.t)
			_, err := store.Move(r.t.Context(), folder, database)
			r.must(err)
			if _, err := store.Move(r.t.Context(), folder, database); err == nil || !strings.Contains(err.Error(), "must be an empty database") {
				r.t.Errorf("a second move gave %v", err)
			}
			r.serve("", database)
		},
	} {
		for _, folder := range folders {
			t.Run(filepath.Base(folder)+" "+way, func(t *testing.T) {
				t.Parallel()
				r := &released{world: &world{t: t}, folder: folder}
				r.must(json.Unmarshal(r.file("record.json"), &r.record))
				open(r)
				for _, q := range r.Readings {
					got := r.do(q.Bearer, q.RPC, q.Request)
					want := dynamicpb.NewMessage(got.Descriptor())
					r.must(prototext.Unmarshal([]byte(q.Reply), want))
					if !holds(got, want) {
						t.Errorf("%s gives\n%v\nand gave\n%v", q.RPC, got, want)
					}
				}
				if found := r.do("", "DiscoverGigs", `q:"resum 京"`); !strings.Contains(found.String(), "quoted") {
					t.Errorf("the release's gigs weren't indexed again: a search gives %v", found)
				}
				if accepted := r.do(r.Acceptance.Bearer, r.Acceptance.RPC, r.Acceptance.Request); !strings.Contains(accepted.String(), "REWARD_STATUS_PAID") {
					t.Errorf("the cheque wasn't cashed: %v", accepted)
				}
				r.Post(servertest.NewKey())
			})
		}
	}
}

// holds reports whether a message has all that an earlier one had. A later release may add fields.
func holds(got, want protoreflect.Message) bool {
	all := true
	want.Range(func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case f.Message() == nil:
			all = got.Get(f).Equal(v)
		case !f.IsList():
			all = holds(got.Get(f).Message(), v.Message())
		default:
			list := got.Get(f).List()
			all = list.Len() == v.List().Len()
			for i := 0; all && i < list.Len(); i++ {
				all = holds(list.Get(i).Message(), v.List().Get(i).Message())
			}
		}
		return all
	})
	return all
}
