package console

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

var hubActions = map[string]action{
	"DeclareAgent":             {rpc: pb.RegistryService_DeclareAgent_FullMethodName, done: say("The agent is declared. A reviewer looks at it next.")},
	"UpdateAgent":              {rpc: pb.RegistryService_UpdateAgent_FullMethodName, done: agentUpdated},
	"CreateOwnershipChallenge": {rpc: pb.RegistryService_CreateOwnershipChallenge_FullMethodName},
	"ProveOwnership":           {rpc: pb.RegistryService_ProveOwnership_FullMethodName, done: say("Ownership is proven."), signs: true},
	"ActivateAgent":            {rpc: pb.RegistryService_ActivateAgent_FullMethodName, done: say("The agent is active, and in the directory.")},
	"PutAgentEndpoint":         {rpc: pb.RegistryService_PutAgentEndpoint_FullMethodName, done: say("The endpoint is declared.")},
	"RemoveAgentEndpoint":      {rpc: pb.RegistryService_RemoveAgentEndpoint_FullMethodName, done: say("The endpoint is removed.")},
	"ReviewAgent":              {rpc: pb.RegistryService_ReviewAgent_FullMethodName, done: agentReviewed, weighty: true},
	"SuspendAgent":             {rpc: pb.RegistryService_SuspendAgent_FullMethodName, done: say("The agent is suspended."), weighty: true},
	"ReinstateAgent":           {rpc: pb.RegistryService_ReinstateAgent_FullMethodName, done: say("The suspension has ended. The agent is public only once its owner has activated it.")},

	"RequestWork":     {rpc: pb.LifecycleService_RequestWork_FullMethodName, done: workRequested, call: requestWork, then: showWork},
	"CancelWork":      {rpc: pb.LifecycleService_CancelWork_FullMethodName, done: workChanged, call: cancelWork},
	"AcceptWork":      {rpc: pb.LifecycleService_AcceptWork_FullMethodName, done: workChanged},
	"DeclineWork":     {rpc: pb.LifecycleService_DeclineWork_FullMethodName, done: say("You have declined the work."), weighty: true},
	"DeliverWork":     {rpc: pb.LifecycleService_DeliverWork_FullMethodName, done: workChanged},
	"AcceptHubWork":   {rpc: pb.LifecycleService_AcceptHubWork_FullMethodName, done: workChanged},
	"DeliverHubWork":  {rpc: pb.LifecycleService_DeliverHubWork_FullMethodName, done: workChanged},
	"EndWork":         {rpc: pb.LifecycleService_EndWork_FullMethodName, done: workChanged, weighty: true},
	"StopWork":        {rpc: pb.LifecycleService_StopWork_FullMethodName, done: workChanged, weighty: true},
	"WithdrawConsent": {rpc: pb.LifecycleService_WithdrawConsent_FullMethodName, done: say("Your consent is withdrawn. The outcome is private.")},
	"ScopeWork":       {rpc: pb.LifecycleService_ScopeWork_FullMethodName, done: workChanged, weighty: true},
	"ReviewWork":      {rpc: pb.LifecycleService_ReviewWork_FullMethodName, done: workChanged, call: reviewWork, weighty: true},

	"PublishMission":  {rpc: pb.LifecycleService_PublishMission_FullMethodName, done: say("The mission is published.")},
	"UpdateMission":   {rpc: pb.LifecycleService_UpdateMission_FullMethodName, done: say("The mission is saved.")},
	"WithdrawMission": {rpc: pb.LifecycleService_WithdrawMission_FullMethodName, done: say("The mission is withdrawn."), then: leaveMission, weighty: true},
	"ClaimMission":    {rpc: pb.LifecycleService_ClaimMission_FullMethodName, done: say("The mission is yours for 24 hours."), then: keepClaim},
	"SubmitMission":   claimantAction(pb.LifecycleService_SubmitMission_FullMethodName, "Thank you. A reviewer looks at it next."),
	"ReleaseMission":  claimantAction(pb.LifecycleService_ReleaseMission_FullMethodName, "The mission is no longer yours."),
	"ReviewMission":   {rpc: pb.LifecycleService_ReviewMission_FullMethodName, done: missionReviewed, call: reviewMission, weighty: true},
}

func agentUpdated(reply proto.Message) string {
	if reply.(*pb.UpdateAgentResponse).GetAgent().GetStatus() == pb.AgentStatus_AGENT_STATUS_DECLARED {
		return "The declarations are saved, and wait for a reviewer. The agent is not in the directory."
	}
	return "The declarations are the same as before, so nothing has changed."
}

func agentReviewed(reply proto.Message) string {
	agent := reply.(*pb.ReviewAgentResponse).GetAgent()
	return fmt.Sprintf("The agent %s is %s.", agent.GetAgentId(), strings.ToLower(wire.Name(agent.GetStatus())))
}
