package operate

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/natstest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

// newSetup gives the settings of a board that has never run.
func newSetup(t *testing.T) server.Config {
	c := server.Defaults()
	c.Listen, c.GRPCListen, c.Data, c.MinFreeDisk = "127.0.0.1:0", "127.0.0.1:0", filepath.Join(t.TempDir(), "new", "data"), 0
	return c
}

// wantChecks takes each as "NAME STATUS: PART|PART", with parts of its finding or its fix. No other check may fail.
func wantChecks(t *testing.T, reply *pb.CheckSetupResponse, wanted ...string) {
	t.Helper()
	all, got := strings.Join(wanted, "\n"), map[string]string{}
	for _, c := range reply.GetChecks() {
		head := c.GetName() + " " + wire.Name(c.GetStatus())
		got[head] += c.GetFinding() + " " + c.GetFix() + "\n"
		if c.GetStatus() == pb.CheckStatus_CHECK_STATUS_FAILED && (!strings.Contains(all, head) || c.GetFix() == "") {
			t.Errorf("%s: %s", head, got[head])
		}
	}
	for _, want := range wanted {
		head, parts, _ := strings.Cut(want, ": ")
		for part := range strings.SplitSeq(parts, "|") {
			if got[head] == "" || !strings.Contains(got[head], part) {
				t.Errorf("want %q with %q in %s", head, part, wire.Marshal(reply))
			}
		}
	}
	if reply.GetOk() == strings.Contains(all, " failed") {
		t.Errorf("ok is %v", reply.GetOk())
	}
}

func diagnose(t *testing.T, c server.Config, wanted ...string) *pb.CheckSetupResponse {
	t.Helper()
	reply := server.Diagnose(t.Context(), c)
	wantChecks(t, reply, wanted...)
	return reply
}

func answering(t *testing.T, status int, body string) string {
	s := httptest.NewServer(facilitatortest.Reply(status, body))
	t.Cleanup(s.Close)
	return s.URL
}

// hangingUp gives an address of this test's that closes each connection at once.
func hangingUp(t *testing.T) string {
	s := httptest.NewUnstartedServer(nil)
	s.Config.ConnState = func(c net.Conn, _ http.ConnState) { _ = c.Close() }
	s.Start()
	t.Cleanup(s.Close)
	return s.Listener.Addr().String()
}

func TestDoctorMakesNoBoardAndNoKey(t *testing.T) {
	t.Parallel()
	c := newSetup(t)
	diagnose(t, c, "database passed: no board yet", "key passed: the first start makes", "files passed", "escrow passed", "ports passed")
	if left, err := os.ReadDir(filepath.Dir(filepath.Dir(c.Data))); err != nil || len(left) > 0 {
		t.Errorf("it left %v: %v", left, err)
	}
}

func TestDoctorReportsEveryFailureAndNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "hunter2hunter2"
	c, down := newSetup(t), hangingUp(t)
	c.Database, c.NATS = "postgres://board:"+secret+"@"+down+"/board", "nats://board:"+secret+"@"+down
	c.SecretKey, c.Operators, c.PostFee = servertest.SecretKey, []string{servertest.SecretKey}, "0.01"
	c.FacilitatorMode, c.FacilitatorURL, c.PayTo = "remote", "http://"+down+"/"+secret, facilitatortest.PayTo
	c.ChainRPC, c.AllowedOrigins, c.Listen = "http://"+down+"/"+secret, []string{"https://me:" + secret + "@" + down}, "nonsense"
	c.Files, c.S3Endpoint, c.S3Region = "s3://files/board", answering(t, http.StatusForbidden, ""), "here"
	c.S3Key, c.PublicURL = blob.AccessKey{ID: "id", Secret: secret}, "http://"+down
	c.OTLPEndpoint = "nonsense"
	reply := diagnose(t, c, "settings failed: change --post-fee|change --otlp-endpoint|change --operators|change --allowed-origins", "database failed: --database", "nats failed: --nats",
		"files failed: --s3-endpoint", "facilitator failed: --facilitator-url", "chain failed: --chain-rpc", "ports failed: --listen",
		"public url failed: no answer|--public-url", "key skipped: database", "token skipped: chain", "escrow skipped: facilitator")
	if text := string(wire.Marshal(reply)); strings.Contains(text, secret) || strings.Contains(text, servertest.SecretKey) {
		t.Errorf("a secret is in %s", text)
	}
}

