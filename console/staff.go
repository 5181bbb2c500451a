package console

import (
	"net/url"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

var staffPages = []page{
	{path: "/workspace/staff/{queue}", template: "staff", title: "Staff", load: loadQueue, private: true, queue: true},
}

var staffActions = map[string]action{
	"RuleOnDispute":  {rpc: pb.LifecycleService_RuleOnDispute_FullMethodName, done: rulingNotice, weighty: true},
	"ResolvePayment": {rpc: pb.PaymentService_ResolvePayment_FullMethodName, done: resolutionNotice, weighty: true},
	"AnswerRefund":   {rpc: pb.PaymentService_AnswerRefund_FullMethodName, done: say("The payer can now read your answer. No money was moved."), weighty: true},
}

// queuePage holds one staff queue, in whichever field fits it.
type queuePage struct {
	Name     string
	Agents   []*pb.Agent
	Work     []workCard
	Disputes []*pb.Dispute
	Missions missionsPage
	Payments []*pb.Payment
	Refunds  []*pb.Quote
	Audit    auditTrail
	// FirstPage is the URL of the queue's first page, if this is a later one.
	FirstPage string
	// NextPageToken is empty on the last page.
	NextPageToken string
}

// emptyQueue is what a page with no item says.
type emptyQueue struct{ Text, FirstPage string }

// Empty says that the queue is empty only if this page is all of it.
func (p queuePage) Empty(text string) emptyQueue {
	if p.FirstPage != "" || p.NextPageToken != "" {
		text = "Nothing is left on this page, but other pages may have more."
	}
	return emptyQueue{text, p.FirstPage}
}

func firstPageOf(v *visit) string {
	if page := v.Query("page"); v.Query("pageToken") == "" && (page == "" || page == "1") {
		return ""
	}
	query := v.r.URL.Query()
	query.Del("pageToken")
	query.Del("page")
	return (&url.URL{Path: v.Path(), RawQuery: query.Encode()}).String()
}

func loadQueue(v *visit) (any, error) {
	p, token := queuePage{Name: v.r.PathValue("queue"), FirstPage: firstPageOf(v)}, v.Query("pageToken")
	v.Title = "Staff: " + p.Name
	switch p.Name {
	case "agents":
		status, known := wire.Parse[pb.AgentStatus](v.Query("status"))
		if !known {
			status = pb.AgentStatus_AGENT_STATUS_DECLARED
		}
		list, err := v.registry.ListAgentQueue(v.ctx, &pb.ListAgentQueueRequest{Status: status, PageToken: token})
		p.Agents, p.NextPageToken = list.GetAgents(), list.GetNextPageToken()
		return p, err
	case "scopes":
		return p.withWork(v, &pb.ListWorkQueueRequest{Status: pb.WorkStatus_WORK_STATUS_AWAITING_SCOPE, PageToken: token})
	case "deliveries":
		return p.withWork(v, &pb.ListWorkQueueRequest{Status: pb.WorkStatus_WORK_STATUS_IN_REVIEW, PageToken: token})
	case "hub-work":
		hub, err := v.registry.GetProtocols(v.ctx, &pb.GetProtocolsRequest{})
		if err != nil {
			return nil, err
		}
		return p.withWork(v, &pb.ListWorkQueueRequest{AgentId: hub.GetHubAgentId(), PageToken: token})
	case "disputes":
		list, err := v.registry.ListDisputes(v.ctx, &pb.ListDisputesRequest{PageToken: token})
		p.Disputes, p.NextPageToken = list.GetDisputes(), list.GetNextPageToken()
		return p, err
	case "missions":
		filter, err := filled(v, &pb.ListMissionsRequest{Status: pb.MissionStatus_MISSION_STATUS_REVIEW}, "page")
		if err == nil {
			p.Missions, err = listMissions(v, filter)
		}
		return p, err
	case "payments":
		if id := v.Query("id"); id != "" {
			one, err := v.payments.GetPayment(v.ctx, &pb.GetPaymentRequest{Id: id})
			p.Payments = []*pb.Payment{one.GetPayment()}
			return p, err
		}
		return p.withPayments(v, &pb.ListPaymentsRequest{Status: pb.PaymentStatus_PAYMENT_STATUS_HELD, PageToken: token})
	case "escrows":
		return p.withPayments(v, escrowFilter(v.Query("state"), token))
	case "refunds":
		list, err := v.payments.ListRefunds(v.ctx, &pb.ListRefundsRequest{Unanswered: true, PageToken: token})
		p.Refunds, p.NextPageToken = list.GetQuotes(), list.GetNextPageToken()
		return p, err
	case "audit":
		return p.withAudit(v)
	}
	return nil, fault.New(pb.ErrorReason_ERROR_REASON_ROUTE_NOT_FOUND, "there is no such queue")
}

// escrowFilter selects the escrows in a state or, if none is named, those at risk.
func escrowFilter(name, pageToken string) *pb.ListPaymentsRequest {
	if state, known := wire.Parse[pb.EscrowState](name); known && state != pb.EscrowState_ESCROW_STATE_UNSPECIFIED {
		return &pb.ListPaymentsRequest{EscrowState: &state, PageToken: pageToken}
	}
	return &pb.ListPaymentsRequest{AtRisk: new(true), PageToken: pageToken}
}

func (p queuePage) withPayments(v *visit, filter *pb.ListPaymentsRequest) (any, error) {
	list, err := v.payments.ListPayments(v.ctx, filter)
	p.Payments, p.NextPageToken = list.GetPayments(), list.GetNextPageToken()
	return p, err
}

func (p queuePage) withWork(v *visit, filter *pb.ListWorkQueueRequest) (any, error) {
	list, err := v.registry.ListWorkQueue(v.ctx, filter)
	for _, work := range list.GetWorkRequests() {
		p.Work = append(p.Work, workCard{Page: v, Work: work})
	}
	p.NextPageToken = list.GetNextPageToken()
	return p, err
}
