package market_test

import (
	"context"
	"slices"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
)

func (m *market) deadline(gig, action string) time.Time {
	m.T.Helper()
	for _, next := range m.Status(gig).GetNextActions() {
		if next.GetAction() == action {
			return next.GetDeadline().AsTime()
		}
	}
	m.T.Fatalf("%s is not among the next actions", action)
	return time.Time{}
}

func (m *market) poll(gig string, after int32) func() *pb.GetGigStatusResponse {
	return behind(m.Ctx, m, func(ctx context.Context) (*pb.GetGigStatusResponse, error) {
		return m.GetGigStatus(ctx, &pb.GetGigStatusRequest{Id: gig, AfterVersion: &after, WaitSeconds: 60})
	})
}

func TestStatusWaitsForEachChange(t *testing.T) {
	m := open(t)
	buyer, worker := m.PostAs(wallet(), rewardOf(reward)), wallet()
	equal(t, "a version that has passed", m.poll(buyer.Gig, 0)().GetLifecycleVersion(), 1)
	unchanged, err := m.GetGigStatus(m.Ctx, &pb.GetGigStatusRequest{Id: buyer.Gig, WaitSeconds: 1})
	m.OK(err)
	equal(t, "the version when the wait is over", unchanged.GetLifecycleVersion(), 1)

	version := int32(1)
	for _, step := range []struct {
		change func()
		state  pb.LifecycleState
		reward pb.RewardStatus
	}{
		{func() { worker = m.ClaimAs(worker, buyer.Gig) }, granted, offered},
		{func() { m.Authorize(buyer) }, granted, authorized},
		{func() { m.Act(worker, delivery) }, delivered, authorized},
		{func() { m.Act(buyer, dispute) }, delivered, disputed},
		{func() { m.Advance(24 * time.Hour) }, failed, void},
	} {
		reply := m.poll(buyer.Gig, version)
		m.PostAs(wallet())
		step.change()
		equal(t, "the state", reply().GetLifecycleState(), step.state)
		equal(t, "the reward", reply().GetRewardStatus(), step.reward)
		version = reply().GetLifecycleVersion()
	}
	equal(t, "a final gig's next actions", len(m.poll(buyer.Gig, version)().GetNextActions()), 0)
	m.refused(errOf(m.GetGigStatus(m.Ctx, &pb.GetGigStatusRequest{Id: "no-such-gig", WaitSeconds: 60})), 404, "GIG_NOT_FOUND")
}

func TestNextActionsSayWhoMayActAndWhatTimeWillDo(t *testing.T) {
	first := func(buyer, _ party.Party) party.Party { return buyer }
	for name, c := range map[string]struct {
		reach    func(*market) party.Party
		may, not []string
		within   time.Duration
	}{
		"on the board": {
			func(m *market) party.Party { return m.PostAs(wallet()) },
			[]string{"worker claim", "buyer cancellation"}, []string{"worker delivery"}, 30 * time.Minute,
		},
		"claimed": {
			func(m *market) party.Party { return first(m.claimed()) },
			[]string{"buyer authorization", "buyer cancellation", "worker abandonment"}, []string{"buyer join", "worker delivery"}, 2 * time.Minute,
		},
		"authorized": {
			func(m *market) party.Party { return first(m.authorized()) },
			[]string{"worker delivery", "worker abandonment"}, []string{"buyer cancellation", "buyer authorization"}, claimTimeout,
		},
		"delivered": {
			func(m *market) party.Party { return first(m.delivered()) },
			[]string{"buyer acceptance", "buyer dispute"}, []string{"buyer cancellation", "reviewer ruling"}, 10 * time.Minute,
		},
		"disputed": {
			func(m *market) party.Party { buyer, _ := m.delivered(); m.Act(buyer, dispute); return buyer },
			[]string{"reviewer ruling"}, []string{"buyer dispute", "buyer cancellation"}, 24 * time.Hour,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t)
			gig := c.reach(m).Gig
			before := m.Status(gig)
			var listed []string
			for _, next := range before.GetNextActions() {
				listed = append(listed, next.GetBy()+" "+next.GetAction())
				near(t, "the deadline", next.GetDeadline().AsTime(), m.Now().Add(c.within))
			}
			for _, action := range slices.Concat(c.may, c.not) {
				equal(t, action+" is listed", slices.Contains(listed, action), slices.Contains(c.may, action))
			}

			m.Advance(c.within - margin)
			equal(t, "the version before the deadline", m.Status(gig).GetLifecycleVersion(), before.GetLifecycleVersion())
			events, err := pb.NewRegistryServiceClient(m.Conn).WatchEvents(m.Ctx, &pb.WatchEventsRequest{GigId: gig})
			m.OK(err)
			m.OK(errOf(events.Recv()))
			m.Advance(margin)
			then, err := events.Recv()
			m.OK(err)
			equal(t, "the cause", then.GetEvent().GetCause(), before.GetNextActions()[0].GetOtherwise())
			equal(t, "the state", then.GetEvent().GetLifecycleState(), before.GetNextActions()[0].GetOtherwiseState())
		})
	}
}
