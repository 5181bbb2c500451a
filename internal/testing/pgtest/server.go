package pgtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

var errNotInstalled = errors.New("pg_ctl is neither on the PATH nor under /usr/lib/postgresql")

// nobody runs the server for root, as which PostgreSQL won't run.
const nobody = 65534

// settings spare a throwaway server the work that guards against the loss of its machine.
const settings = "-c max_connections=300 -c fsync=off -c full_page_writes=off -c wal_level=minimal -c max_wal_senders=0"

// Server is a PostgreSQL on loopback, with its data in a temporary folder. It
// doesn't flush to disk: what it commits outlives its crash, but not the machine's.
type Server struct {
	// URL reaches the database "postgres" as a superuser.
	URL string

	control, folder string
	port            int
}

// New makes a server and starts it.
func New() (_ *Server, err error) {
	s := new(Server)
	if s.control, err = exec.LookPath("pg_ctl"); err != nil {
		debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl") // the pattern is well formed
		if len(debian) == 0 {
			return nil, errNotInstalled
		}
		s.control = debian[len(debian)-1]
	}
	if s.folder, err = os.MkdirTemp("", "automata-postgres-"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		if err := os.Chown(s.folder, nobody, nobody); err != nil {
			return nil, err
		}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.port, s.URL = free.Addr().(*net.TCPAddr).Port, "postgres://automata@"+free.Addr().String()+"/postgres?sslmode=disable"
	if err := errors.Join(free.Close(), s.run("initdb", "-o", "-U automata -A trust -E UTF8 --locale=C.UTF-8 --no-sync")); err != nil {
		return nil, err
	}
	return s, s.Start()
}

// Start starts a stopped server on the same port, and waits until it answers.
func (s *Server) Start() error {
	return s.run("start", "-w", "-l", filepath.Join(s.folder, "log"),
		"-o", fmt.Sprintf("-h 127.0.0.1 -p %d -k %s %s", s.port, s.folder, settings))
}

// Crash ends the server at once. The next Start recovers from its log.
func (s *Server) Crash() error { return s.run("stop", "-w", "-m", "immediate") }

// Remove ends the server and deletes its data.
func (s *Server) Remove() error {
	_ = s.Crash() // it may be down already
	return os.RemoveAll(s.folder)
}

func (s *Server) run(args ...string) error {
	cmd := exec.Command(s.control, append(args, "-D", filepath.Join(s.folder, "data"))...)
	cmd.Dir = s.folder
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("pg_ctl %s: %w\n%s", args[0], err, out)
	}
	return nil
}
