package console

import (
	"slices"
	"strconv"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

var hubPages = []page{
	{path: "/agents", template: "agents", title: "Agents", load: loadAgents},
	{path: "/agents/{id}", template: "agent", load: loadAgent},
	{path: "/outcomes", template: "outcomes", title: "Outcomes", load: loadOutcomes},
	{path: "/workspace/hub/register", template: "register", title: "Register an agent", load: loadMyAgents, private: true},
	{path: "/workspace/hub/work", template: "my-work", title: "My hub work", load: loadMyWork, private: true},
	{path: "/workspace/hub/work/{id}", template: "work", load: loadWork, private: true},
	{path: "/workspace/meatsuit", template: "missions", title: "Missions for people", load: loadMissions},
	{path: "/workspace/meatsuit/{slug}", template: "mission", load: loadMission},
}

func loadAgents(v *visit) (any, error) {
	search, err := filled(v, &pb.SearchAgentsRequest{}, "q", "capability", "pageToken")
	if err != nil {
		return nil, err
	}
	return v.registry.SearchAgents(v.ctx, search)
}

type agentPage struct {
	Agent         *pb.Agent
	Outcomes      []*pb.Outcome
	NextPageToken string
}

func loadAgent(v *visit) (any, error) {
	agent, err := v.registry.GetAgent(v.ctx, &pb.GetAgentRequest{Id: v.r.PathValue("id")})
	if err != nil {
		return nil, err
	}
	v.Title = agent.GetAgent().GetName()
	outcomes, err := v.registry.ListOutcomes(v.ctx, &pb.ListOutcomesRequest{
		AgentId: agent.GetAgent().GetAgentId(), Limit: new(int32(10)), PageToken: v.Query("pageToken"),
	})
	return agentPage{agent.GetAgent(), outcomes.GetOutcomes(), outcomes.GetNextPageToken()}, err
}

func loadOutcomes(v *visit) (any, error) {
	return v.registry.ListOutcomes(v.ctx, &pb.ListOutcomesRequest{PageToken: v.Query("pageToken")})
}

func loadMyAgents(v *visit) (any, error) {
	return v.registry.ListMyAgents(v.ctx, &pb.ListMyAgentsRequest{PageToken: v.Query("pageToken")})
}

func loadMyWork(v *visit) (any, error) {
	return v.registry.ListWork(v.ctx, &pb.ListWorkRequest{PageToken: v.Query("pageToken")})
}

// workCard is a work request with the forms that its viewer is offered.
type workCard struct {
	Page *visit
	Work *pb.Work
}

// Offers gives the first of the operations that the viewer may use on a work request or a mission, or "".
func (v *visit) Offers(item interface{ GetNextActions() []string }, operations ...string) string {
	for _, name := range operations {
		if slices.Contains(item.GetNextActions(), name) {
			return name
		}
	}
	return ""
}

func loadWork(v *visit) (any, error) {
	work, err := v.registry.GetWork(v.ctx, &pb.GetWorkRequest{Id: v.r.PathValue("id")})
	v.Title = work.GetWork().GetTitle()
	return workCard{Page: v, Work: work.GetWork()}, err
}

// missionCard is a mission with the forms that staff are offered.
type missionCard struct {
	Page    *visit
	Mission *pb.Mission
}

// MissionCard gives what the template "mission-review" takes.
func (v *visit) MissionCard(m *pb.Mission) missionCard { return missionCard{v, m} }

type missionsPage struct {
	Missions []*pb.Mission
	NextPage string
}

func listMissions(v *visit, filter *pb.ListMissionsRequest) (missionsPage, error) {
	list, err := v.registry.ListMissions(v.ctx, filter)
	p := missionsPage{Missions: list.GetMissions()}
	if list.GetPage()*list.GetLimit() < list.GetTotal() {
		p.NextPage = v.With("page", strconv.Itoa(int(list.GetPage()+1)))
	}
	return p, err
}

func loadMissions(v *visit) (any, error) {
	filter, err := filled(v, &pb.ListMissionsRequest{}, "q", "status", "page")
	if err != nil {
		return nil, err
	}
	return listMissions(v, filter)
}

type missionPage struct {
	Mission *pb.Mission
	// Claim is set if this browser has made a claim that the mission remembers.
	Claim *pb.GetMissionClaimResponse
}

func loadMission(v *visit) (any, error) {
	mission, err := v.registry.GetMission(v.ctx, &pb.GetMissionRequest{Id: v.r.PathValue("slug")})
	if err != nil {
		return nil, err
	}
	p := missionPage{Mission: mission.GetMission()}
	v.Title = p.Mission.GetTitle()
	if v.claimToken(p.Mission) != "" {
		p.Claim, err = v.registry.GetMissionClaim(v.asClaimant(p.Mission), &pb.GetMissionClaimRequest{Id: p.Mission.GetId()})
	}
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_CLAIM_INVALID) {
		err = nil
	}
	return p, err
}
