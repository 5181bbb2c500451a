package console

import (
	"slices"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

var boardPages = []page{
	{path: "/{$}", template: "board", title: "Gig board", load: loadBoard},
	{path: "/wallets/{address}", template: "wallet", title: "Wallet record", load: loadRecord},
}

type boardPage struct {
	Page  *pb.DiscoverGigsResponse
	Open  int32
	Fee   *pb.GetPostingFeeResponse
	Chart chart
	// HasEscrow is the board's offer, and OnlyEscrow the visitor's filter.
	HasEscrow, OnlyEscrow bool
}

func loadBoard(v *visit) (any, error) {
	filter, err := filled(v, &pb.DiscoverGigsRequest{IncludeRestricted: true, Limit: new(int32(30))}, "q", "task_type", "min_reward_amount", "escrow", "page_token")
	if err != nil {
		return nil, err
	}
	var p boardPage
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
