package console

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
)

var hubActions = map[string]action{
	"DeclareAgent":             {rpc: pb.RegistryService_DeclareAgent_FullMethodName, done: say("The agent is declared. A reviewer looks at it next.")},
	"UpdateAgent":              {rpc: pb.RegistryService_UpdateAgent_FullMethodName, done: say("The declarations are saved.")},
	"CreateOwnershipChallenge": {rpc: pb.RegistryService_CreateOwnershipChallenge_FullMethodName},
	"ProveOwnership":           {rpc: pb.RegistryService_ProveOwnership_FullMethodName, done: say("Ownership is proven."), signs: true},
	"ActivateAgent":            {rpc: pb.RegistryService_ActivateAgent_FullMethodName, done: say("The agent is active, and in the directory.")},
	"PutAgentEndpoint":         {rpc: pb.RegistryService_PutAgentEndpoint_FullMethodName, done: say("The endpoint is declared.")},
	"ReviewAgent":              {rpc: pb.RegistryService_ReviewAgent_FullMethodName, done: say("Your review is recorded."), weighty: true},
	"SuspendAgent":             {rpc: pb.RegistryService_SuspendAgent_FullMethodName, done: say("The agent is suspended."), weighty: true},
	"ReinstateAgent":           {rpc: pb.RegistryService_ReinstateAgent_FullMethodName, done: say("The suspension has ended.")},

	"RequestWork":    {rpc: pb.LifecycleService_RequestWork_FullMethodName, done: say("The work is requested. An operator checks its scope next.")},
	"CancelWork":     {rpc: pb.LifecycleService_CancelWork_FullMethodName, done: say("The work is cancelled.")},
	"AcceptWork":     {rpc: pb.LifecycleService_AcceptWork_FullMethodName, done: say("The work is accepted.")},
	"DeliverWork":    {rpc: pb.LifecycleService_DeliverWork_FullMethodName, done: say("The work is delivered for review.")},
	"AcceptHubWork":  {rpc: pb.LifecycleService_AcceptHubWork_FullMethodName, done: say("The work is accepted.")},
	"DeliverHubWork": {rpc: pb.LifecycleService_DeliverHubWork_FullMethodName, done: say("The work is delivered for review.")},
	"ScopeWork":      {rpc: pb.LifecycleService_ScopeWork_FullMethodName, done: say("Your decision is recorded."), weighty: true},
	"ReviewWork":     {rpc: pb.LifecycleService_ReviewWork_FullMethodName, done: say("Your review is recorded."), weighty: true},

	"PublishMission": {rpc: pb.LifecycleService_PublishMission_FullMethodName, done: say("The mission is published.")},
	"ClaimMission":   {rpc: pb.LifecycleService_ClaimMission_FullMethodName, done: say("The mission is yours for 24 hours."), then: keepClaim},
	"SubmitMission":  {rpc: pb.LifecycleService_SubmitMission_FullMethodName, done: say("Thank you. A reviewer looks at it next."), call: submitMission},
	"ReviewMission":  {rpc: pb.LifecycleService_ReviewMission_FullMethodName, done: say("Your review is recorded."), weighty: true},
}

// keepClaim keeps the token long enough for its holder to follow the review.
func keepClaim(v *visit, reply proto.Message) string {
	claim := reply.(*pb.ClaimMissionResponse)
	path := missionPath(claim.GetMission())
	v.setCookie(claimCookie, claim.GetClaimToken(), path, time.Now().AddDate(0, 0, 30))
	return path
}

func missionPath(m *pb.Mission) string { return "/workspace/meatsuit/" + m.GetSlug() }

func (v *visit) asClaimant() context.Context { return caller.WithBearer(v.ctx, v.cookie(claimCookie)) }

func submitMission(v *visit, req, reply proto.Message) error {
	return v.services.Invoke(v.asClaimant(), pb.LifecycleService_SubmitMission_FullMethodName, req, reply)
}
