package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/transport/sheet"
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

func (p printer) message(reply proto.Message) error { return p.line(wire.Marshal(reply)) }

// line prints one line of JSON. JSON lets a string hold characters that
// command a terminal, so those become escapes, which a parser reads the same.
func (p printer) line(value []byte) error {
	var text []byte
	for _, r := range string(value) {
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
	return sheet.NewWriter(p.out).WriteAll(each(rows, func(row []string) []string { return each(row, spreadsheetCell) }))
}

// spreadsheetCell is safe in a terminal too.
func spreadsheetCell(s string) string { return sheet.Cell(terminal.Line(s)) }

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
