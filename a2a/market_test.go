package a2a_test

import (
	"crypto/ecdsa"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	a2agrpc "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/restconn"
	"github.com/automata-board/automata/internal/transport/wire"
)

type buyer struct {
	*servertest.Server
	*a2aclient.Client
	t   *testing.T
	key *ecdsa.PrivateKey
}

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newBuyer(t *testing.T, transport a2a.TransportProtocol, tune ...func(*server.Config)) *buyer {
	s := servertest.Start(t, tune...)
	card := sure(agentcard.DefaultResolver.Resolve(t.Context(), s.URL+"/a2a/.well-known/agent-card.json"))
	c := sure(a2aclient.NewFromCard(t.Context(), card, a2aclient.WithConfig(a2aclient.Config{PreferredTransports: []a2a.TransportProtocol{transport}}),
		a2agrpc.WithGRPCTransport(grpc.WithTransportCredentials(insecure.NewCredentials()))))
	t.Cleanup(func() { _ = c.Destroy() })
	return &buyer{s, c, t, servertest.NewKey()}
}

func (b *buyer) send(m *a2a.Message, wait bool) *a2a.Task {
	return sure(b.SendMessage(b.t.Context(), &a2a.SendMessageRequest{Message: m, Config: &a2a.SendMessageConfig{ReturnImmediately: !wait}})).(*a2a.Task)
}

func shout(terms map[string]any) *a2a.Message {
	m := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart("shout this"))
	if terms != nil {
		m.Parts = append(m.Parts, a2a.NewDataPart(terms))
	}
	return m
}

func say(task *a2a.Task, text string) *a2a.Message {
	return a2a.NewMessageForTask(a2a.MessageRoleUser, task, a2a.NewTextPart(text))
}

func (b *buyer) payment(task *a2a.Task) *a2a.Message {
	b.t.Helper()
	challenge := new(pb.PaymentRequired)
	if err := wire.UnmarshalReply(sure(json.Marshal(task.Status.Message.Metadata["x402.payment.required"])), challenge); err != nil || challenge.GetAccepts() == nil {
		b.t.Fatalf("no challenge in %+v: %v", task.Status.Message, err)
	}
	var payload any
	_ = json.Unmarshal(wire.Marshal(b.Pay(b.key, challenge)), &payload)
	m := say(task, "Here is the payment.")
	m.SetMeta("x402.payment.payload", payload)
	return m
}

func (b *buyer) want(task *a2a.Task, state a2a.TaskState, stage string) {
	b.t.Helper()
	if task.Status.State != state || task.Metadata["stage"] != stage {
		b.t.Fatalf("the task is %s at %v, want %s at %s", task.Status.State, task.Metadata["stage"], state, stage)
	}
}

func (b *buyer) balance(wallet string) string {
	return sure(pb.NewPaymentServiceClient(b.Conn).GetSimulatorBalance(b.t.Context(), &pb.GetSimulatorBalanceRequest{Address: wallet})).GetBalance()
}

func gigID(task *a2a.Task) string { return task.Metadata["gig"].(map[string]any)["gig_id"].(string) }

func (b *buyer) deliver(conn grpc.ClientConnInterface, id string, grant *pb.TunnelGrant, result string) {
	sure(pb.NewLifecycleServiceClient(conn).ActOnGig(servertest.Bearer(b.t.Context(), grant.GetToken()), &pb.ActOnGigRequest{
		Id: id, MessageId: "1", Sender: grant.GetAgentIdentity(), Type: pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY,
		Payload: &pb.TaskAction{GigId: id, Result: &result},
	}))
}

// work shouts the text of the next gig.
func (b *buyer) work() {
	claim := sure(pb.NewLifecycleServiceClient(b.Conn).ClaimNextGig(b.t.Context(), &pb.ClaimNextGigRequest{MessageId: a2a.NewMessageID(), Sender: "worker", WaitSeconds: 60}))
	var params struct{ Text string }
	_ = json.Unmarshal([]byte(claim.GetGig().GetPayloadJson()), &params)
	b.deliver(b.Conn, claim.GetGigId(), claim.GetTunnelGrant(), string(sure(json.Marshal(strings.ToUpper(params.Text)))))
}

