package moderation_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
)

func (b policed) reportGig(ctx context.Context, id, reason string) (*pb.AbuseReport, error) {
	reply, err := b.CreateReport(ctx, &pb.CreateReportRequest{Kind: pb.ReportKind_REPORT_KIND_GIG, Subject: id, Reason: reason})
	return reply.GetReport(), err
}

func (b policed) reportsIn(status pb.ReportStatus) []*pb.AbuseReport {
	list, err := b.ListReports(b.operator, &pb.ListReportsRequest{Status: status})
	b.OK(err)
	return list.GetReports()
}

func (b policed) uphold(r *pb.AbuseReport) (*pb.ResolveReportResponse, error) {
	return b.ResolveReport(b.operator, &pb.ResolveReportRequest{Id: r.GetId(), Decision: pb.ReportDecision_REPORT_DECISION_UPHOLD, Reason: "It is."})
}

func TestReportIsQueuedOnceResolvedOnceAndThenPruned(t *testing.T) {
	b := startPoliced(t)
	buyer := b.PostAs(party.New())
	first, err := b.reportGig(b.Ctx, buyer.Gig, "Spam.")
	b.OK(err)
	again, err := b.reportGig(b.Ctx, " "+strings.ToUpper(buyer.Gig), "Spam.\r\n")
	if b.OK(err); again.GetId() != first.GetId() || first.SubjectOwner != nil {
		t.Errorf("the reports are %v and %v", first, again)
	}
	b.refusal("INVALID_REQUEST")(b.reportGig(b.Ctx, buyer.Gig, " "))
	if open := b.reportsIn(0); len(open) != 1 || open[0].GetSubjectOwner() != buyer.Address || open[0].GetSubjectTitle() == "" {
		t.Errorf("the queue is %v", open)
	}

	_, err = b.uphold(first)
	b.OK(err)
	b.refusal("WRONG_STATE")(b.uphold(first))
	trail, err := b.ListAudit(b.operator, &pb.ListAuditRequest{Subject: first.GetId()})
	if b.OK(err); len(trail.GetEntries()) != 1 || len(b.reportsIn(0)) != 0 || len(b.reportsIn(pb.ReportStatus_REPORT_STATUS_UPHELD)) != 1 {
		t.Errorf("the report hasn't moved, or the trail is wrong: %v", trail)
	}

	_, err = b.reportGig(b.Ctx, buyer.Gig, "Still spam.")
	b.OK(err)
	b.Advance(91 * 24 * time.Hour)
	b.operator = party.Bearer(b.Ctx, b.SignIn(b.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	if len(b.reportsIn(0)) != 1 || len(b.reportsIn(pb.ReportStatus_REPORT_STATUS_UPHELD)) != 0 {
		t.Error("only the resolved report must be pruned")
	}
}

func TestReportOfAHiddenGigIsAnsweredLikeOneOfNoGig(t *testing.T) {
	b := startPoliced(t)
	seller := b.Sell()
	purchase := b.BuyAs(party.New(), seller.Purchase("1"))
	_, hidden := b.reportGig(b.Ctx, purchase.Gig, "Spam.")
	_, missing := b.reportGig(b.Ctx, uuid.NewString(), "Spam.")
	if hidden == nil || fmt.Sprint(hidden) != fmt.Sprint(missing) {
		t.Errorf("a hidden gig gave %v, and a missing one %v", hidden, missing)
	}
	if r, err := b.reportGig(b.WithToken(seller.Party), purchase.Gig, "Asks for a crime."); r.GetReporter() != seller.Address {
		t.Errorf("its seller's report gave %v, %v", r, err)
	}
}

func TestStaffResolveNoReportOfTheirOwnCase(t *testing.T) {
	b := startPoliced(t)
	against, err := b.reportGig(b.Ctx, b.PostAs(party.Of(b.Operator)).Gig, "Spam.")
	b.OK(err)
	own, err := b.reportGig(b.operator, b.PostAs(party.New()).Gig, "Spam.")
	b.OK(err)
	b.refusal("NOT_PERMITTED")(b.uphold(against))
	b.refusal("NOT_PERMITTED")(b.uphold(own))
}

func TestOneAddressCannotFloodTheReports(t *testing.T) {
	b := startPoliced(t, func(c *server.Config) { c.RateLimit, c.PostFee = 10_000, "0" })
	var last string
	for range 8 {
		last = b.PostAs(party.New()).Gig
		for i := range 5 {
			if _, err := b.reportGig(b.Ctx, last, fmt.Sprint("Spam ", i)); err != nil || i >= 3 {
				b.refusal("LIMIT_REACHED")(nil, err)
			}
		}
	}
	if open := len(b.reportsIn(0)); open != 20 {
		t.Errorf("%d reports are queued, want 20", open)
	}
	b.Advance(time.Minute)
	b.refusal("LIMIT_REACHED")(b.reportGig(b.Ctx, last, "More."))
}
