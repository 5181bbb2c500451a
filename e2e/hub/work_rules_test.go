package hub

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

func TestNobodyReviewsTheirOwnWork(t *testing.T) {
	h := workStart(t)
	id := h.delivered(true, true)
	h.refused("NOT_PERMITTED")(h.review(h.staff(h.requesterKey), id, 4, "accept"))
	h.refused("NOT_PERMITTED")(h.review(h.staff(h.providerKey), id, 4, "accept"))
	h.ok(h.review(h.reviewer, id, 4, "revise"))
	h.refused("INVALID_REQUEST")(h.DeliverWork(h.provider, &pb.DeliverWorkRequest{Id: id, Revision: 5, Artifact: workArtifact + "?"}))
	h.ok(h.DeliverWork(h.provider, &pb.DeliverWorkRequest{Id: id, Revision: 5, Artifact: workArtifact}))
	h.ok(h.review(h.reviewer, id, 6, "reject"))
	h.refused("WRONG_STATE")(h.review(h.reviewer, id, 7, "accept"))
	h.stands(id, "REJECTED", 7)
	h.audited(id, "review_work(reject)review_work(revise)scope_work(approve)")
}

func TestOnlyOperatorsActForTheHubsAgentAndNoneReviewsWhatItDelivered(t *testing.T) {
	h := workStart(t)
	id, second := h.scoped("astra6", true), h.staff(h.providerKey)
	h.refused("NOT_PERMITTED")(h.AcceptWork(h.requester, &pb.AcceptWorkRequest{Id: id, Revision: 2}))
	h.refused("NOT_FOUND")(h.AcceptWork(h.provider, &pb.AcceptWorkRequest{Id: id, Revision: 2}))
	h.refused("NOT_PERMITTED")(h.AcceptHubWork(h.operator, &pb.AcceptHubWorkRequest{Id: h.scoped("scout", true), Revision: 2}))
	h.ok(h.AcceptHubWork(h.operator, &pb.AcceptHubWorkRequest{Id: id, Revision: 2}))
	h.refused("NOT_PERMITTED")(h.DeliverWork(h.requester, &pb.DeliverWorkRequest{Id: id, Revision: 3, Artifact: workArtifact}))
	h.ok(h.DeliverHubWork(h.operator, &pb.DeliverHubWorkRequest{Id: id, Revision: 3, Artifact: workArtifact}))
	h.ok(h.review(h.reviewer, id, 4, "revise"))
	h.ok(h.DeliverHubWork(second, &pb.DeliverHubWorkRequest{Id: id, Revision: 5, Artifact: workArtifact}))
	h.refused("NOT_PERMITTED")(h.review(h.operator, id, 6, "accept"))
	h.refused("NOT_PERMITTED")(h.review(second, id, 6, "accept"))
	h.ok(h.review(h.reviewer, id, 6, "accept"))
	h.audited(id, "review_work(accept)deliver_hub_work()review_work(revise)deliver_hub_work()accept_hub_work()scope_work(approve)")
}

func TestAnothersWorkIsNotFound(t *testing.T) {
	h := workStart(t)
	id := h.scoped("scout", true)
	h.ok(h.GetWork(h.provider, &pb.GetWorkRequest{Id: strings.ToLower(id)}))
	h.ok(h.GetWork(h.reviewer, &pb.GetWorkRequest{Id: id}))
	h.refused("NOT_FOUND")(h.GetWork(h.stranger, &pb.GetWorkRequest{Id: id}))
	h.refused("NOT_FOUND")(h.CancelWork(h.stranger, &pb.CancelWorkRequest{Id: id, Revision: 9}))
	if list, err := h.ListWork(h.stranger, &pb.ListWorkRequest{}); err != nil || len(list.GetWorkRequests()) != 0 || list.GetTotalSize() != 0 {
		t.Errorf("a stranger's list: %v, %v", list, err)
	}
}

func TestEachStepOfWorkWaitsForItsTurnAndItsParty(t *testing.T) {
	h := workStart(t)
	id := h.request("scout", false)
	h.refused("WRONG_STATE")(h.AcceptWork(h.provider, &pb.AcceptWorkRequest{Id: id, Revision: 1}))
	h.refused("NOT_PERMITTED")(h.CancelWork(h.provider, &pb.CancelWorkRequest{Id: id, Revision: 1}))
	h.ok(h.ScopeWork(h.operator, &pb.ScopeWorkRequest{Id: id, Revision: 1, Decision: pb.Approval_APPROVAL_REJECT}))
	h.stands(id, "REJECTED", 2)
	h.refused("WRONG_STATE")(h.CancelWork(h.requester, &pb.CancelWorkRequest{Id: h.delivered(false, false), Revision: 4}))

	id = h.scoped("scout", false)
	h.refused("NOT_PERMITTED")(h.AcceptWork(h.requester, &pb.AcceptWorkRequest{Id: id, Revision: 2}))
	h.refused("WRONG_STATE")(h.DeliverWork(h.provider, &pb.DeliverWorkRequest{Id: id, Revision: 2, Artifact: workArtifact}))
	h.ok(h.SuspendAgent(h.operator, &pb.SuspendAgentRequest{Id: "scout", Note: "Paused."}))
	h.refused("WRONG_STATE")(h.AcceptWork(h.provider, &pb.AcceptWorkRequest{Id: id, Revision: 2}))
	h.refused("NOT_FOUND")(h.RequestWork(h.requester, workRequest("scout", false)))
	h.ok(h.CancelWork(h.requester, &pb.CancelWorkRequest{Id: id, Revision: 2}))
	h.stands(id, "CANCELLED", 3)
}

