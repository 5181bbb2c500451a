package lifecycle

import (
	"context"
	"crypto/rand"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/hubwork"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/services/internal/present"
)

var (
	scopeActions = map[pb.Approval]hubwork.Action{
		pb.Approval_APPROVAL_APPROVE: hubwork.ApproveScope,
		pb.Approval_APPROVAL_REJECT:  hubwork.RejectScope,
	}
	reviewActions = map[pb.WorkVerdict]hubwork.Action{
		pb.WorkVerdict_WORK_VERDICT_ACCEPT: hubwork.AcceptDelivery,
		pb.WorkVerdict_WORK_VERDICT_REVISE: hubwork.AskForRevision,
		pb.WorkVerdict_WORK_VERDICT_REJECT: hubwork.RejectDelivery,
	}
	// auditedWork has every action of staff, with its name in the audit trail.
	auditedWork = map[hubwork.Action]store.Decision{
		hubwork.ApproveScope:   {Action: "scope_work", Decision: "approve"},
		hubwork.RejectScope:    {Action: "scope_work", Decision: "reject"},
		hubwork.Stop:           {Action: "stop_work"},
		hubwork.AcceptForHub:   {Action: "accept_hub_work"},
		hubwork.DeliverForHub:  {Action: "deliver_hub_work"},
		hubwork.AcceptDelivery: {Action: "review_work", Decision: "accept"},
		hubwork.AskForRevision: {Action: "review_work", Decision: "revise"},
		hubwork.RejectDelivery: {Action: "review_work", Decision: "reject"},
	}
)

func (s *service) RequestWork(ctx context.Context, req *pb.RequestWorkRequest) (*pb.RequestWorkResponse, error) {
	agentID := strings.ToLower(req.GetAgentId())
	request := hubwork.Request{
		Requester: caller.From(ctx).Wallet, IdempotencyKey: req.GetIdempotencyKey(),
		Title: req.GetTitle(), Brief: req.GetBrief(), Criteria: req.GetCriteria(), RequesterConsent: req.GetPublicReceiptConsent(),
	}
	var w *hubwork.Work
	err := s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		// The key comes first, so that a retry works even if the agent has left the directory.
		if w, err = tx.WorkByKey(request.Requester, request.IdempotencyKey); err != nil {
			return err
		} else if w != nil {
			return w.Repeat(request, agentID)
		}
		asked, err := tx.Agent(agentID)
		if err != nil {
			return err
		}
		if w, err = hubwork.New(hubwork.IDPrefix+rand.Text(), request, asked, tx.Now); err != nil {
			return err
		}
		return tx.SaveWork(w)
	})
	if err != nil {
		return nil, err
	}
	return &pb.RequestWorkResponse{Work: present.Work(w, caller.From(ctx))}, nil
}

func (s *service) CancelWork(ctx context.Context, req *pb.CancelWorkRequest) (*pb.CancelWorkResponse, error) {
	w, err := s.changeWork(ctx, req, hubwork.Command{Action: hubwork.Cancel, Note: req.GetReason()})
	return &pb.CancelWorkResponse{Work: w}, err
}

func (s *service) AcceptWork(ctx context.Context, req *pb.AcceptWorkRequest) (*pb.AcceptWorkResponse, error) {
	w, err := s.changeWork(ctx, req, hubwork.Command{Action: hubwork.Accept, Consent: req.GetPublicReceiptConsent()})
	return &pb.AcceptWorkResponse{Work: w}, err
}

func (s *service) DeliverWork(ctx context.Context, req *pb.DeliverWorkRequest) (*pb.DeliverWorkResponse, error) {
	w, err := s.changeWork(ctx, req, hubwork.Command{Action: hubwork.Deliver, Artifact: req.GetArtifact()})
	return &pb.DeliverWorkResponse{Work: w}, err
}

