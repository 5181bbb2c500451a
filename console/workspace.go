package console

import (
	"cmp"
	"slices"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

var workspacePages = []page{
	{path: "/workspace", template: "workspace", title: "My work", load: loadWorkspace, private: true},
	{path: "/workspace/purchases", template: "my-purchases", title: "My purchases", load: loadOwnGigs(pb.Role_ROLE_BUYER), private: true},
	{path: "/workspace/sales", template: "my-sales", title: "My sales", load: loadOwnGigs(pb.Role_ROLE_WORKER), private: true},
	{path: "/workspace/earnings", template: "my-earnings", title: "My earnings", load: loadEarnings, private: true},
	{path: "/workspace/statement.csv", title: "My statement", download: downloadStatement, private: true},
	{path: "/workspace/offerings", template: "my-offerings", title: "My offerings", load: loadOwnOfferings, private: true},
	{path: "/workspace/offerings/{id}", template: "my-offering", load: loadOwnOffering, private: true},
}

// InMyWork reports whether the page is under one of the tabs of "My work".
func (v *visit) InMyWork() bool {
	tabs := []string{"/workspace/purchases", "/workspace/sales", "/workspace/earnings", "/workspace/offerings", "/workspace/hub/work", "/workspace/data"}
	return v.Path() == "/workspace" || slices.ContainsFunc(tabs, v.Under)
}

type workspacePage struct {
	// Due has the earliest deadline first. Waiting are the other gigs that are under way.
	Due     []dueGig
	Waiting []*pb.Gig
	Work    []*pb.Work
	// Partial is set if more is under way than was read.
	Partial   bool
	Earnings  earnings
	Offerings []*pb.Offering
}

// dueGig is a gig that waits for the visitor.
type dueGig struct {
	Gig  *pb.Gig
	Next *pb.NextAction
}

// loadWorkspace leaves out what the session's scopes don't cover.
func loadWorkspace(v *visit) (_ any, err error) {
	p := new(workspacePage)
	if p.Offerings, err = ownOfferings(v); err != nil {
		return nil, err
	}
	if v.Can("work:read") {
		if err := p.addHubWork(v); err != nil {
			return nil, err
		}
	}
	if !v.Can("gig:manage") {
		return p, nil
	}
	if err := cmp.Or(p.addGigs(v, pb.Role_ROLE_BUYER, "authorization", "acceptance"), p.addGigs(v, pb.Role_ROLE_WORKER, "delivery")); err != nil {
		return nil, err
	}
	slices.SortStableFunc(p.Due, func(a, b dueGig) int { return a.Next.GetDeadline().AsTime().Compare(b.Next.GetDeadline().AsTime()) })
	p.Earnings, err = readEarnings(v, false)
	return p, err
}

// addGigs reads the gigs that are under way in a role. steps are that role's actions which carry a gig forward.
func (p *workspacePage) addGigs(v *visit, role pb.Role, steps ...string) error {
	const mostPages = 5
	req := &pb.ListAccountGigsRequest{Role: role, UnderWay: true, Limit: new(int32(100))}
	for range mostPages {
		list, err := v.registry.ListAccountGigs(v.ctx, req)
		for i, g := range list.GetGigs() {
			next := list.GetActions()[i].GetNextActions()
			step := slices.IndexFunc(next, func(a *pb.NextAction) bool { return slices.Contains(steps, a.GetAction()) })
			// A buyer may still accept what it has disputed, but it is the reviewer who is awaited.
			if step < 0 || g.GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_DISPUTED {
				p.Waiting = append(p.Waiting, g)
			} else {
				p.Due = append(p.Due, dueGig{g, next[step]})
			}
		}
		if req.PageToken = list.GetNextPageToken(); req.GetPageToken() == "" {
			return err
		}
	}
	p.Partial = true
	return nil
}

// addHubWork reads the work that the visitor has yet to take up or deliver, or that the other party has offered to end.
func (p *workspacePage) addHubWork(v *visit) error {
	list, err := v.registry.ListWork(v.ctx, &pb.ListWorkRequest{Limit: new(int32(100)), Statuses: []pb.WorkStatus{
		pb.WorkStatus_WORK_STATUS_AWAITING_ACCEPTANCE, pb.WorkStatus_WORK_STATUS_IN_PROGRESS, pb.WorkStatus_WORK_STATUS_REVISION_REQUESTED,
		pb.WorkStatus_WORK_STATUS_IN_REVIEW,
	}})
	p.Work = slices.DeleteFunc(list.GetWorkRequests(), func(w *pb.Work) bool {
		return !slices.Contains(w.GetNextActions(), "AcceptWork") && !slices.Contains(w.GetNextActions(), "DeliverWork") && !v.AskedToEnd(w)
	})
	p.Partial = p.Partial || list.GetNextPageToken() != ""
	return err
}

// AskedToEnd reports whether the other party has offered to end the work.
func (v *visit) AskedToEnd(w *pb.Work) bool {
	return w.EndOfferedBy != nil && v.Mine(w.GetRequester()) != (w.GetEndOfferedBy() == pb.WorkRole_WORK_ROLE_REQUESTER)
}

func loadOwnGigs(role pb.Role) func(*visit) (any, error) {
	return func(v *visit) (any, error) {
		return v.registry.ListAccountGigs(v.ctx, &pb.ListAccountGigsRequest{Role: role, Limit: new(int32(30)), PageToken: v.Query("page_token")})
	}
}
