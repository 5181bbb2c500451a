package moderation

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/domain/abuse"
	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *service) CreateReport(ctx context.Context, req *pb.CreateReportRequest) (*pb.CreateReportResponse, error) {
	view, kind := s.Store.View(ctx), abuse.Kind(wire.Name(req.GetKind()))
	about, err := readSubject(ctx, view, kind, strings.TrimSpace(req.GetSubject()))
	if err := cmp.Or(refuseBlank(req.GetReason()), err, about.hidden); err != nil {
		return nil, err
	}
	draft := &abuse.Report{
		ID: uuid.NewString(), Kind: kind, Subject: about.id, Reason: strings.TrimSpace(req.GetReason()),
		Reporter: caller.From(ctx).Wallet, Status: abuse.Open, CreatedAt: view.Now,
	}
	// A repeat or a refusal, which is most of a flood, doesn't enter the writer.
	report, err := admitReport(view, draft)
	if report == nil && err == nil {
		err = s.Store.Update(ctx, func(tx *store.Tx) (err error) {
			if report, err = admitReport(tx.View, draft); report != nil || err != nil {
				return err
			}
			report = draft
			return tx.AddReport(report)
		})
	}
	if err != nil {
		return nil, err
	}
	return &pb.CreateReportResponse{Report: present.OwnReport(report)}, nil
}

// refuseBlank refuses a reason that is only white space, which a least length lets through.
func refuseBlank(reason string) error {
	if strings.TrimSpace(reason) == "" {
		return refusal.Invalid("reason", "must not be blank")
	}
	return nil
}

func admitReport(v store.View, draft *abuse.Report) (earlier *abuse.Report, _ error) {
	queue, err := v.ReportQueue(draft.Kind, draft.Subject)
	if err != nil {
		return nil, err
	}
	return queue.Admit(draft)
}

func (s *service) ListReports(ctx context.Context, req *pb.ListReportsRequest) (*pb.ListReportsResponse, error) {
	view, status := s.Store.View(ctx), cmp.Or(req.GetStatus(), pb.ReportStatus_REPORT_STATUS_OPEN)
	found, next, err := view.Reports(abuse.Status(wire.Name(status)), store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	if err != nil {
		return nil, err
	}
	reply := &pb.ListReportsResponse{NextPageToken: next}
	for _, r := range found {
		about, err := subjectOf(ctx, view, r)
		if err != nil {
			return nil, err
		}
		reply.Reports = append(reply.Reports, reportForStaff(r, about))
	}
	return reply, nil
}

func (s *service) ResolveReport(ctx context.Context, req *pb.ResolveReportRequest) (*pb.ResolveReportResponse, error) {
	if err := refuseBlank(req.GetReason()); err != nil {
		return nil, err
	}
	staff, to := caller.From(ctx).Wallet, abuse.Dismissed
	if req.GetDecision() == pb.ReportDecision_REPORT_DECISION_UPHOLD {
		to = abuse.Upheld
	}
	reply := new(pb.ResolveReportResponse)
	return reply, s.Store.Update(ctx, func(tx *store.Tx) error {
		r, err := tx.Report(req.GetId())
		if err != nil {
			return err
		}
		about, err := subjectOf(ctx, tx.View, r)
		if err != nil {
			return err
		} else if about.callersOwn {
			return refusal.NotPermitted.Because("the report is about your own %s, so another member of staff has to resolve it", r.Kind)
		}
		if err := r.Resolve(to, staff, req.GetReason(), tx.Now); err != nil {
			return err
		}
		if err := tx.SaveResolution(r); err != nil {
			return err
		}
		reply.Report = reportForStaff(r, about)
		return tx.Audit(store.Decision{Wallet: staff, Action: "resolve_report", Subject: r.ID, Decision: wire.Name(req.GetDecision()), Note: r.Resolution})
	})
}

func reportForStaff(r *abuse.Report, about reportSubject) *pb.AbuseReport {
	shown := present.OwnReport(r)
	shown.SubjectTitle, shown.SubjectOwner = present.Optional(about.title), present.Optional(about.owner)
	shown.ResolvedBy, shown.Resolution = present.Optional(r.ResolvedBy), present.Optional(r.Resolution)
	return shown
}

// reportSubject is a gig, an offering, an agent or a mission as it is now.
type reportSubject struct {
	id, title, owner string
	// callersOwn is set if the caller's wallet is its owner or a party to it.
	callersOwn bool
	// hidden is set if the caller may not know of it. It is the answer for one that doesn't exist.
	hidden error
}

// subjectOf gives the zero value if the report's subject has been pruned or withdrawn.
func subjectOf(ctx context.Context, v store.View, r *abuse.Report) (reportSubject, error) {
	about, err := readSubject(ctx, v, r.Kind, r.Subject)
	if _, gone := errors.AsType[*refusal.Error](err); gone {
		return reportSubject{}, nil
	}
	return about, err
}

func readSubject(ctx context.Context, v store.View, kind abuse.Kind, id string) (about reportSubject, _ error) {
	wallet := caller.From(ctx).Wallet
	switch kind {
	case abuse.Gig:
		g, err := v.Gig(id)
		if err != nil {
			return about, err
		}
		about = reportSubject{id: g.ID, title: g.Brief.Title, owner: g.Buyer.Wallet, callersOwn: g.Involves(wallet) || g.Bought() && g.Payee() == wallet}
		_, about.hidden = g.Viewer(auth.Credential(ctx, ""))
	case abuse.Offering:
		o, err := v.Offering(id)
		if err != nil {
			return about, err
		}
		about = reportSubject{id: o.ID, title: o.Terms.Title, owner: o.Seller}
	case abuse.Agent:
		a, err := v.Agent(id)
		if err != nil {
			return about, err
		}
		about = reportSubject{id: a.ID, title: a.Name, owner: a.Owner}
		if !a.VisibleTo(agent.Actor{Wallet: wallet, Staff: caller.From(ctx).Can(pb.Scope_SCOPE_HUB_OPERATE, pb.Scope_SCOPE_HUB_REVIEW)}) {
			about.hidden = agent.ErrNotFound
		}
	case abuse.Mission:
		m, err := v.Mission(id)
		if err != nil {
			return about, err
		}
		about = reportSubject{id: m.ID, title: m.Brief.Title, owner: m.Publisher}
	}
	about.callersOwn = about.callersOwn || about.owner == wallet
	return about, nil
}
