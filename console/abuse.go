package console

import (
	"cmp"
	"net/url"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

var abusePages = []page{
	{path: "/workspace/staff/reports", template: "staff-reports", title: "Staff: reports", load: loadReports, private: true, queue: true},
	{path: "/workspace/staff/bans", template: "staff-bans", title: "Staff: bans", load: loadBans, private: true, queue: true},
}

var abuseActions = map[string]action{
	"CreateReport":  {rpc: pb.ModerationService_CreateReport_FullMethodName, done: say("Thank you. Your report waits for the board's staff.")},
	"ResolveReport": {rpc: pb.ModerationService_ResolveReport_FullMethodName, done: reportResolved, weighty: true},
	"BanWallet":     {rpc: pb.ModerationService_BanWallet_FullMethodName, done: walletBanned, then: showBans, weighty: true},
	"UnbanWallet":   {rpc: pb.ModerationService_UnbanWallet_FullMethodName, done: walletUnbanned, weighty: true},
}

func reportResolved(reply proto.Message) string {
	r := reply.(*pb.ResolveReportResponse).GetReport()
	return "The report is " + wire.Name(r.GetStatus()) + ". That doesn't change the " + wire.Name(r.GetKind()) + " itself."
}

func walletBanned(reply proto.Message) string {
	return reply.(*pb.BanWalletResponse).GetBan().GetAddress() + " is banned."
}

func walletUnbanned(reply proto.Message) string {
	return reply.(*pb.UnbanWalletResponse).GetAddress() + " is no longer banned, and can sign in again."
}

// showBans leaves out the address that the form was opened with.
func showBans(v *visit, _ proto.Message) string { return v.Path() }

// reportForm is the form with which anyone reports what a page shows.
type reportForm struct {
	Form form
	Kind string
}

// ReportForm starts the form for a gig, an offering, an agent or a mission.
func (v *visit) ReportForm(kind, id string) reportForm {
	return reportForm{v.Form("CreateReport", id), kind}
}

type reportsPage struct {
	queuePage
	Reports []*pb.AbuseReport
}

func loadReports(v *visit) (any, error) {
	filter, err := filled(v, &pb.ListReportsRequest{}, "status", "pageToken")
	if err != nil {
		return nil, err
	}
	list, err := v.moderation.ListReports(v.ctx, filter)
	return reportsPage{queuePage{FirstPage: firstPageOf(v), NextPageToken: list.GetNextPageToken()}, list.GetReports()}, err
}

var reportedPages = map[pb.ReportKind]string{
	pb.ReportKind_REPORT_KIND_GIG:      "/gigs/",
	pb.ReportKind_REPORT_KIND_OFFERING: "/offerings/",
	pb.ReportKind_REPORT_KIND_AGENT:    agentPages,
	pb.ReportKind_REPORT_KIND_MISSION:  missionPages,
}

// Link gives the page of a report's subject.
func (reportsPage) Link(r *pb.AbuseReport) string {
	return reportedPages[r.GetKind()] + url.PathEscape(r.GetSubject())
}

// Heading names a report's subject, which may be gone or have lost its title.
func (reportsPage) Heading(r *pb.AbuseReport) string {
	return cmp.Or(r.GetSubjectTitle(), "A removed "+wire.Name(r.GetKind()))
}

type bansPage struct {
	queuePage
	Bans []*pb.Ban
}

func loadBans(v *visit) (any, error) {
	list, err := v.moderation.ListBans(v.ctx, &pb.ListBansRequest{PageToken: v.Query("pageToken")})
	return bansPage{queuePage{FirstPage: firstPageOf(v), NextPageToken: list.GetNextPageToken()}, list.GetBans()}, err
}
