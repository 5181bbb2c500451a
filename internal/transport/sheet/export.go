package sheet

import (
	"context"
	"io"
	"iter"
	"net/http"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// ExportPages gives every page of the caller's export, or ends with an error.
func ExportPages(ctx context.Context, registry pb.RegistryServiceClient) iter.Seq2[*pb.ExportAccountResponse, error] {
	return allPages(ctx, func(token string) (*pb.ExportAccountResponse, error) {
		return registry.ExportAccount(ctx, &pb.ExportAccountRequest{PageToken: token})
	})
}

// ServeExport answers with the caller's export as a file, a page to a line. If it gives an error, nothing has been written.
func ServeExport(ctx context.Context, w http.ResponseWriter, registry pb.RegistryServiceClient) error {
	return serve(&download{w: w, name: "automata-export.jsonl", mediaType: "application/jsonl"}, func(file io.Writer) error {
		for page, err := range ExportPages(ctx, registry) {
			if err == nil {
				_, err = file.Write(append(wire.Marshal(page), '\n'))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
