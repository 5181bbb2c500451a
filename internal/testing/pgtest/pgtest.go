// Package pgtest gives tests a real PostgreSQL, run from the programs that are
// installed. Where there are none, it skips the test and says so.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Shared names the variable with the URL of a server that all tests share. While
// it is set, every board of package servertest runs on PostgreSQL.
const Shared = "AUTOMATA_TEST_POSTGRES"

// required names the variable that makes a missing PostgreSQL a failure.
const required = "AUTOMATA_TEST_REQUIRE_POSTGRES"

// Start starts a server of the test's own, which it may stop and start again.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := New()
	if errors.Is(err, errNotInstalled) && os.Getenv(required) == "" {
		announceSkip()
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, s.Remove()) })
	return s
}

// announceSkip writes to the terminal, as go test hides the output of a package that passes.
var announceSkip = sync.OnceFunc(func() {
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		defer terminal.Close()
		folder, _ := os.Getwd()
		fmt.Fprintf(terminal, "skipped the tests in %s that need PostgreSQL: %v\n", folder, errNotInstalled)
	}
})

// Database gives the URL of an empty database, on the shared server if there is one.
func Database(t testing.TB) string {
	t.Helper()
	if os.Getenv(Shared) == "" {
		return Start(t).Database(t)
	}
	return onShared(t, "template1")
}

// Template names the database with the schema, which a shared server has.
const Template = "migrated"

// Migrated gives the URL of a database on the shared server that has the schema and no data.
func Migrated(t testing.TB) string {
	t.Helper()
	return onShared(t, Template)
}

func onShared(t testing.TB, template string) string {
	t.Helper()
	server := os.Getenv(Shared)
	database, name := create(t, server, template)
	t.Cleanup(func() { execute(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	return database
}

// Database gives the URL of a new, empty database.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	database, _ := create(t, s.URL, "template1")
	return database
}

func create(t testing.TB, server, template string) (database, name string) {
	t.Helper()
	name = "test_" + strings.ToLower(rand.Text())
	execute(t, server, "CREATE DATABASE "+name+" TEMPLATE "+template)
	u, err := url.Parse(server)
	must(t, err)
	u.Path = name
	return u.String(), name
}

func execute(t testing.TB, server, statement string) {
	t.Helper()
	// The test's own context has ended by the time of a cleanup.
	ctx := context.WithoutCancel(t.Context())
	conn, err := pgx.Connect(ctx, server)
	must(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	must(t, err)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
