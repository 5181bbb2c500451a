package access_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// record is what a release answered about its data, on a clock that stood still.
type record struct {
	Now      time.Time
	Staff    string
	Readings []reading
	// Acceptance cashes a cheque that the release sealed.
	Acceptance reading
	// Steps carry other work on. Each reply must contain the text in Reply.
	Steps []reading
	// NewKey is the secret key that the board was rotated to, and Files has the files' bytes by id.
	NewKey string
	Files  map[string]string
	// Readers has a grant that may read each file.
	Readers map[string]string
}

type reading struct{ RPC, Bearer, Request, Reply string }

// ask makes a call that must succeed. Unlike do, it takes a $ in the request as it is.
func (w *world) ask(q reading) reply {
	w.t.Helper()
	got, err := w.call(q.Bearer, q.RPC, q.Request)
	if err != nil {
		w.t.Fatalf("%s %s: %v", q.RPC, q.Request, err)
	}
	return got
}

func (r record) settings(c *server.Config) {
	c.Now, c.PublicURL, c.SecretKey = func() time.Time { return r.Now }, "https://board.example", servertest.SecretKey
	if r.NewKey != "" {
		c.SecretKey, c.CommissionBps = c.SecretKey+","+r.NewKey, 250
	}
	if r.Staff != "" {
		c.Operators, c.Reviewers = append(c.Operators, r.Staff), append(c.Reviewers, r.Staff)
	}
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

// files gives a data folder with nothing but the board's files.
func (r *released) files() string {
	folder := r.t.TempDir()
	r.must(os.Mkdir(filepath.Join(folder, blob.FolderName), 0o700))
	for id, content := range r.Files {
		r.must(os.WriteFile(filepath.Join(folder, blob.FolderName, id), []byte(content), 0o600))
	}
	return folder
}

func (r *released) sqlite() string {
	folder := r.files()
	r.must(os.WriteFile(filepath.Join(folder, store.File), r.file(store.File), 0o600))
	return folder
}

func (r *released) postgres() (database string, conn *pgx.Conn) {
	database = pgtest.Database(r.t)
	conn, err := pgx.Connect(r.t.Context(), database)
	r.must(err)
	r.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	_, err = conn.Exec(r.t.Context(), string(r.file("postgres.sql")))
	r.must(err)
	return database, conn
}

func (r *released) serve(folder, database string) {
	r.Server = servertest.Start(r.t, r.settings, func(c *server.Config) { c.Data, c.Database, c.HubX402Config = folder, database, r.sale() })
}

func TestDataOfEveryReleaseOpensWhole(t *testing.T) {
	folders, _ := filepath.Glob("testdata/*")
	if len(folders) != release.DataFormat {
		t.Fatalf("want the data of each format up to %d, and there is %v", release.DataFormat, folders)
	}
	for way, open := range map[string]func(*released){
		"on SQLite": func(r *released) { r.serve(r.sqlite(), "") },
		"from a backup of the running board": func(r *released) {
			live, backup := r.sqlite(), r.files()
			r.serve(live, "")
			r.must(store.Backup(r.t.Context(), live, backup))
			r.ask(r.Acceptance)
			r.serve(backup, "")
		},
		"on PostgreSQL": func(r *released) {
			database, _ := r.postgres()
			r.serve(r.files(), database)
		},
		"moved to PostgreSQL": func(r *released) {
			folder, database := r.sqlite(), pgtest.Database(r.t)
			_, err := store.Move(r.t.Context(), folder, database)
			r.must(err)
			if _, err := store.Move(r.t.Context(), folder, database); err == nil || !strings.Contains(err.Error(), "must be an empty database") {
				r.t.Errorf("a second move gave %v", err)
			}
			r.serve(folder, database)
		},
	} {
		for _, folder := range folders {
			t.Run(filepath.Base(folder)+" "+way, func(t *testing.T) {
				t.Parallel()
				r := &released{world: &world{t: t}, folder: folder}
				r.must(json.Unmarshal(r.file("record.json"), &r.record))
				open(r)
				r.checkReadings()
				r.carryOn()
			})
		}
	}
}

func (r *released) checkReadings() {
	for _, q := range r.Readings {
		got := r.ask(q)
		want := dynamicpb.NewMessage(got.Descriptor())
		r.must(prototext.Unmarshal([]byte(q.Reply), want))
		if !holds(got, want) {
			r.t.Errorf("%s gives\n%v\nand gave\n%v", q.RPC, got, want)
		}
	}
	for id, want := range r.Files {
		if got, err := r.Download(servertest.Bearer(r.Ctx, r.Readers[id]), id); err != nil || got != want {
			r.t.Errorf("the file %s has %q (%v), and had %q", id, got, err, want)
		}
	}
	if found := r.do("", "DiscoverGigs", `q:"resum 京"`); !strings.Contains(found.String(), "quoted") {
		r.t.Errorf("the release's gigs weren't indexed again: a search gives %v", found)
	}
}

// carryOn finishes the work that the release left, and begins some more.
func (r *released) carryOn() {
	acceptance, hold := r.Acceptance, r.Readings[slices.IndexFunc(r.Readings, func(q reading) bool { return q.RPC == "GetPayment" })]
	acceptance.Reply = "REWARD_STATUS_PAID"
	hold.RPC, hold.Reply = "ResolvePayment", "PAYMENT_STATUS_SETTLED"
	hold.Request += ` decision:RESOLUTION_PAID transaction:"0x` + strings.Repeat("ab", 32) + `" note:"Seen."`
	for _, q := range append([]reading{acceptance, hold}, r.Steps...) {
		if got := r.ask(q); !strings.Contains(got.String(), q.Reply) {
			r.t.Errorf("%s gives %v, want %s in it", q.RPC, got, q.Reply)
		}
	}
	r.Post(servertest.NewKey())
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
