// Package sheet writes the files that users take away, for REST, the console and the commands alike:
// CSV that a spreadsheet reads as it was meant, and a wallet's export.
package sheet

import (
	"bufio"
	"encoding/csv"
	"io"
	"regexp"
	"strings"
	"unicode"
)

// NewWriter starts a file. Errors come with the writer's Flush.
func NewWriter(out io.Writer) *csv.Writer {
	// csv.NewWriter takes this buffer for its own, and so flushes it.
	buffer := bufio.NewWriter(out)
	// Without a byte order mark Excel doesn't read the file as UTF-8.
	_, _ = buffer.WriteString("\ufeff")
	w := csv.NewWriter(buffer)
	w.UseCRLF = true
	return w
}

var (
	// readAsWritten is a cell that starts with a letter, a UUID, a time in UTC, or a
	// number short enough for the 15 digits that a spreadsheet keeps.
	readAsWritten = regexp.MustCompile(`^$|^\pL|^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$|^[\d-]{10}T[\d:]{8}Z$|^(0|[1-9]\d{0,8})(\.\d{1,6})?$`)
	// innerFormula starts a cell of its own where the list separator is a semicolon.
	innerFormula = regexp.MustCompile(`;([\p{Z}"]*[-=+@－＝＋＠])`)
)

// Cell keeps a text on one line, and puts an apostrophe before whatever a
// spreadsheet might run as a formula, or round as a number.
func Cell(s string) string {
	s = innerFormula.ReplaceAllString(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, s), ";'$1")
	if readAsWritten.MatchString(s) {
		return s
	}
	return "'" + s
}
