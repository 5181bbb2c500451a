package a2a

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/a2aproject/a2a-go/v2/a2a"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/filestream"
)

// maxInlineResult is how many bytes of a result's files a task carries, in all.
const maxInlineResult = 512 << 10

const (
	howToSendFiles = "A file goes in a part with raw bytes and a filename, in a request of up to 1 MiB; no URL is fetched. "
	howToDownload  = "GET the URL with the header `Authorization: Bearer <the task's id>`."
)

// inlineFile makes a file of a part with bytes. number counts the message's files from 1.
func inlineFile(part *a2a.Part, number int) *pb.InlineFile {
	return &pb.InlineFile{Name: cmp.Or(part.Filename, fmt.Sprint("file-", number)), MediaType: part.MediaType, Data: part.Raw()}
}

// fileParts gives a part for each of the result's files: its bytes while they fit in room, and otherwise its URL.
func (m marketAgent) fileParts(ctx context.Context, order *pb.Order, room int64) (parts a2a.ContentParts) {
	for _, f := range order.GetFiles() {
		part := a2a.NewFileURLPart(a2a.URL(m.publicURL+edge.FilesPath+"/"+f.GetFileId()), f.GetMediaType())
		part.Filename, part.Metadata = f.GetName(), map[string]any{"file_id": f.GetFileId(), "size": f.GetSize(), "sha256": f.GetSha256()}
		if room > 0 && f.GetSize() <= room {
			// The message may have moved money by now, so a file that can't be read stays a URL and fails nothing.
			if content, err := m.download(caller.WithBearer(ctx, order.GetId()), f); err == nil {
				part.Content, room = a2a.Raw(content), room-f.GetSize()
			}
		}
		if part.URL() != "" {
			part.SetMeta("authentication", howToDownload)
		}
		parts = append(parts, part)
	}
	return parts
}

func (m marketAgent) download(ctx context.Context, f *pb.File) ([]byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	content, err := filestream.Open(ctx, m.files, f.GetFileId())
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}

// offerFiles adds files to a card of one skill, if the board takes any.
func offerFiles(card *a2a.AgentCard, board *pb.GetBoardResponse) {
	if board.GetMaxFileSize() > 0 {
		card.DefaultInputModes, card.DefaultOutputModes = append(card.DefaultInputModes, "*/*"), append(card.DefaultOutputModes, "*/*")
		// It goes first, since an offering's description ends with its seller's schemas.
		card.Skills[0].Description = howToSendFiles + card.Skills[0].Description
	}
}
