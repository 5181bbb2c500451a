package client

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Posting is a gig that a client has put on the board.
type Posting struct {
	// Party acts as the gig's buyer.
	*Party
	// Gig is the gig as it was posted.
	Gig *pb.Gig
	// Settlement is the proof of the fee. A free board gives none.
	Settlement *pb.SettlementResponse
}

// Post puts a gig on the board, and pays the fee if the budget allows it.
//
// If it gives up with the reason PAYMENT_HELD and the fee turns out paid, the
// wallet's next gig uses that fee.
func (c *Client) Post(ctx context.Context, task *pb.TaskDelegation) (*Posting, error) {
	return c.PostWithID(ctx, NewMessageID(), task)
}

// PostWithID is Post for a program that must outlive a crash. It stores a
// [NewMessageID] first; the same id and task then give the same gig, for one
// fee, and a new grant that ends the earlier one. Each call signs anew to prove
// the wallet, which counts against the budget though the board doesn't settle it.
func (c *Client) PostWithID(ctx context.Context, messageID string, task *pb.TaskDelegation) (*Posting, error) {
	escrow, err := c.EscrowTerms(ctx, task)
	if err != nil {
		return nil, err
	}
	return c.post(ctx, messageID, task, escrow, paymentLimits{})
}

func (c *Client) post(ctx context.Context, messageID string, task *pb.TaskDelegation, escrow EscrowTerms, limits paymentLimits) (*Posting, error) {
	if err := c.Require(ctx, taskFeatures(task)...); err != nil {
		return nil, err
	}
	if task.GetRewardAmount() != "" {
		if err := c.checkNoShows(ctx, nil); err != nil {
			return nil, err
		}
	}
	req := &pb.CreateGigRequest{
		MessageId: messageID, Sender: c.config.Sender, Type: pb.MessageType_MESSAGE_TYPE_TASK_DELEGATION, Payload: withPublicTitle(task),
	}
	sends := 0
	create := func(ctx context.Context, req *pb.CreateGigRequest, opts ...grpc.CallOption) (*pb.CreateGigResponse, error) {
		resp, err := c.lifecycle.CreateGig(ctx, req, opts...)
		if !unverified(ReasonOf(public(ctx, err))) {
			sends++ // an unverified payment wasn't submitted, so it is no cause for a second one
		}
		return resp, err
	}
	resp, err := callAttaching(ctx, c, task.GetFiles(), create, req)
	// Retries repeat one signature, so they cost nothing. But it may lapse while
	// a payment is held, and then a second one is the way to the gig.
	for signatures := 0; signatures == 0 || signatures == 1 && sends > 1; signatures++ {
		refusal, refused := errors.AsType[*Error](err)
		if !refused || refusal.challenge == nil || unverified(refusal.Reason) {
			break
		}
		if req.Payment, err = c.sign(ctx, refusal.challenge, limits); err != nil {
			if signatures > 0 {
				err = fmt.Errorf("%w; %w", refusal, err)
			}
			return nil, err
		}
		sends = 0
		resp, err = callAttaching(ctx, c, task.GetFiles(), create, req)
	}
	if err != nil {
		return nil, err
	}
	party := c.granted(resp.GetGig().GetGigId(), resp.GetTunnelGrant())
	party.posted = new(task.GetRewardAmount())
	party.RequireEscrow(escrow)
	return &Posting{party, resp.GetGig(), resp.GetSettlement()}, nil
}

func (c *Client) sign(ctx context.Context, challenge *pb.PaymentRequired, limits paymentLimits) (payment *pb.PaymentPayload, err error) {
	err = c.withinTotal(ctx, func() (err error) {
		payment, err = c.payer.pay(ctx, challenge, limits)
		return err
	})
	if err == nil && c.config.OnPayment != nil {
		c.config.OnPayment(proto.CloneOf(payment.GetAccepted()))
	}
	return payment, err
}

