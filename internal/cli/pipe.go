package cli

import (
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
)

// longRunning names the commands whose work matters even when nobody reads their
// output. The others, `gigs watch` among them, end with their reader as filters do.
var longRunning = []string{"serve", "sell", "buy", "work", "post", "mcp", "demo", "sim", "bench", "login", "backup", "migrate"}

// surviveClosedPipe makes a long-running command's write to a closed standard output
// or error fail, where it would otherwise kill the process.
func surviveClosedPipe(cmd *cobra.Command) {
	for cmd.HasParent() && cmd.Parent().HasParent() {
		cmd = cmd.Parent()
	}
	if slices.Contains(longRunning, cmd.Name()) {
		// Not signal.Ignore, which a worker's commands would inherit.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	}
}
