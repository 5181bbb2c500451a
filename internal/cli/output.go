package cli

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/transport/wire"
)

// printer writes a command's result for a person or, with --json, for a script.
type printer struct {
	out, remarks io.Writer
	json         bool
}

// table prints rows in aligned columns, or with --json the reply that they show.
func (p printer) table(reply proto.Message, rows [][]string) error {
	if p.json {
		return p.message(reply)
	}
	w := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		if _, err := fmt.Fprintln(w, strings.Join(each(row, terminal.Line), "\t")); err != nil {
			return err
		}
	}
	return w.Flush()
}

// message prints one line of JSON. JSON lets a string hold characters that
// command a terminal, so those become escapes, which a parser reads the same.
func (p printer) message(reply proto.Message) error {
	var text []byte
	for _, r := range string(wire.Marshal(reply)) {
		if unicode.IsGraphic(r) || r < ' ' {
			text = append(text, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			text = fmt.Appendf(text, `\u%04x`, unit)
		}
	}
	_, err := p.out.Write(append(text, '\n'))
	return err
}

// csv prints rows for a spreadsheet, or with --json the reply that they show.
func (p printer) csv(reply proto.Message, rows [][]string) error {
	if p.json {
		return p.message(reply)
	}
	// Without a byte order mark Excel doesn't read the file as UTF-8.
	if _, err := io.WriteString(p.out, "\ufeff"); err != nil {
		return err
	}
	w := csv.NewWriter(p.out)
	w.UseCRLF = true
	return w.WriteAll(each(rows, func(row []string) []string { return each(row, spreadsheetCell) }))
}

var (
	// readAsWritten is a cell that starts with a letter, a UUID, a time in UTC, or a
	// number short enough for the 15 digits that a spreadsheet keeps.
	readAsWritten = regexp.MustCompile(`^$|^\pL|^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$|^[\d-]{10}T[\d:]{8}Z$|^(0|[1-9]\d{0,8})(\.\d{1,6})?$`)
	// innerFormula starts a cell of its own where the list separator is a semicolon.
	innerFormula = regexp.MustCompile(`;([\p{Z}"]*[-=+@－＝＋＠])`)
)

// spreadsheetCell puts an apostrophe before whatever a spreadsheet might run as
// a formula, or round as a number.
func spreadsheetCell(s string) string {
	s = innerFormula.ReplaceAllString(terminal.Line(s), ";'$1")
	if readAsWritten.MatchString(s) {
		return s
	}
	return "'" + s
}

// column is one fact about a T, as a table or a CSV shows it.
type column[T any] struct {
	name  string
	value func(T) string
}

// listing gives a heading, and a row for each item.
func listing[T any](columns []column[T], items []T) [][]string {
	rows := [][]string{each(columns, func(c column[T]) string { return c.name })}
	for _, item := range items {
		rows = append(rows, each(columns, func(c column[T]) string { return c.value(item) }))
	}
	return rows
}

// details gives a row for each fact that one item has.
func details[T any](columns []column[T], item T) (rows [][]string) {
	for _, c := range columns {
		if value := c.value(item); value != "" {
			rows = append(rows, []string{c.name, value})
		}
	}
	return rows
}

func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func utc(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return t.AsTime().Format(time.RFC3339)
}
