// Package servertest starts a real board for a test: on loopback, with a real
// database, and with a clock that the test can move.
package servertest

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"encoding/hex"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/internal/testing/pgtest"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/party"
)

// Server is a board that stops with its test.
type Server struct {
	// Client acts for parties, over gRPC.
	*party.Client
	URL, GRPCAddr, MetricsURL string
	// Conn reaches the gRPC listener.
	Conn *grpc.ClientConn
	// The keys of the board's staff.
	Operator, Reviewer *ecdsa.PrivateKey

	t       testing.TB
	config  server.Config
	running *server.Server
	ahead   *atomic.Int64
	logs    logBuffer
}

// Start starts a board without limits on rate or open claims, unless tune sets them.
func Start(t testing.TB, tune ...func(*server.Config)) *Server {
	t.Helper()
	s := &Server{t: t, Operator: NewKey(), Reviewer: NewKey(), config: server.Defaults(), ahead: new(atomic.Int64)}
	c := &s.config
	c.Listen, c.GRPCListen, c.Data = "127.0.0.1:0", "127.0.0.1:0", t.TempDir()
	c.RateLimit, c.MaxOpenClaims = 0, 0
	// A busy machine must not turn a settlement into a hold.
	c.FacilitatorTimeout = 30 * time.Second
	c.Operators, c.Reviewers = []string{Address(s.Operator)}, []string{Address(s.Reviewer)}
	c.Log, c.Now = slog.New(slog.NewJSONHandler(&s.logs, nil)), s.Now
	if os.Getenv(pgtest.Shared) != "" {
		c.Database, c.SecretKey = pgtest.Migrated(t), hex.EncodeToString(crypto.FromECDSA(NewKey()))
	}
	empty, err := emptyBoard()
	if err := errors.Join(err, os.WriteFile(filepath.Join(c.Data, store.File), empty, 0o600)); err != nil {
		t.Fatal(err)
	}
	return s.open(tune)
}

// emptyBoard is an SQLite file with the schema. Migrating takes longer than most tests do.
var emptyBoard = sync.OnceValues(func() ([]byte, error) {
	folder, err := os.MkdirTemp("", "automata-schema-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	s, err := store.Open(context.Background(), store.Options{Folder: folder, Now: time.Now})
	if err == nil {
		err = s.Close()
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(folder, store.File))
})

// SecretKey is for a board that needs a known one.
const SecretKey = "5ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2"

// OnSQLite tunes the board of a test that looks into the data folder.
func OnSQLite(c *server.Config) { c.Database, c.SecretKey = "", "" }

// Twin starts another server with this one's settings, staff and clock.
func (s *Server) Twin(tune ...func(*server.Config)) *Server {
	s.t.Helper()
	twin := &Server{t: s.t, Operator: s.Operator, Reviewer: s.Reviewer, config: s.config, ahead: s.ahead}
	twin.config.Listen, twin.config.GRPCListen = "127.0.0.1:0", "127.0.0.1:0"
	twin.config.Log = slog.New(slog.NewJSONHandler(&twin.logs, nil))
	return twin.open(tune)
}

// Config gives the board's settings.
func (s *Server) Config() server.Config { return s.config }

func (s *Server) open(tune []func(*server.Config)) *Server {
	t, c := s.t, &s.config
	t.Helper()
	for _, f := range tune {
		f(c)
	}
	s.start()
	s.URL, s.GRPCAddr, s.MetricsURL = s.running.URL(), s.running.GRPCAddr(), s.running.MetricsURL()
	_, c.Listen, _ = strings.Cut(s.URL, "://")
	c.GRPCListen = s.GRPCAddr

	conn, err := grpc.NewClient(s.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 2, MaxDelay: time.Second}, MinConnectTimeout: 20 * time.Second,
		}))
	if err != nil {
		t.Fatal(err)
	}
	s.Conn, s.Client = conn, party.NewClient(t.Context(), t, conn, func() time.Time { return s.config.Now() })
	s.BaseURL = s.URL
	t.Cleanup(func() {
		_ = conn.Close()
		s.Stop()
		if t.Failed() {
			for line := range strings.Lines(s.Logs()) {
				if strings.Contains(line, `"level":"ERROR"`) {
					t.Log(line)
				}
			}
		}
	})
	return s
}

func (s *Server) start() {
	s.t.Helper()
	var err error
	if s.running, err = server.Start(s.t.Context(), s.config); err != nil {
		s.t.Fatal(err)
	}
}

// Stop stops the board before the end of its test.
func (s *Server) Stop() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	s.StopWithin(ctx)
}

// StopWithin is Stop, which lets requests finish for as long as ctx allows.
func (s *Server) StopWithin(ctx context.Context) {
	if s.running == nil {
		return
	}
	if err := s.running.Stop(ctx); err != nil {
		s.t.Error(err)
	}
	s.running = nil
}

// Restart stops the board and starts it again, with the same data and ports.
func (s *Server) Restart(tune ...func(*server.Config)) {
	s.t.Helper()
	s.Stop()
	for _, f := range tune {
		f(&s.config)
	}
	s.start()
}

// Now is the board's time. It runs, and Advance sets it ahead.
func (s *Server) Now() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }

// Advance moves the clock on and fires the timers that fall due.
func (s *Server) Advance(d time.Duration) {
	s.t.Helper()
	// A sweep under way would set its next try by the new time, and the test would see it late.
	s.OK(s.running.Sweep(s.t.Context()))
	s.ahead.Add(int64(d))
	s.OK(s.running.Sweep(s.t.Context()))
}

// Logs gives all that the board has logged, as JSON lines.
func (s *Server) Logs() string {
	s.logs.mu.Lock()
	defer s.logs.mu.Unlock()
	return s.logs.text.String()
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}
