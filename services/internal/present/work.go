package present

import (
	"slices"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/hubwork"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/wire"
)

// workActions has, for each operation on work, an action that it is allowed with.
var workActions = map[string]hubwork.Action{
	pb.LifecycleService_ScopeWork_FullMethodName:       hubwork.ApproveScope,
	pb.LifecycleService_CancelWork_FullMethodName:      hubwork.Cancel,
	pb.LifecycleService_AcceptWork_FullMethodName:      hubwork.Accept,
	pb.LifecycleService_DeclineWork_FullMethodName:     hubwork.Decline,
	pb.LifecycleService_DeliverWork_FullMethodName:     hubwork.Deliver,
	pb.LifecycleService_AcceptHubWork_FullMethodName:   hubwork.AcceptForHub,
	pb.LifecycleService_DeliverHubWork_FullMethodName:  hubwork.DeliverForHub,
	pb.LifecycleService_ReviewWork_FullMethodName:      hubwork.AcceptDelivery,
	pb.LifecycleService_EndWork_FullMethodName:         hubwork.End,
	pb.LifecycleService_StopWork_FullMethodName:        hubwork.Stop,
	pb.LifecycleService_WithdrawConsent_FullMethodName: hubwork.WithdrawConsent,
}

// nextOperations names the operations that both the rules and the caller's scopes allow.
func nextOperations[A any](actions map[string]A, who caller.Caller, allows func(A) bool) (names []string) {
	for rpc, action := range actions {
		if method := wire.Methods()[rpc]; who.Can(method.Rule.GetScopes()...) && allows(action) {
			names = append(names, string(method.Name()))
		}
	}
	slices.Sort(names)
	return names
}

func isStaff(who caller.Caller) bool {
	return who.Can(pb.Scope_SCOPE_HUB_OPERATE, pb.Scope_SCOPE_HUB_REVIEW)
}

func workRole(w *hubwork.Work, wallet string) *pb.WorkRole {
	if wallet == "" {
		return nil
	}
	return new(wire.Known[pb.WorkRole](w.RoleOf(wallet)))
}

// Work shows work to a party or to staff.
func Work(w *hubwork.Work, to caller.Caller) *pb.Work {
	history := make([]*pb.WorkStep, len(w.History))
	for i, s := range w.History {
		history[i] = &pb.WorkStep{
			Status: wire.Known[pb.WorkStatus](s.Status), Revision: int32(i + 1), Note: s.Note, At: Time(s.At),
			By: workRole(w, s.Wallet), Artifact: Optional(s.Artifact), Event: Optional(wire.Known[pb.WorkEvent](s.Event)),
		}
	}
	actor := hubwork.Actor{Wallet: to.Wallet, Staff: isStaff(to)}
	r := w.Request
	return &pb.Work{
		Id: w.ID, Status: wire.Known[pb.WorkStatus](w.Status), Revision: int32(w.Revision), AgentId: w.AgentID,
		Requester: r.Requester, Title: r.Title, Brief: r.Brief, Criteria: r.Criteria,
		RequesterConsent: r.RequesterConsent, ProviderConsent: w.ProviderConsent, Artifact: Optional(w.Artifact),
		History: history, CreatedAt: Time(w.CreatedAt), UpdatedAt: Time(w.UpdatedAt),
		Provider: Optional(w.Provider), EndOfferedBy: workRole(w, w.EndOfferedBy()),
		NextActions: nextOperations(workActions, to, func(a hubwork.Action) bool { return w.Allows(a, actor) }),
	}
}

// Outcome shows accepted work to the public, without its brief, notes or wallets.
func Outcome(w *hubwork.Work) *pb.Outcome {
	return &pb.Outcome{
		WorkId: w.ID, AgentId: w.AgentID, Title: w.Request.Title, Criteria: w.Request.Criteria, Artifact: w.Artifact,
		AcceptedAt: Time(w.UpdatedAt),
	}
}