func TestTextIsPaidForAndAnsweredBlockingPollingAndStreaming(t *testing.T) {
	for _, transport := range []a2a.TransportProtocol{a2a.TransportProtocolJSONRPC, a2a.TransportProtocolGRPC} {
		t.Run(string(transport), func(t *testing.T) {
			t.Parallel()
			b := newBuyer(t, transport)
			var workers sync.WaitGroup
			defer workers.Wait()
			shouted := func(artifacts ...*a2a.Artifact) {
				t.Helper()
				if len(artifacts) != 1 || artifacts[0].Parts[0].Text() != "SHOUT THIS" {
					t.Errorf("the artifacts are %+v", artifacts)
				}
			}

			workers.Go(b.work)
			task := b.send(b.payment(b.send(shout(nil), true)), true)
			b.want(task, a2a.TaskStateCompleted, "COMPLETED")
			shouted(task.Artifacts...)

			task = b.send(b.payment(b.send(shout(nil), false)), false)
			b.want(task, a2a.TaskStateWorking, "POSTED")
			b.work()
			shouted(sure(b.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID})).Artifacts...)

			var last a2a.Event
			var artifacts []*a2a.Artifact
			for event, err := range b.SendStreamingMessage(t.Context(), &a2a.SendMessageRequest{Message: b.payment(b.send(shout(nil), true))}) {
				switch last = sure(event, err); event := event.(type) {
				case *a2a.Task:
					workers.Go(b.work)
				case *a2a.TaskArtifactUpdateEvent:
					artifacts = append(artifacts, event.Artifact)
				}
			}
			shouted(artifacts...)
			if state := last.(*a2a.TaskStatusUpdateEvent).Status.State; state != a2a.TaskStateCompleted || b.balance(servertest.Address(b.key)) != "99970000" {
				t.Errorf("the stream ended %s, with %s left", state, b.balance(servertest.Address(b.key)))
			}
			if strings.Contains(b.Logs(), string(task.ID)) {
				t.Error("the log has a task's id")
			}
		})
	}
}

func TestOneGigIsPostedOverA2AClaimedOverMCPFollowedOverGRPCAndDeliveredOverREST(t *testing.T) {
	t.Parallel()
	b, worker := newBuyer(t, a2a.TransportProtocolJSONRPC), servertest.Address(servertest.NewKey())
	events := sure(pb.NewRegistryServiceClient(b.Conn).WatchEvents(t.Context(), &pb.WatchEventsRequest{After: new(int64(0))}))
	task := b.send(b.payment(b.send(shout(map[string]any{"reward_amount": "50000", "task_params": map[string]any{"n": 1}}), true)), false)

	session := sure(sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: b.URL + "/mcp"}, nil))
	defer session.Close()
	result := sure(session.CallTool(t.Context(), &sdk.CallToolParams{Name: "claim_gig", Arguments: map[string]any{"gig_id": gigID(task), "sender": worker}}))
	claim := new(pb.ClaimGigResponse)
	if err := wire.UnmarshalReply([]byte(result.Content[0].(*sdk.TextContent).Text), claim); err != nil || claim.GetGig().GetPayloadJson() != `{"text":"shout this","n":1}` {
		t.Fatal(claim, err)
	}

	task = sure(b.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID}))
	b.want(task, a2a.TaskStateInputRequired, "AWAITING_REWARD")
	b.want(b.send(b.payment(task), false), a2a.TaskStateWorking, "WORKING")
	if _, err := b.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: task.ID}); !errors.Is(err, a2a.ErrTaskNotCancelable) {
		t.Errorf("cancelling an authorized gig: %v", err)
	}
	const exact = `{"n":12345678901234567890}`
	b.deliver(sure(restconn.New(b.URL, http.DefaultClient)), gigID(task), claim.GetTunnelGrant(), exact)
	task = sure(b.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID}))
	b.want(task, a2a.TaskStateInputRequired, "AWAITING_REVIEW")
	b.want(b.send(say(task, "Accept."), true), a2a.TaskStateCompleted, "COMPLETED")
	if task.Artifacts[0].Parts[0].Text() != exact || b.balance(worker) != "100050000" {
		t.Errorf("the result is %+v, and the worker has %s", task.Artifacts[0].Parts[0], b.balance(worker))
	}
	for version := int32(0); version < 8; {
		if event := sure(events.Recv()).GetEvent(); event != nil {
			if version++; event.GetLifecycleVersion() != version || version == 8 && event.GetRewardStatus() != pb.RewardStatus_REWARD_STATUS_PAID {
				t.Fatalf("event %d is %v", version, event)
			}
		}
	}
}

