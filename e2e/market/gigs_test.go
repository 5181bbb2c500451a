package market_test

import (
	"strconv"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
)

const (
	delivery     = pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY
	acceptance   = pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE
	cancellation = pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION
	abandonment  = pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT
	dispute      = pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE

	answer    = `{"sum":5,"note":"for the buyer alone"}`
	complaint = "The sum is not what I asked for."
)

// cast gives a party this suite's result and complaint.
func cast(p party.Party) party.Party {
	p.Result, p.Complaint = new(answer), new(complaint)
	return p
}

func wallet() party.Party { return cast(party.New()) }

func rewardOf(n int) party.Term {
	return func(d *pb.TaskDelegation) { d.RewardAmount = new(strconv.Itoa(n)) }
}
func attempts(n int32) party.Term { return func(d *pb.TaskDelegation) { d.MaxAttempts = &n } }
func review(minutes int32) party.Term {
	return func(d *pb.TaskDelegation) { d.ReviewMinutes = &minutes }
}
func ttl(minutes int32) party.Term        { return func(d *pb.TaskDelegation) { d.TtlMinutes = minutes } }
func policy(p pb.WorkerPolicy) party.Term { return func(d *pb.TaskDelegation) { d.WorkerPolicy = p } }
func ofType(kind pb.TaskType) party.Term  { return func(d *pb.TaskDelegation) { d.TaskType = kind } }

func (m *market) reads(p party.Party, want string) {
	m.T.Helper()
	reply, err := m.Result(p)
	m.OK(err)
	equal(m.T, "the result", reply.GetResult(), want)
	equal(m.T, "the digest", reply.GetDigest(), digest(want))
}

// call is a sign of life from a worker that has no socket.
func (m *market) call(p party.Party) {
	m.T.Helper()
	m.OK(errOf(m.GetGigStatus(m.WithGrant(p), &pb.GetGigStatusRequest{Id: p.Gig})))
}

// claimed gives the parties of a gig with a reward, whose worker has signed in.
func (m *market) claimed(terms ...party.Term) (buyer, worker party.Party) {
	m.T.Helper()
	buyer = m.PostAs(wallet(), append([]party.Term{rewardOf(reward)}, terms...)...)
	return buyer, m.ClaimAs(m.SignedIn(wallet()), buyer.Gig)
}

func (m *market) authorized(terms ...party.Term) (buyer, worker party.Party) {
	m.T.Helper()
	buyer, worker = m.claimed(terms...)
	m.Authorize(buyer)
	return buyer, worker
}

func (m *market) delivered(terms ...party.Term) (buyer, worker party.Party) {
	m.T.Helper()
	buyer, worker = m.authorized(terms...)
	m.Act(worker, delivery)
	return buyer, worker
}
