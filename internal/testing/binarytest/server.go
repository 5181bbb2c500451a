package binarytest

import (
	"bufio"
	"encoding/json"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Server is a running `automata serve`.
type Server struct {
	URL string
	// Addr is the host and port of URL.
	Addr     string
	GRPCAddr string

	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // set before exited is closed

	mu   sync.Mutex
	logs strings.Builder
}

type logLine struct{ Msg, URL, GRPC string }

// Serve starts a server on free loopback ports and waits until it listens.
// Serving the same data folder again is a restart.
func Serve(t testing.TB, data string, flags ...string) *Server {
	t.Helper()
	args := append([]string{"serve", "--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0", "--data", data}, flags...)
	s := &Server{t: t, cmd: command(t.Context(), t, args), exited: make(chan struct{})}
	output, err := s.cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	s.cmd.Stdout = s.cmd.Stderr
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Kill)

	serving := make(chan logLine, 1)
	go s.watch(bufio.NewReader(output), serving)
	select {
	case line := <-serving:
		s.URL, s.GRPCAddr = line.URL, line.GRPC
		_, s.Addr, _ = strings.Cut(s.URL, "://")
	case <-s.exited:
		t.Fatalf("the server didn't start: %v\n%s", s.err, s.Logs())
	case <-time.After(patience):
		t.Fatalf("the server never said where it listens:\n%s", s.Logs())
	}
	return s
}

func (s *Server) watch(output *bufio.Reader, serving chan<- logLine) {
	for {
		text, err := output.ReadBytes('\n')
		s.mu.Lock()
		s.logs.Write(text)
		s.mu.Unlock()
		if err != nil {
			break
		}
		var line logLine
		if serving != nil && json.Unmarshal(text, &line) == nil && line.Msg == "serving" {
			serving <- line
			serving = nil
		}
	}
	s.err = s.cmd.Wait()
	close(s.exited)
}

// Logs gives all that the process has written, to stderr and stdout.
func (s *Server) Logs() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logs.String()
}

// PID gives the id of the process.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Kill ends the process as kill -9 does.
func (s *Server) Kill() {
	s.t.Helper()
	_ = s.cmd.Process.Kill() // it may have ended already
	_ = s.Wait()             // the error only says that it was killed
}

// Stop sends SIGTERM and waits for the process. It returns nil for exit status 0.
func (s *Server) Stop() error {
	s.t.Helper()
	s.Terminate()
	return s.Wait()
}

// Terminate sends SIGTERM, and doesn't wait.
func (s *Server) Terminate() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
}

// Wait waits for the process to end. It returns nil for exit status 0.
func (s *Server) Wait() error {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(patience):
		s.t.Fatalf("the server didn't end:\n%s", s.Logs())
	}
	return s.err
}
