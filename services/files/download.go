package files

import (
	"context"
	"errors"
	"io"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/services/internal/present"
)

const partSize = 64 << 10

func (s *service) DownloadFile(req *pb.DownloadFileRequest, stream pb.FileService_DownloadFileServer) error {
	ctx := withOrderGrant(stream.Context())
	f, err := s.readable(ctx, req.GetId())
	if err != nil {
		return err
	}
	bytes, err := s.Files.Open(ctx, f, req.GetOffset())
	if err != nil {
		return err
	}
	defer bytes.Close()
	err = stream.Send(&pb.DownloadFileResponse{File: present.File(f)})
	for left := f.Size - req.GetOffset(); err == nil && left > 0; left -= partSize {
		part := make([]byte, min(left, partSize))
		if _, err := io.ReadFull(bytes, part); err != nil {
			return s.Files.Failure(ctx, err)
		}
		err = stream.Send(&pb.DownloadFileResponse{Data: part})
	}
	return err
}

// readable gives a file that the caller may read.
func (s *service) readable(ctx context.Context, id string) (*file.File, error) {
	view := s.Store.View(ctx)
	by, err := auth.UploaderOf(ctx, view)
	if err != nil {
		return nil, err
	} else if by.Owner == "" {
		return nil, gig.ErrGrantInvalid.Because("a download needs a sign-in token, or a current grant of a gig")
	}
	f, err := view.File(id)
	switch {
	case err != nil:
		return nil, err
	case f == nil:
		return nil, file.ErrUnknown
	case f.Uses == 0 && f.Owner == by.Owner:
		return f, nil
	}
	reader, refused := auth.Credential(ctx, ""), file.ErrUnknown
	attachments, err := view.Attachments(f.ID, reader)
	if err != nil {
		return nil, err
	}
	for _, a := range attachments {
		if err := s.mayRead(ctx, a, reader); err == nil {
			return f, nil
		} else if !errors.Is(err, file.ErrUnknown) {
			refused = err
		}
	}
	return nil, refused
}

// mayRead holds an input to the rule for private content, and a delivered file to that for its result.
func (s *service) mayRead(ctx context.Context, a store.Attachment, reader gig.Credential) error {
	g, err := s.Store.View(ctx).Gig(a.GigID)
	if err != nil {
		return err
	}
	switch role, _ := g.Viewer(reader); {
	case role == "":
		return file.ErrUnknown
	case a.Delivery > 0 && role != gig.Reviewer:
		_, err = s.Billing.ClearResult(ctx, g.ID, reader)
	}
	return err
}
