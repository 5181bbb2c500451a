package demo

import (
	"context"
	"fmt"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
)

// How many steps a mission has behind it.
const (
	published = iota + 1
	claimed
	submitted
	completed
)

var missions = []struct {
	steps                                     int
	slug, title, category, brief, deliverable string
	criteria                                  []string
}{
	{completed, "sample-bike-racks", "Count the bike racks at a station", "Field check", "The map shows no bike parking at your nearest station. Go and count the spaces.",
		"A count, with a photo of each rack.", []string{"Every entrance is covered.", "No face or number plate is shown."}},
	{submitted, "sample-step-free", "Walk a step-free route", "Accessibility", "Walk from a bus stop to the town hall, and note each kerb or step that would stop a wheelchair.",
		"A list of obstacles, each with a photo.", []string{"Each obstacle has a place.", "The route's two ends are named."}},
	{claimed, "sample-read-aloud", "Read ten street names aloud", "Language", "A voice guide gets local street names wrong. Record how people who live there say them.",
		"One recording.", []string{"Each name is said twice."}},
	{published, "sample-opening-hours", "Photograph a library's opening hours", "Field check", "Two websites disagree on when your local library is open. The sign on its door settles it.",
		"A photo of the sign, and the hours typed out.", []string{"The hours are legible.", "The library's name is in the photo."}},
	{published, "sample-paper-plane", "Try out folding instructions", "Usability", "Fold a paper plane from written instructions alone, and say where you first got lost.",
		"A photo of the result, with your notes.", []string{"The notes name the step that was unclear."}},
}

func (b *Board) addMissions(ctx context.Context, operator, reviewer actor) error {
	for _, m := range missions {
		var claim *pb.ClaimMissionResponse
		// A volunteer has no wallet, and no token but the claim's.
		asVolunteer := func(do func(pb.LifecycleServiceClient) error) func() error {
			return func() error {
				c, err := client.New(b.url, client.Config{Token: claim.GetClaimToken()})
				if err != nil {
					return err
				}
				return do(pb.NewLifecycleServiceClient(c.Conn()))
			}
		}
		steps := []func() error{
			func() error {
				return errOf(operator.PublishMission(ctx, &pb.PublishMissionRequest{
					Slug: m.slug, Title: marked(m.title), Category: m.category, Brief: m.brief, Deliverable: m.deliverable, Criteria: m.criteria,
				}))
			},
			asVolunteer(func(c pb.LifecycleServiceClient) (err error) {
				claim, err = c.ClaimMission(ctx, &pb.ClaimMissionRequest{Id: m.slug, DisplayName: marked("A volunteer"), Consent: true})
				return err
			}),
			asVolunteer(func(c pb.LifecycleServiceClient) error {
				return errOf(c.SubmitMission(ctx, &pb.SubmitMissionRequest{Id: m.slug, Artifact: artifact(m.slug)}))
			}),
			func() error {
				return errOf(reviewer.ReviewMission(ctx, &pb.ReviewMissionRequest{Id: m.slug, Decision: pb.MissionVerdict_MISSION_VERDICT_ACCEPT}))
			},
		}
		if err := inOrder(steps[:m.steps]); err != nil {
			return fmt.Errorf("mission %s: %w", m.slug, err)
		}
	}
	return nil
}
