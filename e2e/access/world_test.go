package access_test

import (
	"context"
	"crypto/ecdsa"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/webhooktest"
	"github.com/automata-board/automata/internal/transport/wire"
)

const quoteSettings = `{"enabled":true,"service":"capability-report-v1","network":"eip155:84532",
"asset":"0x036CbD53842c5426634e7929541eC2318f3dCF7e","payTo":"0x000000000000000000000000000000000000bEEF",
"amount":"20000","decimals":6,"assetName":"USDC","assetVersion":"2","facilitator":"simulator"}`

// world is a board, its wallets, and the objects made on it so far.
type world struct {
	*servertest.Server
	t        *testing.T
	keys     map[party]*ecdsa.PrivateKey
	objects  map[string]string
	db       *sql.DB
	hubAgent string
	faults   facilitatortest.Faults
}

func newWorld(t *testing.T, tune ...func(*server.Config)) *world {
	w := &world{t: t, keys: map[party]*ecdsa.PrivateKey{}, objects: map[string]string{}}
	for _, p := range []party{owner, provider, staff, stranger} {
		w.keys[p] = servertest.NewKey()
	}
	var data string
	w.Server = servertest.Start(t, servertest.OnSQLite, w.appointStaff, webhooktest.Start(t).Use, func(c *server.Config) {
		c.HubX402Config, data, w.hubAgent = w.sale(), c.Data, c.HubAgentID
		w.faults.Use(c)
		for _, f := range tune {
			f(c)
		}
	})
	var err error
	w.db, err = sql.Open("sqlite", filepath.Join(data, "automata.db")+"?_pragma=query_only(1)&_pragma=busy_timeout(5000)")
	w.must(err)
	t.Cleanup(func() { _ = w.db.Close() })
	return w
}

func (w *world) sale() string {
	path := filepath.Join(w.t.TempDir(), "x402.json")
	w.must(os.WriteFile(path, []byte(quoteSettings), 0o600))
	return path
}

func (w *world) appointStaff(c *server.Config) {
	wallet := servertest.Address(w.keys[staff])
	c.Operators, c.Reviewers = append(c.Operators[:1:1], wallet), append(c.Reviewers[:1:1], wallet)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) signIn(p party, scopes ...pb.Scope) string { return w.SignIn(w.keys[p], scopes...) }

// object makes a named object on first use.
func (w *world) object(name string) string {
	if key, ok := w.keys[party(name)]; ok {
		return servertest.Address(key)
	}
	if _, ok := w.objects[name]; !ok {
		maker, ok := w.makers()[name]
		if !ok {
			w.t.Fatalf("nothing makes $%s", name)
		}
		w.objects[name] = maker()
	}
	return w.objects[name]
}

func (w *world) expand(text string) string { return os.Expand(text, w.object) }

type reply struct{ *dynamicpb.Message }

// text follows field names to a string.
func (r reply) text(path ...string) string {
	value := protoreflect.ValueOfMessage(r.Message)
	for _, name := range path {
		value = value.Message().Get(value.Message().Descriptor().Fields().ByName(protoreflect.Name(name)))
	}
	return value.String()
}

// do makes a call that must succeed.
func (w *world) do(bearer, rpc, text string) reply {
	w.t.Helper()
	got, err := w.call(bearer, rpc, w.expand(text))
	if err != nil {
		w.t.Fatalf("%s refused a rightful caller: %v", rpc, err)
	}
	return got
}

// call sends one message and waits for one, which suits all four kinds of RPC.
// A stream must therefore have something to say at once.
func (w *world) call(bearer, rpc, text string) (reply, error) {
	w.t.Helper()
	path, method := w.method(rpc)
	in, out := dynamicpb.NewMessage(method.Input()), reply{dynamicpb.NewMessage(method.Output())}
	w.must(prototext.Unmarshal([]byte(text), in))
	ctx, hangUp := context.WithTimeout(w.t.Context(), time.Minute)
	defer hangUp()
	if bearer != "" {
		ctx = servertest.Bearer(ctx, bearer)
	}
	stream, err := w.Conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: method.IsStreamingClient(), ServerStreams: method.IsStreamingServer()}, path)
	w.must(err)
	// io.EOF means that the server has answered already.
	if err := stream.SendMsg(in); !errors.Is(err, io.EOF) {
		w.must(err)
	}
	if !method.IsStreamingServer() {
		w.must(stream.CloseSend())
	}
	return out, stream.RecvMsg(out.Message)
}

func (w *world) method(rpc string) (string, wire.Method) {
	for path, method := range wire.Methods() {
		if string(method.Name()) == rpc {
			return path, method
		}
	}
	w.t.Fatalf("there is no RPC %s", rpc)
	return "", wire.Method{}
}

// tables gives all that the database holds, by table. It asks the schema for
// the names, so that new tables are watched too.
func (w *world) tables() map[string]string {
	all := map[string]string{}
	for name := range strings.FieldsSeq(w.query(`SELECT name FROM sqlite_schema WHERE type = 'table'`)) {
		all[name] = w.query(`SELECT * FROM "` + name + `"`)
	}
	// The reconciler revisits a held payment by itself, moving its due time and revision.
	all["payments"] = w.query(`SELECT id, subject, status, credit, transaction_hash, reason, decided_by, note FROM payments`)
	// Webhooks are sent by themselves too.
	all["webhooks"] = w.query(`SELECT id FROM webhooks`)
	return all
}

func (w *world) query(statement string) string {
	rows, err := w.db.QueryContext(w.t.Context(), statement)
	w.must(err)
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	w.must(err)
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	var text strings.Builder
	for rows.Next() {
		w.must(rows.Scan(targets...))
		fmt.Fprintln(&text, values...)
	}
	w.must(rows.Err())
	return text.String()
}