// Discover yields the gigs that can be claimed, latest expiry first, fetching
// pages as it goes. The filter may be nil; its limit is the size of a page. An
// error is the last thing yielded.
func (c *Client) Discover(ctx context.Context, filter *pb.DiscoverGigsRequest) iter.Seq2[*pb.Gig, error] {
	return func(yield func(*pb.Gig, error) bool) {
		if err := c.Require(ctx, used(map[string]bool{"tags": filter.GetTag() != "", featureEscrow: filter.GetEscrow()})...); err != nil {
			yield(nil, err)
			return
		}
		req := new(pb.DiscoverGigsRequest)
		proto.Merge(req, filter)
		for {
			page, err := call(c.signedIn(ctx), c, c.registry.DiscoverGigs, req)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, gig := range page.GetGigs() {
				if !yield(gig, nil) {
					return
				}
			}
			if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
				return
			}
		}
	}
}

// Gig looks up a gig in any state, as the public or the configured Token sees it. See also [Party.Gig].
func (c *Client) Gig(ctx context.Context, gigID string) (*pb.Gig, error) {
	resp, err := call(c.signedIn(ctx), c, c.registry.GetGig, &pb.GetGigRequest{Id: gigID})
	return resp.GetGig(), err
}

// Claim takes a gig as its worker. Where another worker was first, the reason is
// GIG_TAKEN. The gig goes back on the board unless the worker joins its tunnel
// within the board's claim timeout.
func (c *Client) Claim(ctx context.Context, gigID string) (*Party, error) {
	return c.ClaimWith(ctx, gigID, WorkOptions{})
}

// ClaimWith is Claim for a worker that handles files or revisions. It reads only those two options.
func (c *Client) ClaimWith(ctx context.Context, gigID string, handles WorkOptions) (*Party, error) {
	resp, err := call(c.signedIn(ctx), c, c.lifecycle.ClaimGig, &pb.ClaimGigRequest{
		MessageId: NewMessageID(), Sender: c.config.Sender, Type: pb.MessageType_MESSAGE_TYPE_TASK_CLAIM,
		Payload: &pb.TaskClaim{GigId: gigID, Supports: handles.supported()},
	})
	if err != nil {
		return nil, err
	}
	return c.granted(resp.GetGigId(), resp.GetTunnelGrant()), nil
}

// ClaimNext waits for a gig and claims it, the oldest first. It takes any kind if
// taskType is unspecified; minReward is in atomic units.
func (c *Client) ClaimNext(ctx context.Context, taskType pb.TaskType, minReward uint64) (*Party, *pb.Gig, error) {
	req := c.claimRequest(WorkOptions{TaskType: taskType, MinReward: minReward})
	return c.claimNext(ctx, func() (*pb.ClaimNextGigResponse, error) {
		return call(c.signedIn(ctx), c, c.lifecycle.ClaimNextGig, req)
	})
}

func (c *Client) claimRequest(filter WorkOptions) *pb.ClaimNextGigRequest {
	req := &pb.ClaimNextGigRequest{
		MessageId: NewMessageID(), Sender: c.config.Sender, WaitSeconds: longPoll, Supports: filter.supported(),
		TaskType: filter.TaskType, Tag: filter.Tag, Arbiter: filter.Arbiter, MinBuyerPaid: filter.MinBuyerPaid, Escrow: filter.Escrow,
	}
	if filter.MinReward > 0 {
		req.MinRewardAmount = strconv.FormatUint(filter.MinReward, 10)
	}
	return req
}

// claimNext repeats a long poll until it brings a gig.
func (c *Client) claimNext(ctx context.Context, poll func() (*pb.ClaimNextGigResponse, error)) (*Party, *pb.Gig, error) {
	for {
		resp, err := poll()
		if err != nil {
			return nil, nil, err
		}
		if resp.GetGigId() != "" {
			return c.granted(resp.GetGigId(), resp.GetTunnelGrant()), resp.GetGig(), nil
		}
		if !pause(ctx, pollPause) {
			return nil, nil, ctx.Err()
		}
	}
}
