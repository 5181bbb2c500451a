package restconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// fileCall is what the two streams of FileService share. Each is one HTTP request, and ends with its context.
type fileCall struct {
	conn *Conn
	ctx  context.Context
}

func (c fileCall) Context() context.Context   { return c.ctx }
func (fileCall) Header() (metadata.MD, error) { return nil, nil }
func (fileCall) Trailer() metadata.MD         { return nil }

// send gives a reply only for a success.
func (c fileCall) send(req *http.Request) (*http.Response, error) {
	resp, err := c.conn.http.Do(req)
	if err != nil {
		return nil, c.conn.unreachable(err)
	}
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxReply)) // the status says enough without it
	return nil, refusal(resp, body, false)
}

type upload struct {
	fileCall
	body *io.PipeWriter
	// answered is closed once reply and err are set.
	answered chan struct{}
	reply    []byte
	err      error
}

func (u *upload) SendMsg(m any) error {
	part := m.(*pb.UploadFileRequest)
	if u.body == nil {
		u.begin(part)
	}
	if len(part.GetData()) > 0 {
		if _, err := u.body.Write(part.GetData()); err != nil {
			return io.EOF
		}
	}
	return nil
}

func (u *upload) begin(about *pb.UploadFileRequest) {
	var bytes *io.PipeReader
	bytes, u.body = io.Pipe()
	u.answered = make(chan struct{})
	go func() {
		defer close(u.answered)
		defer bytes.Close()
		defer context.AfterFunc(u.ctx, func() { bytes.CloseWithError(u.ctx.Err()) })()
		u.reply, u.err = u.post(about, bytes)
	}()
}

func (u *upload) post(about *pb.UploadFileRequest, bytes io.Reader) ([]byte, error) {
	req, err := http.NewRequestWithContext(u.ctx, http.MethodPost, u.conn.base+edge.FilesPath+"?name="+url.QueryEscape(about.GetName()), bytes)
	if err != nil {
		return nil, fault.Invalid(err)
	}
	req.Header, req.ContentLength = outgoingHeaders(u.ctx), about.GetSize()
	if about.Size != nil && about.GetSize() == 0 {
		req.Body = http.NoBody
	}
	if about.GetMediaType() != "" {
		req.Header.Set("Content-Type", about.GetMediaType())
	}
	// A refusal then comes before the bytes are sent, and isn't lost with the connection.
	req.Header.Set("Expect", "100-continue")
	resp, err := u.send(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	if err != nil {
		return nil, u.conn.unreachable(err)
	}
	return reply, nil
}

func (u *upload) CloseSend() error {
	if u.body == nil {
		u.begin(new(pb.UploadFileRequest))
	}
	return u.body.Close()
}

func (u *upload) RecvMsg(m any) error {
	if <-u.answered; u.err != nil {
		return u.err
	}
	return wire.UnmarshalReply(u.reply, m.(proto.Message))
}

type download struct {
	fileCall
	// file is what the first message says, and nil after that.
	file *pb.File
	body io.ReadCloser
	err  error
}

func (*download) CloseSend() error { return nil }

// SendMsg keeps a refusal for RecvMsg, as gRPC does.
func (d *download) SendMsg(m any) error {
	d.err = d.open(m.(*pb.DownloadFileRequest))
	return nil
}

func (d *download) open(wanted *pb.DownloadFileRequest) error {
	req, err := http.NewRequestWithContext(d.ctx, http.MethodGet, d.conn.base+edge.FilesPath+"/"+segment(wanted.GetId()), nil)
	if err != nil {
		return fault.Invalid(err)
	}
	req.Header = outgoingHeaders(d.ctx)
	req.Header.Set("Accept-Encoding", "identity") // a proxy that compresses would hide the size
	if wanted.GetOffset() > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", wanted.GetOffset()))
	}
	resp, err := d.send(req) //nolint:bodyclose // RecvMsg closes it, or the context does
	if err != nil {
		return err
	}
	_, disposition, _ := mime.ParseMediaType(resp.Header.Get("Content-Disposition")) // the name is then empty
	d.body, d.file = resp.Body, &pb.File{
		FileId: strings.ToLower(wanted.GetId()), Name: disposition["filename"], Size: resp.ContentLength,
		Sha256: strings.Trim(resp.Header.Get("ETag"), `W/"`), MediaType: resp.Header.Get("Content-Type"),
	}
	if _, total, partial := strings.Cut(resp.Header.Get("Content-Range"), "/"); partial {
		d.file.Size, err = strconv.ParseInt(total, 10, 64)
	} else {
		_, err = io.CopyN(io.Discard, d.body, wanted.GetOffset()) // a proxy has dropped the range
	}
	if err != nil || d.file.GetSize() < 0 {
		return d.conn.unreachable(errors.Join(errors.New("the download has no length"), err, d.body.Close()))
	}
	return nil
}

func (d *download) RecvMsg(m any) error {
	part := m.(*pb.DownloadFileResponse)
	switch part.Reset(); {
	case d.err != nil:
		return d.err
	case d.file != nil:
		part.File, d.file = d.file, nil
		return nil
	}
	data := make([]byte, 64<<10)
	n, err := d.body.Read(data)
	if part.Data = data[:n]; err != nil {
		if d.err = io.EOF; !errors.Is(err, io.EOF) {
			d.err = d.conn.unreachable(err)
		}
		_ = d.body.Close()
	}
	if n > 0 {
		return nil
	}
	return d.err
}
