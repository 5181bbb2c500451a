package store

import (
	"errors"

	"go.opentelemetry.io/otel/trace"
	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/telemetry/tracing"
)

// traceReads gives each read of a traced call a span. It names the table, and no value.
func traceReads(db *gorm.DB) error {
	const key = "automata:span"
	begin := func(db *gorm.DB) {
		if trace.SpanFromContext(db.Statement.Context).IsRecording() {
			_, span := tracing.Child(db.Statement.Context, "store read "+db.Statement.Table)
			db.Statement.Settings.Store(key, span)
		}
	}
	end := func(db *gorm.DB) {
		if span, ok := db.Statement.Settings.LoadAndDelete(key); ok {
			span.(trace.Span).End()
		}
	}
	query, row := db.Callback().Query(), db.Callback().Row()
	return errors.Join(
		query.Before("*").Register("trace:begin", begin), query.After("*").Register("trace:end", end),
		row.Before("*").Register("trace:begin", begin), row.After("*").Register("trace:end", end),
	)
}
