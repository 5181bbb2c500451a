package present

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
)

// File gives what a file's readers may know of it.
func File(f *file.File) *pb.File {
	return &pb.File{FileId: f.ID, Name: f.Name, Size: f.Size, Sha256: f.SHA256, MediaType: f.MediaType}
}

// Delivery gives a result that the buyer sent back.
func Delivery(r store.Result) *pb.Delivery {
	return &pb.Delivery{Delivery: r.Delivery, Result: r.Body, Digest: gig.Digest("", r.Body), Files: All(r.Files, File), Reason: r.Reason}
}

// RevisionsLeft is nil for a gig without revisions.
func RevisionsLeft(g *gig.Gig) *int32 {
	if g.Terms.MaxRevisions == 0 {
		return nil
	}
	return new(g.RevisionsLeft)
}

// Result gives a gig's latest delivery, with those before it.
func Result(g *gig.Gig, r store.Result) *pb.GetGigResultResponse {
	return &pb.GetGigResultResponse{
		Result: r.Body, Digest: g.ResultDigest, Salt: Optional(r.Salt), Delivery: r.Delivery, Files: All(r.Files, File), Deliveries: All(r.Earlier, Delivery),
	}
}
