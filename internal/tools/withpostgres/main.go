// Command withpostgres runs a command beside a temporary PostgreSQL, which the
// tests that the command runs then share.
package main

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"os/signal"

	"github.com/automata-board/automata/internal/testing/pgtest"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: withpostgres COMMAND…")
	}
	// Ctrl-C is for the command, after which the server is still to be removed.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	server, err := pgtest.New()
	if err != nil {
		log.Fatal(err)
	}
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), pgtest.Shared+"="+server.URL), os.Stdout, os.Stderr
	if err := errors.Join(cmd.Run(), server.Remove()); err != nil {
		log.Fatal(err)
	}
}
