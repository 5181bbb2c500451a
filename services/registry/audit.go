package registry

import (
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/present"
	"github.com/automata-board/automata/internal/store"
)

func (s *service) ListAudit(ctx context.Context, req *pb.ListAuditRequest) (*pb.ListAuditResponse, error) {
	decisions, next, err := s.Store.View(ctx).Decisions(req.GetSubject(), store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	return &pb.ListAuditResponse{NextPageToken: next, Entries: present.All(decisions, func(d *store.Decision) *pb.AuditEntry {
		return &pb.AuditEntry{Wallet: d.Wallet, Action: d.Action, Subject: d.Subject, Decision: d.Decision, Note: d.Note, At: present.Time(d.At)}
	})}, err
}