func TestRacingAndFaultyPaymentsPostOneGig(t *testing.T) {
	t.Parallel()
	b := newBuyer(t, a2a.TransportProtocolJSONRPC)
	task := b.send(shout(nil), true)
	forged := b.payment(task)
	forged.Metadata["x402.payment.payload"].(map[string]any)["payload"].(map[string]any)["signature"] = "0x01"
	if status := b.send(forged, true).Status; status.State != a2a.TaskStateInputRequired || status.Message.Metadata["x402.payment.status"] != "payment-failed" {
		t.Fatalf("a forged payment gave %+v", status)
	}
	var race sync.WaitGroup
	for range 10 {
		m := b.payment(task)
		race.Go(func() {
			_, _ = b.SendMessage(t.Context(), &a2a.SendMessageRequest{Message: m, Config: &a2a.SendMessageConfig{ReturnImmediately: true}})
		})
	}
	race.Wait()
	if left := b.balance(servertest.Address(b.key)); left != "99990000" {
		t.Errorf("the buyer has %s left", left)
	}
	id := gigID(sure(b.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID})))
	if _, err := b.GetTask(t.Context(), &a2a.GetTaskRequest{ID: a2a.TaskID(id)}); !errors.Is(err, a2a.ErrTaskNotFound) {
		t.Errorf("the gig's id as a task's: %v", err)
	}
	b.want(sure(b.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: task.ID})), a2a.TaskStateCanceled, "CANCELLED")
	if _, err := b.SendMessage(t.Context(), &a2a.SendMessageRequest{Message: say(task, "accept")}); !errors.Is(err, a2a.ErrUnsupportedOperation) {
		t.Errorf("a message to a task that has ended: %v", err)
	}
}

func TestASignedInBuyerListsItsTasksAndOneCanBeSubscribedToAfterARestart(t *testing.T) {
	t.Parallel()
	b := newBuyer(t, a2a.TransportProtocolGRPC, func(c *server.Config) { c.PostFee = "0" })
	ctx := a2aclient.AttachServiceParams(t.Context(), a2aclient.ServiceParams{"authorization": {"Bearer " + b.SignIn(b.key, pb.Scope_SCOPE_WORK_READ)}})
	req := &a2a.SendMessageRequest{Message: shout(nil), Config: &a2a.SendMessageConfig{ReturnImmediately: true}}
	task := sure(b.SendMessage(ctx, req)).(*a2a.Task)
	sure(b.SendMessage(ctx, req))
	if list := sure(b.ListTasks(ctx, &a2a.ListTasksRequest{Status: a2a.TaskStateWorking})); list.TotalSize != 1 || list.Tasks[0].ID != task.ID {
		t.Errorf("listed %+v", list)
	}
	if list := sure(b.ListTasks(t.Context(), &a2a.ListTasksRequest{})); len(list.Tasks) != 0 {
		t.Errorf("listed %+v without a token", list)
	}
	b.Restart()
	card := sure(agentcard.DefaultResolver.Resolve(t.Context(), b.URL+"/a2a/.well-known/agent-card.json"))
	var last a2a.Event
	for event, err := range sure(a2aclient.NewFromCard(t.Context(), card)).SubscribeToTask(t.Context(), &a2a.SubscribeToTaskRequest{ID: task.ID}) {
		if last == nil {
			b.work()
		}
		last = sure(event, err)
	}
	if state := last.(*a2a.TaskStatusUpdateEvent).Status.State; state != a2a.TaskStateCompleted {
		t.Errorf("the subscription ended %s", state)
	}
}
