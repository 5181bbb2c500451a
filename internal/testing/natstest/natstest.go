// Package natstest runs a real NATS server in a test's process, on loopback.
package natstest

import (
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Server is a NATS server that stops with its test.
type Server struct {
	URL string

	t       testing.TB
	port    int
	running *server.Server
}

// Start starts a server on a free port.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, port: server.RANDOM_PORT}
	s.Start()
	s.URL, s.port = s.running.ClientURL(), s.running.Addr().(*net.TCPAddr).Port
	t.Cleanup(s.Stop)
	return s
}

// Start starts a stopped server again, on the same port.
func (s *Server) Start() {
	s.t.Helper()
	var err error
	if s.running, err = server.NewServer(&server.Options{Host: "127.0.0.1", Port: s.port, NoLog: true, NoSigs: true}); err != nil {
		s.t.Fatal(err)
	}
	s.running.Start()
	if !s.running.ReadyForConnections(time.Minute) {
		s.t.Fatal("NATS didn't start")
	}
}

// Stop drops every connection, and the messages on their way.
func (s *Server) Stop() {
	s.running.Shutdown()
	s.running.WaitForShutdown()
}
