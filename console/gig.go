package console

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

var marketPages = []page{
	{path: "/gigs/{id}", template: "gig", load: loadGig},
}

var marketActions = map[string]action{
	"RevokeGig": {rpc: pb.LifecycleService_RevokeGig_FullMethodName, done: say("The gig is revoked."), weighty: true},
}

type gigPage struct {
	Gig     *pb.Gig
	Next    []*pb.NextAction
	Events  []*pb.GigEvent
	Receipt *pb.GetGigReceiptResponse
}

func loadGig(v *visit) (any, error) {
	id := v.r.PathValue("id")
	gig, err := v.registry.GetGig(v.ctx, &pb.GetGigRequest{Id: id})
	if err != nil {
		return nil, err
	}
	status, err := v.registry.GetGigStatus(v.ctx, &pb.GetGigStatusRequest{Id: id})
	if err != nil {
		return nil, err
	}
	history, err := v.registry.ListGigEvents(v.ctx, &pb.ListGigEventsRequest{Id: id})
	if err != nil {
		return nil, err
	}
	p := gigPage{Gig: gig.GetGig(), Next: status.GetNextActions(), Events: history.GetEvents()}
	v.Title = p.Gig.GetTitle()
	p.Receipt, err = v.registry.GetGigReceipt(v.ctx, &pb.GetGigReceiptRequest{Id: id})
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_WRONG_STATE) {
		err = nil
	}
	return p, err
}