func TestDoctorChecksTheFacilitatorAndSettlesNothing(t *testing.T) {
	t.Parallel()
	m, c := facilitatortest.Start(t, httptest.NewServer), newSetup(t)
	m.Use(&c)
	diagnose(t, c, "facilitator warning: empty wallet valid")
	m.Always("verify", facilitatortest.Reply(http.StatusOK, `{"isValid":false,"invalidReason":"insufficient_funds"}`))
	diagnose(t, c, "facilitator passed", "chain warning: --chain-rpc", "escrow skipped: auth-capture", "clock passed: facilitator")
	for _, endpoint := range []string{"supported", "verify"} {
		m.Next(endpoint, facilitatortest.Reply(http.StatusUnauthorized, "{}"))
		diagnose(t, c, "facilitator failed: 401|--facilitator-auth")
	}
	m.Next("supported", facilitatortest.Reply(http.StatusOK, `{"kinds":[{"x402Version":2,"scheme":"exact","network":"eip155:8453"}]}`))
	diagnose(t, c, "facilitator failed: eip155:84532|--network")

	for want, change := range map[string]func(*server.Config){
		"escrow failed: --escrow|auth-capture":       func(c *server.Config) { c.Escrow = "required" },
		"escrow failed: --commission-bps":            func(c *server.Config) { c.CommissionBps = 100 },
		"clock failed: ahead of the facilitator's":   func(c *server.Config) { c.Now = func() time.Time { return time.Now().Add(time.Hour) } },
		"clock failed: behind the facilitator's":     func(c *server.Config) { c.Now = func() time.Time { return time.Now().Add(-time.Hour) } },
		"files failed: --min-free-disk":              func(c *server.Config) { c.MinFreeDisk = 1 << 30 },
		"report facilitator failed: hub-x402-config": sellingReports(t, strings.Replace(reportTerms, "simulator", answering(t, http.StatusNotFound, ""), 1)),
	} {
		changed := c
		change(&changed)
		diagnose(t, changed, want)
	}
	if calls := m.Received("settle"); len(calls) > 0 {
		t.Errorf("it sent %v to be settled", calls)
	}
}

func TestDoctorKnowsItsOwnBoardAndKeyBesideARunningServer(t *testing.T) {
	t.Parallel()
	s, other := servertest.Start(t), servertest.Start(t)
	s.PostAs(party.New())
	c := s.Config()
	c.PublicURL = s.URL
	diagnose(t, c, "database passed: holds a board", "key passed", "ports warning: --listen, --grpc-listen", "public url passed: reaches this board")
	for url, want := range map[string]string{other.URL: "another board", answering(t, http.StatusOK, "<html>"): "not as a board does"} {
		c.PublicURL = url
		diagnose(t, c, "public url failed: "+want)
	}
	c.PublicURL, c.SecretKey = s.URL, servertest.SecretKey
	diagnose(t, c, "key failed: --secret-key", "public url skipped")
	c.ReplaceLostKey = true
	diagnose(t, c, "key warning: --replace-lost-key")
	s.PostAs(party.New())

	s.Stop()
	edit(t, c, "DELETE FROM goose_db_version WHERE version_id > 13; DROP TABLE board_keys")
	c.ReplaceLostKey, c.PublicURL = false, ""
	diagnose(t, c, "key failed: is not the key")
	c = s.Config()
	diagnose(t, c, "database warning: has schema 13|backup", "key passed")
	diagnose(t, c, "database warning: has schema 13") // the first run has migrated nothing
	edit(t, c, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, TRUE)")
	diagnose(t, c, "database failed: newer release")
}

func TestDoctorWantsTheKeyThatARotationMadeCurrent(t *testing.T) {
	t.Parallel()
	next := strings.Repeat("ab", 32)
	s := servertest.Start(t, func(c *server.Config) { c.SecretKey = servertest.SecretKey + "," + next })
	_, err := pb.NewOperatorServiceClient(s.Conn).RotateKey(asOperator(s), &pb.RotateKeyRequest{Reason: "It is time."})
	s.OK(err)
	c := s.Config()
	c.PublicURL = s.URL
	diagnose(t, c, "key passed", "public url passed")
	c.SecretKey = servertest.SecretKey
	diagnose(t, c, "key failed: lacks the key")
}

