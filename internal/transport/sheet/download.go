package sheet

import (
	"context"
	"io"
	"net/http"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

const csvType = "text/csv; charset=utf-8"

// ServeStatement answers with a statement as a file. If it gives an error, nothing has been written.
func ServeStatement(ctx context.Context, w http.ResponseWriter, registry pb.RegistryServiceClient, req *pb.GetStatementRequest) error {
	req.OmitTotals, req.Daily = true, false // the file's own rows are added up
	return serve(&download{w: w, name: "statement.csv", mediaType: csvType}, func(file io.Writer) error {
		return WriteStatement(file, StatementPages(ctx, registry, req))
	})
}

func serve(file *download, write func(io.Writer) error) error {
	err := write(file)
	if err != nil && file.started {
		// Breaking the connection keeps a part of the file from passing for all of it.
		panic(http.ErrAbortHandler)
	}
	return err
}

// download sets the file's headers with its first bytes, so that an error can be sent until then.
type download struct {
	w               http.ResponseWriter
	name, mediaType string
	started         bool
}

func (d *download) Write(p []byte) (int, error) {
	if h := d.w.Header(); !d.started {
		d.started = true
		h.Set("Content-Type", d.mediaType)
		h.Set("Content-Disposition", `attachment; filename="`+d.name+`"`)
		h.Set("Cache-Control", "no-store")
	}
	return d.w.Write(p)
}
