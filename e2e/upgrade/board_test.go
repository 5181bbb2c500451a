package upgrade

import (
	"strconv"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	delivery   = pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY
	acceptance = pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE
)

// parties gives a gig's buyer and worker, with the grants that their commands saved.
func (g gig) parties(buyer, worker party.Party) (_, _ party.Party) {
	buyer.Gig, buyer.Grant, buyer.Role = g.ID, g.BuyerGrant, pb.Role_ROLE_BUYER
	worker.Gig, worker.Grant, worker.Role, worker.Result = g.ID, g.WorkerGrant, pb.Role_ROLE_WORKER, new("5")
	return buyer, worker
}

func TestWorkUnderWayCarriesOnAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{dataFolder, backupFolder} {
		t.Run(folder, func(t *testing.T) {
			eachRelease(t, func(t *testing.T, s *sample) {
				board := s.serve(folder, s.stopped)
				buyer, worker := party.Of(s.key(buyerHome)), party.Of(s.key(workerHome))
				had, earned := balance(board, buyer), balance(board, worker)

				s.finishGigs(board, buyer, worker)
				s.repeatPost(board, buyer)
				_, err := board.AcceptHubWork(party.Bearer(board.Ctx, s.StaffToken), &pb.AcceptHubWorkRequest{Id: s.Work, Revision: 2})
				board.OK(err)

				if paid, got := had-balance(board, buyer), balance(board, worker)-earned; paid != 4*reward || got != paid {
					t.Errorf("the buyer paid %d and the worker got %d, want four rewards and no fee", paid, got)
				}
			})
		})
	}
}

func (s *sample) finishGigs(board *servertest.Server, anyBuyer, anyWorker party.Party) {
	buyer, worker := s.Open.parties(anyBuyer, anyWorker)
	worker = board.ClaimAs(worker, s.Open.ID)
	board.Authorize(buyer)
	board.Act(worker, delivery)
	board.Act(buyer, acceptance)

	// Their grants were spent on the tunnel that ended with the old board.
	buyer, worker = s.Claimed.parties(anyBuyer, anyWorker)
	buyer, worker = board.ReconnectAs(buyer), board.ReconnectAs(worker)
	buyerEnd := board.JoinAs(buyer)
	board.JoinAs(worker).Say("Still here.")
	buyerEnd.Hear("Still here.")
	board.Act(worker, delivery)
	board.Act(buyer, acceptance)

	buyer, _ = s.Delivered.parties(anyBuyer, anyWorker)
	if read, err := board.Result(buyer); err != nil || read.GetResult() != "5" {
		s.t.Errorf("the stored result is %v (%v)", read, err)
	}
	board.Act(buyer, acceptance)

	_, err := board.RuleOnDispute(party.Bearer(board.Ctx, s.StaffToken), &pb.RuleOnDisputeRequest{Id: s.Disputed.ID, Decision: pb.Ruling_RULING_PAY})
	board.OK(err)
}

// repeatPost sends the interrupted post with a new signature, as its command would.
func (s *sample) repeatPost(board *servertest.Server, buyer party.Party) {
	req := new(pb.CreateGigRequest)
	board.OK(wire.Unmarshal(s.Interrupted, req))
	if posted := board.Create(board.Signed(buyer.Key, req)).GetGig(); !posted.GetCreatedAt().AsTime().Before(s.Now.Truncate(time.Millisecond)) {
		s.t.Errorf("the repeat of a post made a new gig: %v", posted)
	}
}

func balance(board *servertest.Server, of party.Party) int {
	reply, err := board.GetSimulatorBalance(board.Ctx, &pb.GetSimulatorBalanceRequest{Address: of.Address})
	board.OK(err)
	units, err := strconv.Atoi(reply.GetBalance())
	board.OK(err)
	return units
}
