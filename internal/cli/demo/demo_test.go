package demo_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/demo"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func filled(t *testing.T) (s *servertest.Server, b *demo.Board) {
	s = servertest.Start(t, func(c *server.Config) { b = must(demo.Prepare(c)) })
	if err := b.Fill(t.Context(), s.URL); err != nil {
		t.Fatal(err)
	}
	return s, b
}

func areMarked[T any](t *testing.T, items []T, title func(T) string) {
	t.Helper()
	if len(items) == 0 {
		t.Errorf("%T is empty", items)
	}
	for _, item := range items {
		if !strings.HasSuffix(title(item), "(sample)") {
			t.Errorf("%q is not marked as a sample", title(item))
		}
	}
}

func TestSamplesAreMarkedAndAnyReviewerCanRuleOnTheDispute(t *testing.T) {
	s, _ := filled(t)
	ctx, conn := t.Context(), must(client.New(s.URL, client.Config{Token: s.SignIn(s.Reviewer, pb.Scope_SCOPE_HUB_REVIEW)})).Conn()
	registry := pb.NewRegistryServiceClient(conn)
	for _, status := range []pb.AgentStatus{pb.AgentStatus_AGENT_STATUS_DECLARED, pb.AgentStatus_AGENT_STATUS_APPROVED, pb.AgentStatus_AGENT_STATUS_OWNED} {
		areMarked(t, must(registry.ListAgentQueue(ctx, &pb.ListAgentQueueRequest{Status: status})).GetAgents(), (*pb.Agent).GetName)
	}
	areMarked(t, must(registry.ListWorkQueue(ctx, &pb.ListWorkQueueRequest{})).GetWorkRequests(), (*pb.Work).GetTitle)
	areMarked(t, must(registry.ListOutcomes(ctx, &pb.ListOutcomesRequest{})).GetOutcomes(), (*pb.Outcome).GetTitle)
	areMarked(t, must(registry.ListMissions(ctx, &pb.ListMissionsRequest{})).GetMissions(), (*pb.Mission).GetTitle)
	disputes := must(registry.ListDisputes(ctx, &pb.ListDisputesRequest{})).GetDisputes()
	areMarked(t, disputes, func(d *pb.Dispute) string { return d.GetGig().GetTitle() })

	ruling := &pb.RuleOnDisputeRequest{Id: disputes[0].GetGig().GetGigId(), Decision: pb.Ruling_RULING_PAY}
	if gig := must(pb.NewLifecycleServiceClient(conn).RuleOnDispute(ctx, ruling)).GetGig(); gig.GetRewardStatus() != pb.RewardStatus_REWARD_STATUS_PAID {
		t.Errorf("after the ruling the gig is %v", gig)
	}
}

func TestGigsKeepClosingAndAVisitorsWorkerIsPaidToo(t *testing.T) {
	s, b := filled(t)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	address := servertest.Address(servertest.NewKey())
	visitor := must(client.New(s.URL, client.Config{Sender: address}))
	running.Go(func() { b.Trade(ctx, 100*time.Millisecond, func(err error) { t.Error(err) }) })
	running.Go(func() {
		once, done := context.WithCancel(ctx)
		defer done()
		if err := visitor.Work(once, client.WorkOptions{}, func(context.Context, *client.Job) (json.RawMessage, error) {
			done()
			return json.RawMessage(`"done"`), nil
		}); err != nil {
			t.Error(err)
		}
	})
	paid := map[bool]int{}
	for event, err := range visitor.Events(ctx, nil) {
		if err != nil {
			t.Fatalf("%v, with these paid: %v", err, paid)
		}
		if event.GetLifecycleState() != pb.LifecycleState_LIFECYCLE_STATE_CLOSED {
			continue
		}
		gig := must(visitor.Gig(ctx, event.GetGigId()))
		areMarked(t, []*pb.Gig{gig}, (*pb.Gig).GetTitle)
		if gig.GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_PAID {
			paid[gig.GetWorkerPubkey() == address]++
		}
		if paid[true] > 0 && paid[false] > 5 {
			return
		}
	}
}
