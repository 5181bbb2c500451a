package operate

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/webhooktest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// announced checks that exactly these webhooks have come since the last check, each as "type id".
func (h *hooked) announced(want ...string) {
	h.t.Helper()
	h.Advance(0)
	var got []string
	for _, p := range h.to.Take() {
		event := new(pb.WebhookEvent)
		h.OK(wire.UnmarshalReply(p.Body, event))
		got = append(got, wire.Name(event.GetType())+" "+event.GetData().GetId())
		h.seen[event.GetType()] = true
		if status, _ := get(h.t, http.DefaultClient, event.GetData().GetUrl()); !p.SignedWith(webhooktest.Secret) || status != http.StatusOK || event.GetData().GetUrl() == h.URL {
			h.t.Errorf("%s is badly signed, or its page gives %d", p.Body, status)
		}
	}
	if !slices.Equal(got, want) {
		h.t.Errorf("the receiver got %q, want %q", got, want)
	}
}

func TestEveryTypeOfWebhookFiresOnceForEachOccurrence(t *testing.T) {
	t.Parallel()
	terms := filepath.Join(t.TempDir(), "x402.json")
	check(t, os.WriteFile(terms, []byte(`{"enabled": true, "service": "capability-report-v1", "network": "eip155:84532",
		"asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e", "payTo": "0x000000000000000000000000000000000000beef",
		"amount": "20000", "decimals": 6, "assetName": "USDC", "assetVersion": "2", "facilitator": "simulator"}`), 0o600))
	h := startHooked(t, func(c *server.Config) { c.HubX402Config = terms })
	h.announced()
	h.sendTest()
	h.announced("test ")
	h.openDispute()
	h.reportGig()
	h.declareAgent()
	h.doHubWork()
	h.submitMission()
	h.requestRefund()
	h.holdPayment()
	h.strandEscrow()
	for number, name := range pb.WebhookType_name {
		if number != 0 && !h.seen[pb.WebhookType(number)] {
			t.Errorf("%s never fired", name)
		}
	}
}

// deliveredGig gives the buyer of a delivered gig with a reward.
func (h *hooked) deliveredGig(escrow bool) party.Party {
	buyer := h.PostAs(party.New(), func(g *pb.TaskDelegation) {
		g.RewardAmount, g.Escrow, g.ReviewMinutes = new("250000"), &escrow, new(int32(20))
	})
	worker := h.ClaimAs(party.Party{Address: party.New().Address, Result: new("1")}, buyer.Gig)
	h.Authorize(buyer)
	h.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	return buyer
}

func (h *hooked) openDispute() {
	h.Act(h.deliveredGig(true), pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
	h.announced()
	buyer := h.deliveredGig(false)
	buyer.Complaint = new("It is too short.")
	h.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE)
	must(h.Result(buyer)) // this saves the gig again
	must(h.RuleOnDispute(h.as(h.Reviewer, pb.Scope_SCOPE_HUB_REVIEW), &pb.RuleOnDisputeRequest{Id: buyer.Gig, Decision: pb.Ruling_RULING_VOID}))
	h.announced("dispute.opened " + buyer.Gig)
}

func (h *hooked) reportGig() {
	req := &pb.CreateReportRequest{Kind: pb.ReportKind_REPORT_KIND_GIG, Subject: h.PostAs(party.New()).Gig, Reason: "It is spam."}
	h.announced("report.created " + must(pb.NewModerationServiceClient(h.Conn).CreateReport(h.Ctx, req)).GetReport().GetId())
}

func (h *hooked) declareAgent() {
	owner := h.as(party.NewKey(), pb.Scope_SCOPE_ACCOUNT_MANAGE)
	describe := func(text string) {
		must(h.UpdateAgent(owner, &pb.UpdateAgentRequest{Id: "scout", Name: "Scout", Description: text, Capabilities: []string{"research"}}))
	}
	must(h.DeclareAgent(owner, &pb.DeclareAgentRequest{AgentId: "scout", Name: "Scout", Description: "Finds.", Capabilities: []string{"research"}}))
	describe("Finds sources.")
	h.announced("agent.declared scout")
	must(h.ReviewAgent(h.as(h.Reviewer, pb.Scope_SCOPE_HUB_REVIEW), &pb.ReviewAgentRequest{Id: "scout", Decision: pb.Approval_APPROVAL_APPROVE}))
	h.announced()
	describe("Finds good sources.")
	h.announced("agent.declared scout")
}

