package files

import (
	"errors"
	"io"
	"sync"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *service) UploadFile(stream pb.FileService_UploadFileServer) error {
	ctx := withOrderGrant(stream.Context())
	by, err := auth.UploaderOf(ctx, s.Store.View(ctx))
	if err != nil {
		return err
	} else if by.Owner == "" {
		return gig.ErrGrantInvalid.Because("an upload needs a sign-in token, or a current grant of a gig")
	}
	first, err := stream.Recv()
	if errors.Is(err, io.EOF) {
		return fault.InvalidField("name", "is required")
	} else if err != nil {
		return err
	}
	bytes, received := io.Pipe()
	defer bytes.Close()
	admit := sync.OnceFunc(func() {
		_ = stream.SendHeader(nil) // if the caller has gone, Recv says so
		go s.receive(stream, first.GetData(), received)
	})
	defer time.AfterFunc(file.UploadLimit, func() { received.CloseWithError(errSlow) }).Stop()

	u := blob.Upload{Owner: by.Owner, Name: first.GetName(), MediaType: first.GetMediaType(), Size: first.Size, Bytes: admitting{bytes, admit}}
	if by.Role == gig.Worker && by.Gig.Bought() && !by.Gig.State.Final() {
		u.ForBuyer = by.Gig.Buyer.Address
	}
	f, err := s.Files.Put(ctx, u)
	if err != nil {
		return err
	}
	return stream.SendAndClose(&pb.UploadFileResponse{File: present.File(f)})
}

// admitting calls admit when the bytes are asked for. By then the upload has passed
// every check that needs none of them, which the header tells a caller who waits for it.
type admitting struct {
	bytes io.Reader
	admit func()
}

func (a admitting) Read(p []byte) (int, error) {
	a.admit()
	return a.bytes.Read(p)
}

var errSlow = fault.Invalid(errors.New("the file didn't arrive whole and in time, and nothing of it was kept"))

// receive has a goroutine of its own, since only the end of the call interrupts Recv.
func (s *service) receive(stream pb.FileService_UploadFileServer, data []byte, to *io.PipeWriter) {
	for {
		if _, err := to.Write(data); err != nil {
			return
		}
		silence := time.AfterFunc(s.Patience, func() { to.CloseWithError(errSlow) })
		part, err := stream.Recv()
		if silence.Stop(); err != nil {
			to.CloseWithError(err)
			return
		}
		data = part.GetData()
	}
}
