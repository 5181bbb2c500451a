// Command automata runs a gig board, and the clients that go with it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/automata-board/automata/internal/terminal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one ends the process.
	context.AfterFunc(ctx, stop)
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		// An error may quote a server or another party.
		fmt.Fprintln(os.Stderr, "automata:", terminal.Text(err.Error()))
		os.Exit(1)
	}
}
