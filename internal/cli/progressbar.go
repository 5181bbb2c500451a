package cli

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/transport/brief"
)

// newBar draws on a terminal, and leaves nothing there once it is full.
func newBar(to io.Writer, total int64, title string, inBytes bool) *progressbar.ProgressBar {
	const longestTitle = 24
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(to), progressbar.OptionSetDescription(brief.Prefix(terminal.Line(title), longestTitle)),
		progressbar.OptionShowBytes(inBytes), progressbar.OptionShowCount(), progressbar.OptionSetWidth(10),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}

// withBars has each transfer show a bar, if to is a terminal. The transfers must come one at a time.
func withBars(files client.Files, to io.Writer) client.Files {
	if !isTerminal(to) {
		return files
	}
	var bar *progressbar.ProgressBar
	files.OnProgress = func(name string, done, size int64) {
		if bar == nil || bar.IsFinished() {
			bar = newBar(to, size, name, true)
		}
		_ = bar.Set64(done) // a transfer goes on without its bar
	}
	return files
}
