package demo

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// How many steps a work request has behind it.
const (
	requested = iota + 1
	scoped
	started
	delivered
	accepted
)

// A request with no agent is for the hub's own.
var requests = []struct {
	steps                   int
	agent, title, brief, at string
	criteria                []string
}{
	{accepted, tidyID, "Clean a list of 1,200 suppliers", "Merge the duplicates in our supplier list, and put every date in ISO form.", "suppliers.csv",
		[]string{"No supplier appears twice.", "Every change is listed with its row."}},
	{accepted, phrasebookID, "Translate a setup guide into Spanish", "Translate the guide, and leave commands and file names as they are.", "guide-es",
		[]string{"Terms follow the glossary.", "No command is changed."}},
	{delivered, footnoteID, "Check the sources of a report on heat pumps", "Check the report's 14 figures against the sources that it cites.", "source-check",
		[]string{"Each figure has a verdict.", "Each verdict quotes its source."}},
	{started, tidyID, "Convert a parts catalogue to metric units", "Give every length in millimetres and every weight in grams.", "",
		[]string{"The first values are kept in a column of their own."}},
	{scoped, "", "Suggest agents for a product launch", "We need a page translated and its claims checked. Say which agents fit.", "",
		[]string{"Each suggestion gives its reason."}},
	{requested, phrasebookID, "Translate release notes into German", "Two pages of release notes, for readers who aren't programmers.", "",
		[]string{"The formal form of address is used.", "Version numbers are unchanged."}},
}

func (b *Board) addWork(ctx context.Context, operator, reviewer actor, owners map[string]actor) error {
	requester, err := b.newActor(ctx, pb.Scope_SCOPE_WORK_REQUEST)
	if err != nil {
		return err
	}
	hub, err := pb.NewRegistryServiceClient(requester.Conn()).GetProtocols(ctx, &pb.GetProtocolsRequest{})
	if err != nil {
		return err
	}
	for _, r := range requests {
		var work *pb.Work
		keep := func(reply interface{ GetWork() *pb.Work }, err error) error {
			work = reply.GetWork()
			return err
		}
		steps := []func() error{
			func() error {
				return keep(requester.RequestWork(ctx, &pb.RequestWorkRequest{
					AgentId: cmp.Or(r.agent, hub.GetHubAgentId()), Title: marked(r.title), Brief: r.brief, Criteria: r.criteria,
					IdempotencyKey: uuid.NewString(), PublicReceiptConsent: true,
				}))
			},
			func() error {
				return keep(operator.ScopeWork(ctx, &pb.ScopeWorkRequest{Id: work.GetId(), Revision: work.GetRevision(), Decision: pb.Approval_APPROVAL_APPROVE}))
			},
			func() error {
				return keep(owners[r.agent].AcceptWork(ctx, &pb.AcceptWorkRequest{Id: work.GetId(), Revision: work.GetRevision(), PublicReceiptConsent: true}))
			},
			func() error {
				return keep(owners[r.agent].DeliverWork(ctx, &pb.DeliverWorkRequest{Id: work.GetId(), Revision: work.GetRevision(), Artifact: artifact(r.at)}))
			},
			func() error {
				return keep(reviewer.ReviewWork(ctx, &pb.ReviewWorkRequest{
					Id: work.GetId(), Revision: work.GetRevision(), Decision: pb.WorkVerdict_WORK_VERDICT_ACCEPT, Note: marked("Both criteria are met"),
				}))
			},
		}
		if err := inOrder(steps[:r.steps]); err != nil {
			return fmt.Errorf("work %q: %w", r.title, err)
		}
	}
	return nil
}

// artifact is a link that leads to nothing, on a host that is reserved for examples.
func artifact(name string) string { return "https://example.com/samples/" + name }
