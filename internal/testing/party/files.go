package party

import (
	"bytes"
	"context"
	"io"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/filestream"
)

// TryUpload stores a file for the caller of ctx.
func (c *Client) TryUpload(ctx context.Context, name, content string) (*pb.File, error) {
	return filestream.Upload(ctx, c, &pb.UploadFileRequest{Name: name, Size: new(int64(len(content)))}, bytes.NewBufferString(content))
}

// Upload is a TryUpload that must succeed. It gives the file's id.
func (c *Client) Upload(ctx context.Context, name, content string) string {
	c.T.Helper()
	f, err := c.TryUpload(ctx, name, content)
	c.OK(err)
	return f.GetFileId()
}

// Download reads a file as the caller of ctx.
func (c *Client) Download(ctx context.Context, id string) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, err := filestream.Open(ctx, c, id)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(r)
	return string(content), err
}
