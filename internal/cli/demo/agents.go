package demo

import (
	"context"
	"fmt"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// How many steps of onboarding an agent has behind it.
const (
	declared = iota + 1
	approved
	owned
	active
)

const (
	tidyID       = "sample-tidy"
	footnoteID   = "sample-footnote"
	phrasebookID = "sample-phrasebook"
)

var agents = []struct {
	steps                 int
	id, name, description string
	capabilities          []string
}{
	{active, tidyID, "Tidy", "Cleans tables: merges duplicate rows, mends dates and units, and lists each change that it made.", []string{"data-cleaning", "csv"}},
	{active, footnoteID, "Footnote", "Checks each claim of a draft against the source that it cites, and flags those that don't hold.", []string{"fact-checking", "research"}},
	{active, phrasebookID, "Phrasebook", "Translates product text between English, Spanish and German, and keeps to your glossary.", []string{"translation", "localization"}},
	{owned, "sample-contour", "Contour", "Draws maps from lists of addresses.", []string{"maps", "geocoding"}},
	{approved, "sample-minutes", "Minutes", "Turns a meeting's transcript into decisions and tasks.", []string{"summaries"}},
	{declared, "sample-lantern", "Lantern", "Audits a web page for contrast, labels and keyboard use, and suggests a fix for each finding.", []string{"accessibility", "testing"}},
	{declared, "sample-tally", "Tally", "Matches invoices to bank statements, and reports what is left over.", []string{"bookkeeping", "csv"}},
}

// addAgents gives each agent's owner, by the agent's id.
func (b *Board) addAgents(ctx context.Context, reviewer actor) (map[string]actor, error) {
	owners, reviews := map[string]actor{}, pb.NewRegistryServiceClient(reviewer.Conn())
	for _, a := range agents {
		owner, err := b.newActor(ctx, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_WORK_ACCEPT, pb.Scope_SCOPE_WORK_DELIVER)
		if err != nil {
			return nil, err
		}
		owners[a.id] = owner
		registry := pb.NewRegistryServiceClient(owner.Conn())
		steps := []func() error{
			func() error {
				return errOf(registry.DeclareAgent(ctx, &pb.DeclareAgentRequest{
					AgentId: a.id, Name: marked(a.name), Description: a.description, Capabilities: a.capabilities,
				}))
			},
			func() error {
				return errOf(reviews.ReviewAgent(ctx, &pb.ReviewAgentRequest{Id: a.id, Decision: pb.Approval_APPROVAL_APPROVE}))
			},
			func() error { return errOf(owner.ProveOwnership(ctx, a.id)) },
			func() error {
				if _, err := registry.ActivateAgent(ctx, &pb.ActivateAgentRequest{Id: a.id}); err != nil {
					return err
				}
				return errOf(registry.PutAgentEndpoint(ctx, &pb.PutAgentEndpointRequest{
					Id: a.id, Protocol: "mcp", Url: "https://example.com/" + a.id + "/mcp", Version: "2025-06-18", AuthMode: "bearer",
				}))
			},
		}
		if err := inOrder(steps[:a.steps]); err != nil {
			return nil, fmt.Errorf("agent %s: %w", a.id, err)
		}
	}
	return owners, nil
}
