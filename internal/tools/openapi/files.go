package main

import (
	"net/http"

	"github.com/google/jsonschema-go/jsonschema"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/schema"
	"github.com/automata-board/automata/internal/transport/wire"
)

var rawBytes = content{"*/*": {Schema: &jsonschema.Schema{Description: "The file's own bytes."}}}

// addFiles describes the raw form of FileService's streams, which an HTTP rule can't express.
func (d *document) addFiles() {
	upload := d.fileOperation("UploadFile", "name", "query", http.StatusRequestEntityTooLarge, http.StatusInsufficientStorage)
	upload.Description += " `Content-Type` gives its media type. The board's settings limit its size."
	upload.RequestBody = &requestBody{Content: rawBytes}
	d.addSuccess(upload, wire.Methods()[pb.FileService_UploadFile_FullMethodName])
	d.Paths[edge.FilesPath] = pathItem{"post": upload}

	download := d.fileOperation("DownloadFile", "id", "path", http.StatusNotFound)
	download.Parameters = append(download.Parameters, parameter{
		Name: "Range", In: "header", Description: "One range of bytes, such as `bytes=1024-`.", Schema: &jsonschema.Schema{Type: "string"},
	})
	download.Responses[http.StatusOK] = newResponse("The file, as an attachment. Its `ETag` is its SHA-256.", rawBytes)
	download.Responses[http.StatusPartialContent] = newResponse("The range that was asked for.", rawBytes)
	download.Responses[http.StatusRequestedRangeNotSatisfiable] = newResponse("The range lies past the end.", rawBytes)
	d.Paths[edge.FilesPath+"/{id}"] = pathItem{"get": download}
}

// fileOperation has one field of the request as a parameter.
func (d *document) fileOperation(rpc, field, in string, refusals ...int) *operation {
	m := wire.Methods()["/automata.v1.FileService/"+rpc]
	op := d.newOperation("FileService_"+rpc, m)
	p := described(d.builder(schema.Request).Message(m.Input()).Properties[field])
	p.Name, p.In, p.Required = field, in, true
	op.Parameters = []parameter{p}
	d.addRefusals(op, m)
	for _, status := range append(refusals, http.StatusConflict) {
		op.Responses[status] = d.refusal(status, false)
	}
	return op
}
