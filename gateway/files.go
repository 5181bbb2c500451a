package gateway

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/filestream"
	"github.com/automata-board/automata/internal/transport/wire"
)

// files serves FileService's streams as raw bytes, which the generated handlers can't.
type files struct{ service pb.FileServiceClient }

func (f files) mount(mux *http.ServeMux) {
	mux.HandleFunc("POST "+edge.FilesPath, f.upload)
	mux.HandleFunc("GET "+edge.FilesPath+"/{id}", f.download)
}

func (f files) upload(w http.ResponseWriter, r *http.Request) {
	about, err := describeUpload(r)
	if err != nil {
		edge.WriteError(w, err)
		return
	}
	stored, err := filestream.Upload(r.Context(), askFirst{f.service}, about, steadyBody{r.Body, http.NewResponseController(w)})
	if err != nil {
		edge.WriteError(w, err)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	edge.WriteJSON(w, http.StatusCreated, wire.Marshal(&pb.UploadFileResponse{File: stored}))
}

func describeUpload(r *http.Request) (*pb.UploadFileRequest, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.InvalidField("name", "must be percent-encoded in the query")
	}
	about := &pb.UploadFileRequest{Name: query.Get("name"), MediaType: r.Header.Get("Content-Type")}
	if r.ContentLength >= 0 {
		about.Size = &r.ContentLength
	}
	switch kind, _, _ := mime.ParseMediaType(about.GetMediaType()); kind {
	case "application/x-www-form-urlencoded":
		about.MediaType = "" // curl says so of any body
	case "multipart/form-data":
		return nil, fault.InvalidField("Content-Type", "must not be a form: the body is the file's own bytes, as curl --data-binary sends them")
	}
	return about, nil
}

// askFirst holds an upload's bytes back until the service has admitted it. The first read of
// a body sends 100 Continue, and may wait long, so a refusal must come before it.
type askFirst struct{ pb.FileServiceClient }

func (a askFirst) UploadFile(ctx context.Context, options ...grpc.CallOption) (pb.FileService_UploadFileClient, error) {
	stream, err := a.FileServiceClient.UploadFile(ctx, options...)
	return askingStream{stream}, err
}

type askingStream struct {
	pb.FileService_UploadFileClient
}

func (s askingStream) Send(part *pb.UploadFileRequest) error {
	if err := s.FileService_UploadFileClient.Send(part); err != nil {
		return err
	}
	if header, err := s.Header(); err != nil || header == nil {
		return io.EOF // the call has ended, and its reply says why
	}
	return nil
}

// steadyBody gives each read its own time, since a large file takes longer than any other request may.
type steadyBody struct {
	body       io.Reader
	connection *http.ResponseController
}

func (b steadyBody) Read(p []byte) (int, error) {
	_ = b.connection.SetReadDeadline(time.Now().Add(writePatience)) // a connection that is gone fails the read
	n, err := b.body.Read(p)
	if errors.Is(err, io.EOF) {
		_ = b.connection.SetReadDeadline(time.Time{}) // or it would end the request while the file is being stored
	} else if err != nil {
		err = fault.Invalid(errors.New("the file didn't arrive whole and in time, and nothing of it was kept"))
	}
	return n, err
}

func (f files) download(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	content, err := filestream.Open(ctx, f.service, r.PathValue("id"))
	if err != nil {
		edge.WriteError(w, err)
		return
	}
	h := w.Header()
	h.Set("Content-Type", content.File.GetMediaType())
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": content.File.GetName()}))
	h.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	h.Set("Cache-Control", "no-store")
	h.Set("ETag", `"`+content.File.GetSha256()+`"`)
	if strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range") // each of several ranges would open the file again
	}
	http.ServeContent(w, r, "", time.Time{}, content)
}
