package gateway

import (
	"net/http"
	"net/url"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/sheet"
	"github.com/automata-board/automata/internal/transport/wire"
)

// statement serves a statement as CSV to those who ask for that.
type statement struct {
	// asJSON also answers a query that can't be read.
	asJSON   http.Handler
	registry pb.RegistryServiceClient
}

func (s statement) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Add("Vary", "Accept")
	req := new(pb.GetStatementRequest)
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || wire.UnmarshalQuery(query, req) != nil || !wantsCSV(r, req.GetFormat()) {
		s.asJSON.ServeHTTP(w, r)
		return
	}
	req.OmitTotals = true // the file's own rows are added up
	file := &download{w: w}
	switch err := sheet.WriteStatement(file, sheet.StatementPages(r.Context(), s.registry, req)); {
	case err == nil:
	case file.started:
		// Breaking the connection keeps a part of the file from passing for all of it.
		panic(http.ErrAbortHandler)
	default:
		edge.WriteError(w, err)
	}
}

func wantsCSV(r *http.Request, format pb.StatementFormat) bool {
	if format != pb.StatementFormat_STATEMENT_FORMAT_UNSPECIFIED {
		return format == pb.StatementFormat_STATEMENT_FORMAT_CSV
	}
	return edge.Quality(r, "text/csv") > edge.Quality(r, jsonType)
}

// download sets the file's headers with its first bytes, so that an error can be sent until then.
type download struct {
	w       http.ResponseWriter
	started bool
}

func (d *download) Write(p []byte) (int, error) {
	if h := d.w.Header(); !d.started {
		d.started = true
		h.Set("Content-Type", "text/csv; charset=utf-8")
		h.Set("Content-Disposition", `attachment; filename="statement.csv"`)
		h.Set("Cache-Control", "no-store")
	}
	return d.w.Write(p)
}