func (s *service) AcceptHubWork(ctx context.Context, req *pb.AcceptHubWorkRequest) (*pb.AcceptHubWorkResponse, error) {
	w, err := s.changeWork(ctx, req, hubwork.Command{Action: hubwork.AcceptForHub, Consent: req.GetPublicReceiptConsent()})
	return &pb.AcceptHubWorkResponse{Work: w}, err
}

func (s *service) DeliverHubWork(ctx context.Context, req *pb.DeliverHubWorkRequest) (*pb.DeliverHubWorkResponse, error) {
	w, err := s.changeWork(ctx, req, hubwork.Command{Action: hubwork.DeliverForHub, Artifact: req.GetArtifact()})
	return &pb.DeliverHubWorkResponse{Work: w}, err
}

func (s *service) ScopeWork(ctx context.Context, req *pb.ScopeWorkRequest) (*pb.ScopeWorkResponse, error) {
	w, err := s.changeWork(ctx, req, hubwork.Command{Action: scopeActions[req.GetDecision()], Note: req.GetNote()})
	return &pb.ScopeWorkResponse{Work: w}, err
}

func (s *service) ReviewWork(ctx context.Context, req *pb.ReviewWorkRequest) (*pb.ReviewWorkResponse, error) {
	w, err := s.changeWork(ctx, req, hubwork.Command{Action: reviewActions[req.GetDecision()], Note: req.GetNote()})
	return &pb.ReviewWorkResponse{Work: w}, err
}

func (s *service) DeclineWork(ctx context.Context, req *pb.DeclineWorkRequest) (*pb.DeclineWorkResponse, error) {
	w, err := s.changeWork(ctx, req, hubwork.Command{Action: hubwork.Decline, Note: req.GetReason()})
	return &pb.DeclineWorkResponse{Work: w}, err
}

func (s *service) EndWork(ctx context.Context, req *pb.EndWorkRequest) (*pb.EndWorkResponse, error) {
	w, err := s.changeWork(ctx, req, hubwork.Command{Action: hubwork.End, Note: req.GetReason()})
	return &pb.EndWorkResponse{Work: w}, err
}

func (s *service) StopWork(ctx context.Context, req *pb.StopWorkRequest) (*pb.StopWorkResponse, error) {
	w, err := s.changeWork(ctx, req, hubwork.Command{Action: hubwork.Stop, Note: req.GetReason()})
	return &pb.StopWorkResponse{Work: w}, err
}

func (s *service) WithdrawConsent(ctx context.Context, req *pb.WithdrawConsentRequest) (*pb.WithdrawConsentResponse, error) {
	w, err := s.changeWork(ctx, req, hubwork.Command{Action: hubwork.WithdrawConsent})
	return &pb.WithdrawConsentResponse{Work: w}, err
}

// revisionRequest names what it changes, and the revision that its sender read.
type revisionRequest interface {
	GetId() string
	GetRevision() int32
}

func (s *service) changeWork(ctx context.Context, req revisionRequest, c hubwork.Command) (out *pb.Work, err error) {
	who := caller.From(ctx)
	c.Revision = req.GetRevision()
	c.By = hubwork.Actor{Wallet: who.Wallet, Staff: who.Can(pb.Scope_SCOPE_HUB_OPERATE, pb.Scope_SCOPE_HUB_REVIEW)}
	err = s.Store.Update(ctx, func(tx *store.Tx) error {
		w, err := tx.Work(req.GetId())
		if err != nil {
			return err
		}
		asked, err := tx.Agent(w.AgentID)
		if err != nil {
			return err
		}
		if err := w.Apply(c, asked.Status, tx.Now); err != nil {
			return err
		}
		if err := tx.SaveWork(w); err != nil {
			return err
		}
		out = present.Work(w, who)
		if d, ok := auditedWork[c.Action]; ok {
			d.Wallet, d.Subject, d.Note = who.Wallet, w.ID, c.Note
			return tx.Audit(d)
		}
		return nil
	})
	return out, err
}
