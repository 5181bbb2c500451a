package mcptool

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/brief"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/filestream"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	// MaxInlineFile is the size of the largest file that an argument or a result carries.
	MaxInlineFile = 256 << 10
	inlineLimit   = "256 KiB"

	// PathArgument names a local file to upload. Only stdio has it.
	PathArgument = "path"
	// SaveArgument asks for a download to a local file. Only stdio has it.
	SaveArgument = "save"
)

var (
	buyersFiles = Argument{About: "The file_id of each file for the worker, from upload_file. Only the two parties can read them."}

	aboutUpload = "Stores a file, and gives the file_id to put in the files of a gig, a purchase or a delivery within an hour. " +
		"Give its name, and its content as text or data, of up to " + inlineLimit + "."
	aboutRead = "Gives a file that a gig or a result lists, if it has up to " + inlineLimit + ": as text if it is UTF-8, and otherwise as base64 in data."
)

var fileTools = []Tool{
	{
		Name: "upload_file", Title: "Upload a file", RPC: pb.FileService_UploadFile_FullMethodName, Effect: Adds, Open: true,
		About: aboutUpload, Advice: "A larger file goes to POST " + edge.FilesPath + ".",
		Arguments: map[string]Argument{
			"name": {Required: true}, "size": Hidden,
			"data":       {About: "The content, in base64."},
			textArgument: {Schema: &jsonschema.Schema{Type: "string", Description: "The content, where it is text."}},
		},
		Grant: &Grant{
			About:    "The worker's tunnel_grant.token. A buyer leaves it out, and needs a sign-in token of the wallet that will pay, as Authorization: Bearer.",
			Optional: true,
		},
		Stream: uploadInline,
		Next:   "Next: pass file_id in the files of post_gig, buy_offering or deliver_gig.",
		Stdio: Overrides{
			Advice: "Or give the path of a file of any size in the folder that the user has granted.",
			Next:   "Pass file_id in the files of hire, post_gig, buy_offering or deliver_gig.",
			Arguments: map[string]Argument{
				"media_type": Hidden,
				"name":       {About: "The file's name, with no folder in it. The default is that in path."},
				PathArgument: {Schema: &jsonschema.Schema{Type: "string", Description: "A file in the granted folder, in place of text or data."}},
				"gig_id":     {Schema: &jsonschema.Schema{Type: "string", Description: "As a worker, the gig that you will deliver the file to."}},
			},
		},
	},
	{
		Name: "read_file", Title: "Read a file", RPC: pb.FileService_DownloadFile_FullMethodName, Effect: Reads, Open: true,
		About: aboutRead, Advice: "A larger file is at GET " + edge.FilesPath + "/{file_id}.",
		Untrusted: Untrusted{"file", "a file's name and content are written by the party that uploaded it"},
		Renamed:   map[string]string{"id": "file_id"}, Arguments: map[string]Argument{offsetArgument: nextPart},
		Grant:  &Grant{About: "Your tunnel_grant.token for the file's gig."},
		Stream: downloadInline,
		JSON:   func(reply proto.Message) []byte { return FileContent(reply.(*pb.DownloadFileResponse)) },
		Stdio: Overrides{
			Advice: "With save, it writes a file of any size into the folder that the user has granted, and replaces nothing.",
			Effect: new(Adds),
			Arguments: map[string]Argument{
				"gig_id":     {Required: true, Schema: &jsonschema.Schema{Type: "string", Description: "The gig that has the file."}},
				SaveArgument: {Schema: &jsonschema.Schema{Type: "boolean", Description: "Save the file and give its path, in place of its content."}},
			},
		},
	},
}

// readContent completes an upload's bytes from the arguments `text`, `data` and `path`, of which it takes exactly one.
func readContent(given map[string]json.RawMessage, into *pb.UploadFileRequest, onStdio bool) wire.Violations {
	has := func(name string) bool { return given[name] != nil && string(given[name]) != "null" }
	var text string
	switch path := onStdio && has(PathArgument); {
	case path && (has(textArgument) || has("data")):
		return wire.Violations{{Field: PathArgument, Message: "must be left out when text or data is given"}}
	case path:
	case has(textArgument) == has("data"):
		return wire.Violations{{Field: textArgument, Message: "or data is required, and not both"}}
	case has(textArgument) && json.Unmarshal(given[textArgument], &text) != nil:
		return wire.Violations{{Field: textArgument, Message: "must be a string"}}
	case has(textArgument):
		into.Data = []byte(text)
	}
	return nil
}

// CheckInline refuses a file that is too large for an argument or a result.
func CheckInline(size int64) error {
	if size > MaxInlineFile {
		return fault.New(pb.ErrorReason_ERROR_REASON_BODY_TOO_LARGE, "the file has %d bytes, and a call carries one of up to %s", size, inlineLimit)
	}
	return nil
}

func uploadInline(ctx context.Context, services grpc.ClientConnInterface, request, reply proto.Message) (err error) {
	about := request.(*pb.UploadFileRequest)
	content := about.GetData()
	about.Data, about.Size = nil, new(int64(len(content)))
	if err := CheckInline(about.GetSize()); err != nil {
		return err
	}
	reply.(*pb.UploadFileResponse).File, err = filestream.Upload(ctx, pb.NewFileServiceClient(services), about, bytes.NewReader(content))
	return err
}

func downloadInline(ctx context.Context, services grpc.ClientConnInterface, request, reply proto.Message) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	content, err := filestream.Open(ctx, pb.NewFileServiceClient(services), request.(*pb.DownloadFileRequest).GetId())
	if err != nil {
		return err
	}
	if err := CheckInline(content.File.GetSize()); err != nil {
		return err
	}
	whole := reply.(*pb.DownloadFileResponse)
	whole.File = content.File
	whole.Data, err = io.ReadAll(content)
	return err
}

// FileContent gives the JSON of a whole file. A model can't read base64, so text comes as `text` in place of `data`.
func FileContent(whole *pb.DownloadFileResponse) json.RawMessage {
	if !utf8.Valid(whole.GetData()) {
		return wire.Marshal(whole)
	}
	return Object(map[string]json.RawMessage{"file": wire.Marshal(whole.GetFile()), textArgument: json.RawMessage(brief.Quote(string(whole.GetData())))})
}
