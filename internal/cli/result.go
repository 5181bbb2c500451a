package cli

import (
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/mattn/go-isatty"

	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/domain/money"
)

// writeResult prints a text result as text and any other as JSON. A pipe or a
// file gets it exactly; a terminal gets nothing that could command it.
func writeResult(out io.Writer, result json.RawMessage) error {
	text := resultText(result)
	if isTerminal(out) && text != "" {
		text = forTerminal(text)
	}
	_, err := io.WriteString(out, text)
	return err
}

// resultText gives a string's text, nothing for null, and any other value as JSON.
func resultText(result json.RawMessage) (text string) {
	if json.Unmarshal(result, &text) != nil {
		return string(result)
	}
	return text
}

// forTerminal keeps tabs and line ends, and ends the last line.
func forTerminal(text string) string {
	cells := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\t")
	return strings.TrimSuffix(strings.Join(each(cells, terminal.Text), "\t"), "\n") + "\n"
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

// inUSDC formats atomic units as USDC.
func inUSDC(atomic string) string {
	if atomic == "" {
		return ""
	}
	n, err := strconv.ParseUint(atomic, 10, 64)
	if err != nil {
		return atomic + "e-6"
	}
	return money.Amount(n).String()
}
