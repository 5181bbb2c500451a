package console

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

var boardPages = []page{
	{path: "/{$}", template: "board", title: "Gig board", load: loadBoard},
	{path: "/gigs/finished", template: "finished", title: "Finished gigs", load: loadFinished},
}

type boardPage struct {
	Page  *pb.DiscoverGigsResponse
	Open  int32
	Fee   *pb.GetPostingFeeResponse
	Chart chart
	// Offerings are the first few of their listing.
	Offerings []*pb.Offering
	// HasEscrow is the board's offer, and OnlyEscrow the visitor's filter.
	HasEscrow, OnlyEscrow bool
	Filtered              bool
}

func loadBoard(v *visit) (any, error) {
	filter, err := filled(v, &pb.DiscoverGigsRequest{IncludeRestricted: true, Limit: new(int32(30))}, "q", "task_type", "min_reward_amount", "escrow", "order", "page_token")
	if err != nil {
		return nil, err
	}
	filter.Order = cmp.Or(filter.GetOrder(), pb.GigOrder_GIG_ORDER_NEWEST)
	offerings, err := v.registry.SearchOfferings(v.ctx, &pb.SearchOfferingsRequest{Limit: new(int32(3))})
	if err != nil {
		return nil, err
	}
	p := boardPage{Offerings: offerings.GetOfferings()}
	p.Filtered = filter.GetQ() != "" || filter.GetTaskType() != 0 || filter.GetMinRewardAmount() != "" || filter.GetEscrow()
	if p.Page, err = v.registry.DiscoverGigs(v.ctx, filter); err != nil {
		return nil, err
	}
	if p.Fee, err = v.payments.GetPostingFee(v.ctx, &pb.GetPostingFeeRequest{}); err != nil {
		return nil, err
	}
	board, err := v.registry.GetBoard(v.ctx, &pb.GetBoardRequest{})
	if err != nil {
		return nil, err
	}
	p.HasEscrow, p.OnlyEscrow = slices.Contains(board.GetFeatures(), "escrow"), filter.GetEscrow()
	activity, err := v.registry.GetActivity(v.ctx, &pb.GetActivityRequest{})
	p.Open, p.Chart = board.GetActiveTasks(), draw(activity.GetIntervals())
	return p, err
}

func loadFinished(v *visit) (any, error) {
	filter, err := filled(v, &pb.ListFinishedGigsRequest{Limit: new(int32(30))}, "q", "state", "page_token")
	if err != nil {
		return nil, err
	}
	if id, err := uuid.Parse(filter.GetQ()); err == nil {
		found, err := v.registry.GetGig(v.ctx, &pb.GetGigRequest{Id: id.String()})
		if !fault.Is(err, pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND) {
			return &pb.ListFinishedGigsResponse{Gigs: []*pb.Gig{found.GetGig()}}, err
		}
	}
	return v.registry.ListFinishedGigs(v.ctx, filter)
}

// chart is bars in a box of 240 by 60.
type chart struct {
	Bars                    []bar
	Posted, Completed, Peak int32
}

type bar struct {
	Kind         string
	X, Y, Height int32
}

func draw(intervals []*pb.ActivityInterval) (c chart) {
	for _, in := range intervals {
		c.Posted, c.Completed, c.Peak = c.Posted+in.GetPosted(), c.Completed+in.GetCompleted(), max(c.Peak, in.GetPosted(), in.GetCompleted())
	}
	add := func(kind string, x, count int32) {
		if count > 0 {
			height := max(2, count*58/c.Peak)
			c.Bars = append(c.Bars, bar{kind, x, 60 - height, height})
		}
	}
	for i, in := range intervals {
		add("posted", int32(i)*10, in.GetPosted())
		add("completed", int32(i)*10+4, in.GetCompleted())
	}
	return c
}
