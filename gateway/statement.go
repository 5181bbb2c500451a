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
	if err := sheet.ServeStatement(r.Context(), w, s.registry, req); err != nil {
		edge.WriteError(w, err)
	}
}

func wantsCSV(r *http.Request, format pb.StatementFormat) bool {
	if format != pb.StatementFormat_STATEMENT_FORMAT_UNSPECIFIED {
		return format == pb.StatementFormat_STATEMENT_FORMAT_CSV
	}
	return edge.Quality(r, "text/csv") > edge.Quality(r, jsonType)
}