func TestDoctorFindsADamagedDataFolder(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.OnSQLite)
	s.Stop()
	c := s.Config()
	s.OK(os.Remove(filepath.Join(c.Data, "secret.key")))
	diagnose(t, c, "key failed: is missing")
	s.OK(os.WriteFile(filepath.Join(c.Data, "automata.db"), []byte(strings.Repeat("no database ", 100)), 0o600))
	diagnose(t, c, "database failed: not a database|--data")
	c.Data = filepath.Join(c.Data, "automata.db")
	diagnose(t, c, "database failed: not a directory", "files failed: not a directory")
}

func TestDoctorTriesThePublicURLBeforeTheBoardRuns(t *testing.T) {
	t.Parallel()
	free, c := httptest.NewServer(nil), newSetup(t)
	free.Close()
	c.Listen, c.PublicURL = free.Listener.Addr().String(), free.URL
	diagnose(t, c, "public url passed: will reach")
	c.PublicURL = answering(t, http.StatusServiceUnavailable, "no server is available")
	diagnose(t, c, "public url warning: proxy")
}

func TestDoctorChecksTheCertificate(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	key, c, folder := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), newSetup(t), t.TempDir()
	save := func(kind string, der []byte, err error) string {
		path := filepath.Join(folder, kind)
		if err != nil || os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600) != nil {
			t.Fatal("no "+kind+" was saved: ", err)
		}
		return path
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: time.Now().Add(-day), NotAfter: time.Now().Add(90 * day), DNSNames: []string{"board.example"}}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	c.TLSCert = save("CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(key)
	c.TLSKey = save("PRIVATE KEY", der, err)
	for days, want := range map[int]string{0: "tls passed", -2: "tls failed: isn't valid before", 80: "tls warning: expires", 91: "tls failed: expired|--tls-cert"} {
		c.Now = func() time.Time { return time.Now().Add(time.Duration(days) * day) }
		diagnose(t, c, want)
	}
	untrusted := httptest.NewTLSServer(nil)
	defer untrusted.Close()
	c.Now, c.PublicURL = time.Now, untrusted.URL
	diagnose(t, c, "tls warning: not for 127.0.0.1", "public url failed: certificate")
}

func TestDoctorChecksPostgreSQLAndNATS(t *testing.T) {
	t.Parallel()
	c := newSetup(t)
	c.Database, c.NATS, c.SecretKey = pgtest.Database(t), natstest.Start(t).URL, servertest.SecretKey
	diagnose(t, c, "database passed: no board yet", "nats passed", "files warning: --files", "key passed", "clock passed: database")
	c.Now = func() time.Time { return time.Now().Add(time.Hour) }
	diagnose(t, c, "database passed: no board yet", "clock failed: ahead of the database's|--database")
	edit(t, c, "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = on', current_database()); END $$")
	diagnose(t, c, "database failed: read-only")
}

func TestARunningNodeChecksItselfInTheAuditTrail(t *testing.T) {
	t.Parallel()
	m := facilitatortest.Start(t, httptest.NewServer)
	s := servertest.Start(t, m.Use)
	s.Restart(func(c *server.Config) { c.PublicURL = s.URL })
	ctx := asOperator(s)
	m.Next("verify", facilitatortest.Reply(http.StatusUnauthorized, "{}"))
	reply, err := pb.NewOperatorServiceClient(s.Conn).CheckSetup(ctx, &pb.CheckSetupRequest{Reason: "Payments fail."})
	s.OK(err)
	wantChecks(t, reply, "facilitator failed: --facilitator-auth", "database passed", "key passed", "ports passed", "public url passed: reaches this board")
	trail, err := s.ListAudit(ctx, &pb.ListAuditRequest{Action: new("check_setup")})
	if e := trail.GetEntries(); err != nil || len(e) != 1 || e[0].GetNote() != "Payments fail." || e[0].GetDecision() != "problems_found" {
		t.Errorf("the trail has %v: %v", e, err)
	}
	s.PostAs(party.New())
}
