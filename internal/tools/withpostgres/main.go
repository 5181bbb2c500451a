// Command withpostgres runs a command beside a temporary PostgreSQL, which the
// tests that the command runs then share.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/automata-board/automata/internal/store"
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
	if err := makeTemplate(context.Background(), server.URL); err != nil {
		log.Fatal(errors.Join(err, server.Remove()))
	}
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), pgtest.Shared+"="+server.URL), os.Stdout, os.Stderr
	if err := errors.Join(cmd.Run(), server.Remove()); err != nil {
		log.Fatal(err)
	}
}

// makeTemplate migrates one database, which each test's board then copies.
func makeTemplate(ctx context.Context, server string) error {
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "CREATE DATABASE "+pgtest.Template); err != nil {
		return err
	}
	s, err := store.Open(ctx, store.Options{URL: strings.Replace(server, "/postgres?", "/"+pgtest.Template+"?", 1), Now: time.Now})
	if err != nil {
		return err
	}
	return s.Close()
}