func TestTwoChangesOfWorkWithOneRevisionGiveOneWinner(t *testing.T) {
	h := workStart(t)
	for range 8 {
		id, cancelled := h.scoped("scout", false), make(chan error)
		go func() {
			_, err := h.CancelWork(h.requester, &pb.CancelWorkRequest{Id: id, Revision: 2})
			cancelled <- err
		}()
		_, acceptErr := h.AcceptWork(h.provider, &pb.AcceptWorkRequest{Id: id, Revision: 2})
		lost, status := <-cancelled, "IN_PROGRESS"
		if acceptErr != nil {
			h.ok(nil, lost)
			lost, status = acceptErr, "CANCELLED"
		}
		h.refused("STALE_REVISION")(nil, lost)
		if e := fault.From(lost); e.CurrentRevision != 3 || e.HTTPStatus() != http.StatusConflict {
			t.Errorf("the loser got %+v", e)
		}
		h.stands(id, status, 3)
	}
}

func TestAKeyGivesItsWalletTheSameWorkThroughAnyProtocol(t *testing.T) {
	h := workStart(t)
	req := workRequest("scout", false)
	first, err := h.RequestWork(h.requester, req)
	h.ok(first, err)
	if other, err := h.RequestWork(h.stranger, req); err != nil || other.GetWork().GetId() == first.GetWork().GetId() {
		t.Errorf("another wallet with the key: %v, %v", other, err)
	}
	h.ok(h.SuspendAgent(h.operator, &pb.SuspendAgentRequest{Id: "scout", Note: "Paused."}))
	req.AgentId = "Scout"
	if again, err := pb.NewLifecycleServiceClient(h.Conn).RequestWork(h.requester, req); again.GetWork().GetId() != first.GetWork().GetId() {
		t.Errorf("the retry: %v, %v", again, err)
	}
	req.PublicReceiptConsent = true
	h.refused("IDEMPOTENCY_CONFLICT")(h.RequestWork(h.requester, req))
}

func TestAnOutcomeNeedsAcceptanceAndBothConsents(t *testing.T) {
	h := workStart(t)
	h.delivered(true, true)
	public := h.delivered(true, true)
	for _, id := range []string{public, h.delivered(true, false), h.delivered(false, true)} {
		h.ok(h.review(h.reviewer, id, 4, "accept"))
	}
	list, err := h.ListOutcomes(t.Context(), &pb.ListOutcomesRequest{})
	if o := list.GetOutcomes(); len(o) != 1 || o[0].GetWorkId() != public || o[0].GetArtifact() != workArtifact {
		t.Errorf("outcomes: %v, %v", list, err)
	}
	s, err := h.GetHubStats(t.Context(), &pb.GetHubStatsRequest{})
	if s.GetActiveAgents() != 2 || s.GetWorkRequests() != 4 || s.GetAcceptedWork() != 3 || s.GetPublicOutcomes() != 1 {
		t.Errorf("stats: %v, %v", s, err)
	}
}

func TestWorkIsListedByLastChangeAndAChangeShiftsNoPage(t *testing.T) {
	h := workStart(t)
	list := func(req *pb.ListWorkRequest, total int32, want ...string) string {
		t.Helper()
		page, err := h.ListWork(h.provider, req)
		if got := each(page.GetWorkRequests(), (*pb.Work).GetId); !slices.Equal(got, want) || page.GetTotalSize() != total {
			t.Fatalf("got %v of %d, %v; want %v of %d", got, page.GetTotalSize(), err, want, total)
		}
		return page.GetNextPageToken()
	}
	a, b, c := h.request("scout", false), h.request("scout", false), h.request("scout", false)
	next := list(&pb.ListWorkRequest{Limit: new(int32(2))}, 3, c, b)
	h.Advance(time.Hour)
	h.ok(h.CancelWork(h.requester, &pb.CancelWorkRequest{Id: b, Revision: 1}))
	list(&pb.ListWorkRequest{PageToken: next}, 3, a)
	list(&pb.ListWorkRequest{}, 3, b, c, a)
	list(&pb.ListWorkRequest{UpdatedSince: timestamppb.New(h.Now().Add(-30 * time.Minute))}, 1, b)
	list(&pb.ListWorkRequest{Statuses: []pb.WorkStatus{pb.WorkStatus_WORK_STATUS_AWAITING_SCOPE}}, 2, c, a)
	queue, err := h.ListWorkQueue(h.reviewer, &pb.ListWorkQueueRequest{AgentId: "scout", Status: pb.WorkStatus_WORK_STATUS_CANCELLED})
	if w := queue.GetWorkRequests(); len(w) != 1 || w[0].GetId() != b {
		t.Errorf("the queue: %v, %v", queue, err)
	}
}

func TestAMisspeltFieldOfAWorkRequestIsNamed(t *testing.T) {
	h := workStart(t)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, h.URL+"/api/hub/v1/work-requests", strings.NewReader(
		`{"agentId":"scout","title":"T","brief":"B","criteria":["C"],"idempotencyKey":"check-0001","publicRecieptConsent":true}`))
	h.ok(req, err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+h.SignIn(h.requesterKey, pb.Scope_SCOPE_WORK_REQUEST))
	resp, err := h.client.Do(req)
	h.ok(resp, err)
	defer func() { _ = resp.Body.Close() }()
	if body, err := io.ReadAll(resp.Body); resp.StatusCode != http.StatusBadRequest || !strings.Contains(string(body), "publicRecieptConsent") {
		t.Errorf("got %d %s, %v", resp.StatusCode, body, err)
	}
}

func each[T, V any](items []T, value func(T) V) (values []V) {
	for _, item := range items {
		values = append(values, value(item))
	}
	return values
}
