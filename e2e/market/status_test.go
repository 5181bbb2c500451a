package market_test

import (
	"context"
	"slices"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

func (m *market) deadline(gig, action string) time.Time {
	m.t.Helper()
	for _, next := range m.status(gig).GetNextActions() {
		if next.GetAction() == action {
			return next.GetDeadline().AsTime()
		}
	}
	m.t.Fatalf("%s is not among the next actions", action)
	return time.Time{}
}

func (m *market) poll(gig string, after int32) func() *pb.GetGigStatusResponse {
	return behind(m.ctx, m, func(ctx context.Context) (*pb.GetGigStatusResponse, error) {
		return m.GetGigStatus(ctx, &pb.GetGigStatusRequest{Id: gig, AfterVersion: &after, WaitSeconds: 60})
	})
}

func TestStatusWaitsForEachChange(t *testing.T) {
	m := open(t)
	buyer, worker := m.wallet().post(rewardOf(reward)), m.wallet()
	equal(t, "a version that has passed", m.poll(buyer.gig, 0)().GetLifecycleVersion(), 1)
	unchanged, err := m.GetGigStatus(m.ctx, &pb.GetGigStatusRequest{Id: buyer.gig, WaitSeconds: 1})
	m.ok(err)
	equal(t, "the version when the wait is over", unchanged.GetLifecycleVersion(), 1)

	version := int32(1)
	for _, step := range []struct {
		change func()
		state  pb.LifecycleState
		reward pb.RewardStatus
	}{
		{func() { worker = worker.claim(buyer.gig) }, granted, offered},
		{func() { buyer.authorize() }, granted, authorized},
		{func() { worker.do(delivery) }, delivered, authorized},
		{func() { buyer.do(dispute) }, delivered, disputed},
		{func() { m.Advance(24 * time.Hour) }, failed, void},
	} {
		reply := m.poll(buyer.gig, version)
		m.wallet().post()
		step.change()
		equal(t, "the state", reply().GetLifecycleState(), step.state)
		equal(t, "the reward", reply().GetRewardStatus(), step.reward)
		version = reply().GetLifecycleVersion()
	}
	equal(t, "a final gig's next actions", len(m.poll(buyer.gig, version)().GetNextActions()), 0)
	m.refused(errOf(m.GetGigStatus(m.ctx, &pb.GetGigStatusRequest{Id: "no-such-gig", WaitSeconds: 60})), 404, "GIG_NOT_FOUND")
}

func TestNextActionsSayWhoMayActAndWhatTimeWillDo(t *testing.T) {
	first := func(buyer, _ *party) *party { return buyer }
	for name, c := range map[string]struct {
		reach    func(*market) *party
		may, not []string
		within   time.Duration
	}{
		"on the board": {
			func(m *market) *party { return m.wallet().post() },
			[]string{"worker claim", "buyer cancellation"}, []string{"worker delivery"}, 30 * time.Minute,
		},
		"claimed": {
			func(m *market) *party { return first(m.claimed()) },
			[]string{"buyer authorization", "buyer cancellation", "worker abandonment"}, []string{"buyer join", "worker delivery"}, 2 * time.Minute,
		},
		"authorized": {
			func(m *market) *party { return first(m.authorized()) },
			[]string{"worker delivery", "worker abandonment"}, []string{"buyer cancellation", "buyer authorization"}, claimTimeout,
		},
		"delivered": {
			func(m *market) *party { return first(m.delivered()) },
			[]string{"buyer acceptance", "buyer dispute"}, []string{"buyer cancellation", "reviewer ruling"}, 10 * time.Minute,
		},
		"disputed": {
			func(m *market) *party { buyer, _ := m.delivered(); buyer.do(dispute); return buyer },
			[]string{"reviewer ruling"}, []string{"buyer dispute", "buyer cancellation"}, 24 * time.Hour,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t)
			gig := c.reach(m).gig
			before := m.status(gig)
			var listed []string
			for _, next := range before.GetNextActions() {
				listed = append(listed, next.GetBy()+" "+next.GetAction())
				near(t, "the deadline", next.GetDeadline().AsTime(), m.Now().Add(c.within))
			}
			for _, action := range slices.Concat(c.may, c.not) {
				equal(t, action+" is listed", slices.Contains(listed, action), slices.Contains(c.may, action))
			}

			m.Advance(c.within - margin)
			equal(t, "the version before the deadline", m.status(gig).GetLifecycleVersion(), before.GetLifecycleVersion())
			events, err := pb.NewRegistryServiceClient(m.Conn).WatchEvents(m.ctx, &pb.WatchEventsRequest{GigId: gig})
			m.ok(err)
			m.ok(errOf(events.Recv()))
			m.Advance(margin)
			then, err := events.Recv()
			m.ok(err)
			equal(t, "the cause", then.GetEvent().GetCause(), before.GetNextActions()[0].GetOtherwise())
			equal(t, "the state", then.GetEvent().GetLifecycleState(), before.GetNextActions()[0].GetOtherwiseState())
		})
	}
}
