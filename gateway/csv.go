package gateway

import (
	"context"
	"net/http"
	"net/url"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/wire"
)

// sheetRequest is a request whose answer can be a spreadsheet.
type sheetRequest interface {
	proto.Message
	GetFormat() pb.StatementFormat
}

// orCSV serves a file to those who ask for CSV. asJSON also answers a query that can't be read.
func orCSV[Client any, Request sheetRequest](
	asJSON *route, client Client, asCSV func(context.Context, http.ResponseWriter, Client, Request) error,
) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Vary", "Accept")
		req := wire.New(asJSON.method.Input()).(Request)
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil || wire.UnmarshalQuery(query, req) != nil || !wantsCSV(r, req.GetFormat()) {
			asJSON.ServeHTTP(w, r)
			return
		}
		if err := asCSV(r.Context(), w, client, req); err != nil {
			edge.WriteError(w, err)
		}
	}
}

func wantsCSV(r *http.Request, format pb.StatementFormat) bool {
	if format != pb.StatementFormat_STATEMENT_FORMAT_UNSPECIFIED {
		return format == pb.StatementFormat_STATEMENT_FORMAT_CSV
	}
	return edge.Quality(r, "text/csv") > edge.Quality(r, jsonType)
}
