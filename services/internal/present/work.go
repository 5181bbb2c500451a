package present

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/hubwork"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Work shows work to a party or to staff.
func Work(w *hubwork.Work) *pb.Work {
	history := make([]*pb.WorkStep, len(w.History))
	for i, s := range w.History {
		history[i] = &pb.WorkStep{Status: wire.Known[pb.WorkStatus](s.Status), Revision: int32(i + 1), Note: s.Note, At: Time(s.At)}
	}
	r := w.Request
	return &pb.Work{
		Id: w.ID, Status: wire.Known[pb.WorkStatus](w.Status), Revision: int32(w.Revision), AgentId: w.AgentID,
		Requester: r.Requester, Title: r.Title, Brief: r.Brief, Criteria: r.Criteria,
		RequesterConsent: r.RequesterConsent, ProviderConsent: w.ProviderConsent, Artifact: Optional(w.Artifact),
		History: history, CreatedAt: Time(w.CreatedAt), UpdatedAt: Time(w.UpdatedAt),
	}
}

// Outcome shows accepted work to the public, without its brief, notes or wallets.
func Outcome(w *hubwork.Work) *pb.Outcome {
	return &pb.Outcome{
		WorkId: w.ID, AgentId: w.AgentID, Title: w.Request.Title, Criteria: w.Request.Criteria, Artifact: w.Artifact,
		AcceptedAt: Time(w.UpdatedAt),
	}
}