func (h *hooked) doHubWork() {
	requester, operator := h.as(party.NewKey(), pb.Scope_SCOPE_WORK_REQUEST), h.staff()
	req := &pb.RequestWorkRequest{AgentId: h.Config().HubAgentID, Title: "Check a dataset", Brief: "Cite your sources.", Criteria: []string{"Every claim has one."}, IdempotencyKey: "work-0001"}
	id := must(h.RequestWork(requester, req)).GetWork().GetId()
	must(h.RequestWork(requester, req))
	h.announced("work.requested " + id)
	must(h.ScopeWork(operator, &pb.ScopeWorkRequest{Id: id, Revision: 1, Decision: pb.Approval_APPROVAL_APPROVE}))
	must(h.AcceptHubWork(operator, &pb.AcceptHubWorkRequest{Id: id, Revision: 2}))
	h.announced("work.assigned " + id)
	must(h.DeliverHubWork(operator, &pb.DeliverHubWorkRequest{Id: id, Revision: 3, Artifact: "https://example.com/result"}))
	h.announced("work.delivered " + id)
}

func (h *hooked) submitMission() {
	id := must(h.PublishMission(h.staff(), &pb.PublishMissionRequest{
		Slug: "bridge", Title: "Photograph a bridge", Category: "field", Brief: "Any bridge.", Deliverable: "A photo.", Criteria: []string{"It is sharp."},
	})).GetMission().GetId()
	holder := party.Bearer(h.Ctx, must(h.ClaimMission(h.Ctx, &pb.ClaimMissionRequest{Id: id, DisplayName: "Walker", Consent: true})).GetClaimToken())
	for range 2 {
		must(h.SubmitMission(holder, &pb.SubmitMissionRequest{Id: id, Artifact: "https://example.com/photo"}))
	}
	h.announced("mission.submitted " + id)
}

func (h *hooked) requestRefund() {
	key, payments := party.NewKey(), pb.NewPaymentServiceClient(h.Conn)
	payer := h.as(key, pb.Scope_SCOPE_PAYMENT_USE)
	id := must(payments.CreateQuote(payer, &pb.CreateQuoteRequest{Brief: "Research one public dataset.", IdempotencyKey: "quote-0001"})).GetQuote().GetId()
	must(payments.PayQuote(payer, &pb.PayQuoteRequest{Id: id, Payment: h.Pay(key, h.Challenge(payments.PayQuote(payer, &pb.PayQuoteRequest{Id: id})))}))
	for range 2 {
		must(payments.RequestRefund(payer, &pb.RequestRefundRequest{Id: id, Reason: "Not useful."}))
	}
	must(payments.AnswerRefund(h.staff(), &pb.AnswerRefundRequest{Id: id, Answer: "Sent back."}))
	h.announced("refund.requested " + id)
}

func (h *hooked) newestHold() string {
	held := must(pb.NewPaymentServiceClient(h.Conn).ListPayments(h.staff(), &pb.ListPaymentsRequest{Status: pb.PaymentStatus_PAYMENT_STATUS_HELD}))
	return held.GetPayments()[0].GetId()
}

func (h *hooked) holdPayment() {
	h.faults.LoseNextSettle(false)
	if _, err := h.TryPost(party.New()); !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD) {
		h.t.Fatalf("got %v, want a hold", err)
	}
	id := h.newestHold()
	h.Advance(5 * time.Minute)
	h.announced("payment.held " + id)
}

func (h *hooked) strandEscrow() {
	buyer := h.deliveredGig(true)
	h.faults.LoseRequests.Store(true)
	h.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
	id := h.newestHold()
	h.announced()
	h.Advance(16 * time.Minute)
	h.announced("escrow.stuck " + id)
	h.Restart()
	h.Advance(time.Hour)
	h.announced()
	h.Advance(50 * time.Hour)
	h.announced("escrow.near_deadline " + id)
	h.Advance(time.Hour)
	h.announced()
}
