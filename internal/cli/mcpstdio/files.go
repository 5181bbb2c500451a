package mcpstdio

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/filestream"
	"github.com/automata-board/automata/internal/transport/mcptool"
)

// filesOf moves files with a party's grant.
func (a *agent) filesOf(p party) client.Files {
	return a.client.Resume(p.GigID, &pb.TunnelGrant{Token: p.Grant}).Files()
}

// uploader gives whose an upload is: the worker's of the gig that the call names, or else the wallet's, which pays for gigs.
func (a *agent) uploader(c *call) (client.Files, error) {
	if c.party.GigID == "" {
		return a.client.Files(), nil
	}
	p, err := a.partIn(c.party.GigID)
	if err != nil || p.role == buyer {
		return a.client.Files(), err
	}
	return a.filesOf(p), p.checkRole(&mcptool.Grant{Role: worker})
}

func (a *agent) uploadFile(ctx context.Context, c *call) (*reply, error) {
	files, err := a.uploader(c)
	if err != nil {
		return nil, err
	}
	req := c.request.(*pb.UploadFileRequest)
	if err := mcptool.CheckInline(int64(len(req.GetData()))); err != nil {
		return nil, advisedError{err, "Write it to a file in the granted folder, and give its path."}
	}
	var content io.ReadSeeker = bytes.NewReader(req.GetData())
	if given := c.arguments[mcptool.PathArgument]; given != nil {
		var path string
		if json.Unmarshal(given, &path) != nil {
			return nil, fault.InvalidField(mcptool.PathArgument, "must be a string")
		}
		local, err := a.folder.open(path)
		if err != nil {
			return nil, err
		}
		defer local.Close()
		content, req.Name = local, cmp.Or(req.GetName(), filepath.Base(path))
	}
	stored, err := files.Upload(ctx, req.GetName(), content)
	if err != nil {
		return nil, err
	}
	return show(c.next(), &pb.UploadFileResponse{File: stored}), nil
}

func (a *agent) readFile(ctx context.Context, c *call) (*reply, error) {
	save, err := strconv.ParseBool(cmp.Or(strings.ToLower(strings.Trim(string(c.arguments[mcptool.SaveArgument]), `"`)), "false"))
	if err != nil {
		return nil, fault.InvalidField(mcptool.SaveArgument, "must be true or false")
	}
	if c.party, err = a.partIn(c.party.GigID); err != nil {
		return nil, err
	}
	if err := c.party.checkRole(new(mcptool.Grant)); err != nil {
		return nil, err
	}
	wanted, err := c.party.describeFile(ctx, c.request.(*pb.DownloadFileRequest).GetId())
	if err != nil {
		return nil, err
	}
	read := a.showFile
	if save {
		read = a.saveFile
	}
	shown, err := read(ctx, c.party, wanted)
	if err != nil {
		return nil, err
	}
	return shown.withUntrusted("file", "text", "data", "path"), nil
}

func (p party) describeFile(ctx context.Context, id string) (*pb.File, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	content, err := filestream.Open(ctx, pb.NewFileServiceClient(p.conn), id)
	if err != nil {
		return nil, fault.From(err)
	}
	return content.File, nil
}

const afterReading = "get_gig tells where the gig stands and what can be done."

func (a *agent) showFile(ctx context.Context, p party, wanted *pb.File) (*reply, error) {
	if err := mcptool.CheckInline(wanted.GetSize()); err != nil {
		return nil, advisedError{err, "Call again with save true."}
	}
	var content bytes.Buffer
	if err := a.filesOf(p).Download(ctx, wanted, &content); err != nil {
		return nil, err
	}
	return show(afterReading, mcptool.FileContent(&pb.DownloadFileResponse{File: wanted, Data: content.Bytes()})), nil
}

func (a *agent) saveFile(ctx context.Context, p party, wanted *pb.File) (*reply, error) {
	dir, err := a.folder.ofGig(p.GigID)
	if err != nil {
		return nil, err
	}
	paths, err := a.filesOf(p).Save(ctx, dir, wanted)
	if err != nil {
		return nil, err
	}
	return show(afterReading, &pb.UploadFileResponse{File: wanted}, struct {
		Path string `json:"path"`
	}{paths[0]}), nil
}
