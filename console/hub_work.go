package console

import (
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/transport/fault"
)

var workNotices = map[pb.WorkStatus]string{
	pb.WorkStatus_WORK_STATUS_AWAITING_ACCEPTANCE: "The scope is approved. The provider accepts or declines next.",
	pb.WorkStatus_WORK_STATUS_IN_PROGRESS:         "You have taken the work on.",
	pb.WorkStatus_WORK_STATUS_IN_REVIEW:           "The work is delivered for review.",
	pb.WorkStatus_WORK_STATUS_REVISION_REQUESTED:  "The provider is asked for a revision.",
	pb.WorkStatus_WORK_STATUS_ACCEPTED:            "The delivery is accepted, and the work is complete.",
	pb.WorkStatus_WORK_STATUS_REJECTED:            "The work is rejected.",
	pb.WorkStatus_WORK_STATUS_CANCELLED:           "The work is cancelled.",
}

func workIn(reply proto.Message) *pb.Work { return reply.(interface{ GetWork() *pb.Work }).GetWork() }

func workChanged(reply proto.Message) string {
	if workIn(reply).EndOfferedBy != nil {
		return "You have offered to end the work. It goes on until the other party agrees."
	}
	return workNotices[workIn(reply).GetStatus()]
}

func workRequested(reply proto.Message) string {
	if workIn(reply).GetRevision() > 1 {
		return "You have asked for this already, so no second request was made."
	}
	return "The work is requested. An operator checks its scope next."
}

func showWork(_ *visit, reply proto.Message) string {
	return "/workspace/hub/work/" + workIn(reply).GetId()
}

var finishedWork = []pb.WorkStatus{pb.WorkStatus_WORK_STATUS_ACCEPTED, pb.WorkStatus_WORK_STATUS_REJECTED, pb.WorkStatus_WORK_STATUS_CANCELLED}

// requestWork makes the idempotency key from the content, since Back draws the form again.
// Once that work is finished, the next key follows from it, so the same can be asked for anew.
func requestWork(v *visit, message, reply proto.Message) error {
	req := message.(*pb.RequestWorkRequest)
	content := []string{strings.ToLower(req.GetAgentId()), req.GetTitle(), req.GetBrief(), strconv.FormatBool(req.GetPublicReceiptConsent())}
	for key := secret.Sum(append(content, req.GetCriteria()...)...); ; key = secret.Sum(string(key)) {
		req.IdempotencyKey = string(key)
		err := v.services.Invoke(v.ctx, pb.LifecycleService_RequestWork_FullMethodName, req, reply)
		if err != nil || !slices.Contains(finishedWork, workIn(reply).GetStatus()) {
			return err
		}
	}
}

// cancelWork asks for the reason that the API leaves optional for its older clients.
func cancelWork(v *visit, req, reply proto.Message) error {
	if req.(*pb.CancelWorkRequest).GetReason() == "" {
		return fault.InvalidField("reason", "must say why")
	}
	return v.services.Invoke(v.ctx, pb.LifecycleService_CancelWork_FullMethodName, req, reply)
}

// reviewWork does the same for the note that goes with a revision or a rejection.
func reviewWork(v *visit, message, reply proto.Message) error {
	if req := message.(*pb.ReviewWorkRequest); req.GetDecision() != pb.WorkVerdict_WORK_VERDICT_ACCEPT && req.GetNote() == "" {
		return fault.InvalidField("note", "must tell the provider what falls short")
	}
	return v.services.Invoke(v.ctx, pb.LifecycleService_ReviewWork_FullMethodName, message, reply)
}
