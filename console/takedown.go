package console

import (
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

var takedownPages = []page{
	{path: "/workspace/staff/takedown", template: "takedown", title: "Staff: takedown", load: loadTakedown, private: true},
	{path: "/workspace/staff/erasure", template: "erasure", title: "Staff: erasure", load: forOperators, private: true},
}

var takedownActions = map[string]action{
	"TakeDownGig":      {rpc: pb.ModerationService_TakeDownGig_FullMethodName, done: gigTakenDown, weighty: true},
	"TakeDownOffering": {rpc: pb.ModerationService_TakeDownOffering_FullMethodName, done: say("The offering is taken down."), weighty: true},
	"TakeDownFile":     {rpc: pb.ModerationService_TakeDownFile_FullMethodName, done: fileTakenDown, weighty: true},
	// What is under way may be too long for a notice.
	"EraseWallet": {rpc: pb.ModerationService_EraseWallet_FullMethodName, weighty: true},
}

// takedownPage shows what an id names, before it is taken down.
type takedownPage struct {
	Kind, ID string
	// Gig is nil if the operator can't see it, as with a purchase.
	Gig      *pb.Gig
	Offering *pb.Offering
}

// forOperators refuses a page whose forms would all be refused.
func forOperators(v *visit) (any, error) {
	if !v.Can("hub:operate") {
		return nil, fault.New(pb.ErrorReason_ERROR_REASON_SCOPE_MISSING, "the page is for operators")
	}
	return struct{}{}, nil
}

func loadTakedown(v *visit) (any, error) {
	p := takedownPage{Kind: strings.ToLower(strings.TrimSpace(v.Query("kind"))), ID: strings.ToLower(strings.TrimSpace(v.Query("id")))}
	_, err := forOperators(v)
	switch {
	case err != nil || p.ID == "":
	case p.Kind == "gig":
		var found *pb.GetGigResponse
		found, err = v.registry.GetGig(v.ctx, &pb.GetGigRequest{Id: p.ID})
		p.Gig = found.GetGig()
	case p.Kind == "offering":
		var found *pb.GetOfferingResponse
		found, err = v.registry.GetOffering(v.ctx, &pb.GetOfferingRequest{Id: p.ID})
		p.Offering = found.GetOffering()
	}
	if refused := fault.From(err); refused != nil && refused.HTTPStatus() == http.StatusNotFound {
		err = nil
	}
	return p, err
}

func gigTakenDown(reply proto.Message) string {
	const notice = "The gig is taken down."
	switch g := reply.(*pb.TakeDownGigResponse).GetGig(); {
	case g.GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_VOID:
		return notice + " Its reward is void."
	case g.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_COMPLETED:
		return notice + " Its reward had been accepted, and is still being paid."
	}
	return notice
}

func fileTakenDown(reply proto.Message) string {
	return fmt.Sprintf("The file is taken down. Gigs that had it: %d.", len(reply.(*pb.TakeDownFileResponse).GetGigIds()))
}
