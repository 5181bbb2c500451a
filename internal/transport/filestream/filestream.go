// Package filestream turns FileService's streams into readers, for the adapters and the SDK.
// It sends each call once, and leaves retries to its callers.
package filestream

import (
	"context"
	"errors"
	"io"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

const partSize = 64 << 10

// Upload sends a file. about has its name and, where they are known, its media type and size.
// An error of bytes is returned as it is, and the board then keeps nothing.
func Upload(ctx context.Context, service pb.FileServiceClient, about *pb.UploadFileRequest, bytes io.Reader) (*pb.File, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := service.UploadFile(ctx)
	if err != nil {
		return nil, err
	}
	// A Send that fails leaves the cause to CloseAndRecv.
	for sending := stream.Send(about) == nil; sending; {
		part := make([]byte, partSize)
		n, err := bytes.Read(part)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		sending = (n == 0 || stream.Send(&pb.UploadFileRequest{Data: part[:n]}) == nil) && err == nil
	}
	reply, err := stream.CloseAndRecv()
	return reply.GetFile(), err
}

// A Reader is a download. It ends with the context that it was opened with.
type Reader struct {
	File *pb.File

	ctx     context.Context
	service pb.FileServiceClient
	stream  pb.FileService_DownloadFileClient
	cancel  context.CancelFunc
	// unread is the rest of the last part. It begins at streamed, and the next Read at wanted.
	unread           []byte
	streamed, wanted int64
}

// Open begins a download. Its error says why the caller may not have the file.
func Open(ctx context.Context, service pb.FileServiceClient, id string) (*Reader, error) {
	r := &Reader{ctx: ctx, service: service}
	return r, r.open(id)
}

func (r *Reader) open(id string) error {
	if r.cancel != nil {
		r.cancel()
	}
	ctx, cancel := context.WithCancel(r.ctx)
	r.cancel, r.stream, r.unread = cancel, nil, nil
	stream, err := r.service.DownloadFile(ctx, &pb.DownloadFileRequest{Id: id, Offset: r.wanted})
	if err != nil {
		return err
	}
	first, err := stream.Recv()
	if err == nil {
		r.File, r.stream, r.streamed = first.GetFile(), stream, r.wanted
	}
	return err
}

// Read implements io.Reader. After an error, the next Read asks again for the rest.
func (r *Reader) Read(p []byte) (int, error) {
	if r.wanted >= r.File.GetSize() {
		return 0, io.EOF
	}
	if r.stream == nil || r.streamed != r.wanted {
		if err := r.open(r.File.GetFileId()); err != nil {
			return 0, err
		}
	}
	for len(r.unread) == 0 {
		part, err := r.stream.Recv()
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			r.stream = nil
			return 0, err
		}
		r.unread = part.GetData()
	}
	n := copy(p, r.unread)
	r.unread, r.streamed, r.wanted = r.unread[n:], r.streamed+int64(n), r.wanted+int64(n)
	return n, nil
}

// Seek implements io.Seeker. It asks for nothing until the next Read.
func (r *Reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.wanted
	case io.SeekEnd:
		offset += r.File.GetSize()
	}
	r.wanted = offset
	return offset, nil
}
