package cluster

import (
	"context"
	"sync"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// Claim-next is woken by the post and would win every race, so it takes only one kind of gig.
const (
	queuedType = pb.TaskType_TASK_TYPE_COMPUTATION
	racedType  = pb.TaskType_TASK_TYPE_DATA_EXTRACTION
)

var actions = map[verb]pb.MessageType{
	deliver: pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY, abandon: pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT,
	accept: pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE, cancel: pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION,
}

// buy posts a gig, sets three workers on it, and meanwhile reads, accepts and cancels.
func (a actor) buy(ctx context.Context) error {
	key := servertest.NewKey()
	posted, err := a.post(ctx, key, func(task *pb.TaskDelegation) {
		task.TaskType, task.MaxAttempts = racedType, new(int32(maxAttempts))
		if a.oneIn(2) {
			task.TaskType = queuedType
		}
	})
	if posted == nil {
		return err
	}
	buyer := party.BuyerOf(posted)
	var racers sync.WaitGroup
	defer racers.Wait()
	for range 3 {
		racer := a.fork()
		racers.Go(func() { racer.race(ctx, buyer.Gig) })
	}
	for range 4 {
		a.dawdle(80 * time.Millisecond)
		switch seen := a.look(ctx, buyer); {
		case a.oneIn(8):
			a.act(ctx, buyer, cancel)
		case seen == delivered || a.oneIn(8):
			a.act(ctx, buyer, accept)
		}
	}
	return nil
}

// race claims at once, and a loser tries again in case the winner has left.
func (a actor) race(ctx context.Context, gig string) {
	for range 2 {
		name := a.newName()
		req := party.ClaimRequest(gig, name)
		won := a.order(ctx, gig, command{claim, name}, func() (outcome, error) {
			reply, err := a.lifecycle.ClaimGig(ctx, req)
			return outcome{answer: answer{view: viewOf(reply.GetGig())}, grant: reply.GetTunnelGrant().GetToken()}, err
		})
		if won.grant != "" {
			a.work(ctx, party.Party{Gig: gig, Address: name, Grant: won.grant, Role: pb.Role_ROLE_WORKER, Result: new("5")})
			return
		}
		a.dawdle(150 * time.Millisecond)
	}
}

func (a actor) takeNext(ctx context.Context) error {
	name := a.newName()
	won := a.order(ctx, "", command{claimNext, name}, func() (outcome, error) {
		reply, err := a.lifecycle.ClaimNextGig(ctx, &pb.ClaimNextGigRequest{MessageId: name, Sender: name, TaskType: queuedType, WaitSeconds: 1})
		return outcome{answer{view: viewOf(reply.GetGig())}, reply.GetGigId(), reply.GetTunnelGrant().GetToken()}, err
	})
	if won.grant != "" {
		a.work(ctx, party.Party{Gig: won.gig, Address: name, Grant: won.grant, Role: pb.Role_ROLE_WORKER, Result: new("5")})
	}
	a.dawdle(100 * time.Millisecond)
	return nil
}

func (a actor) work(ctx context.Context, worker party.Party) {
	a.dawdle(40 * time.Millisecond)
	if !a.oneIn(4) {
		a.act(ctx, worker, deliver)
		if !a.oneIn(4) {
			return
		}
		a.dawdle(40 * time.Millisecond)
	}
	a.act(ctx, worker, abandon)
}

func (a actor) act(ctx context.Context, p party.Party, v verb) {
	req, worker := p.Action(actions[v]), ""
	req.MessageId = string(v)
	if p.Role == pb.Role_ROLE_WORKER {
		worker = p.Address
	}
	a.order(ctx, p.Gig, command{v, worker}, func() (outcome, error) {
		reply, err := a.lifecycle.ActOnGig(servertest.Bearer(ctx, p.Grant), req)
		return outcome{answer: answer{view: briefOf(reply), duplicate: reply.GetDuplicate()}}, err
	})
}

func (a actor) look(ctx context.Context, p party.Party) pb.LifecycleState {
	if a.oneIn(2) {
		return a.insist(ctx, p.Gig, command{verb: read}, func() (outcome, error) {
			reply, err := a.registry.GetGig(ctx, &pb.GetGigRequest{Id: p.Gig})
			return outcome{answer: answer{view: viewOf(reply.GetGig())}}, err
		}).state
	}
	return a.insist(ctx, p.Gig, command{verb: status}, func() (outcome, error) {
		reply, err := a.registry.GetGigStatus(servertest.Bearer(ctx, p.Grant), &pb.GetGigStatusRequest{Id: p.Gig})
		return outcome{answer: answer{view: briefOf(reply)}}, err
	}).state
}

type versioned interface {
	GetLifecycleState() pb.LifecycleState
	GetLifecycleVersion() int32
}

func briefOf(v versioned) view {
	return view{state: v.GetLifecycleState(), version: v.GetLifecycleVersion()}
}
