package a2a

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
)

// marketAgent implements a2asrv.RequestHandler. Its tasks are the lifecycle
// service's orders.
type marketAgent struct {
	orders    pb.LifecycleServiceClient
	files     pb.FileServiceClient
	publicURL string
	version   *version
	// sentData is the data part of the one 0.3 request that the agent serves, as it was sent.
	sentData string
	// sale is set where the agent is an offering's, and serves one request.
	sale *sale
}

// asA2A gives any error the form that the SDK's transports send.
func asA2A(err error) error {
	if e, ok := errors.AsType[*a2a.Error](err); ok {
		// The SDK writes to the error, and ours may be shared.
		return new(*e)
	} else if err != nil {
		return refusal(kindOf(fault.From(err)), err)
	}
	return nil
}

func (m marketAgent) checkVersion(ctx context.Context) error {
	call, _ := a2asrv.CallContextFrom(ctx)
	if asked, _ := call.ServiceParams().Get(versionKey); len(asked) > 0 {
		return m.version.serves(asked[0])
	}
	return nil
}

func (m marketAgent) order(ctx context.Context, req *pb.GetOrderRequest) (*a2a.Task, *pb.Order, error) {
	if err := m.checkVersion(ctx); err != nil {
		return nil, nil, err
	}
	reply, err := m.orders.GetOrder(ctx, req)
	if err != nil {
		return nil, nil, asA2A(err)
	}
	return m.task(ctx, reply.GetOrder(), maxInlineResult), reply.GetOrder(), nil
}

// atRest reports whether a task has ended or waits for its buyer.
func atRest(task *a2a.Task) bool {
	return task.Status.State.Terminal() || task.Status.State == a2a.TaskStateInputRequired
}

// follow gives a task, and then the task after each change, until it is at rest.
func (m marketAgent) follow(ctx context.Context, task *a2a.Task, order *pb.Order) iter.Seq2[*a2a.Task, error] {
	return func(yield func(*a2a.Task, error) bool) {
		for told := int32(-1); ; {
			if order.GetVersion() != told && !yield(task, nil) {
				return
			}
			if atRest(task) {
				return
			}
			told = order.GetVersion()
			var err error
			if task, order, err = m.order(ctx, &pb.GetOrderRequest{Id: order.GetId(), AfterVersion: told, WaitSeconds: 60}); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// stream gives the task first, and then its changes as events.
func (m marketAgent) stream(ctx context.Context, begin func() (*a2a.Task, *pb.Order, error)) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		first, order, err := begin()
		if err != nil {
			yield(nil, asA2A(err))
			return
		}
		if !yield(first, nil) {
			return
		}
		shown := deliveryIn(first)
		for task, err := range m.follow(ctx, first, order) {
			if err != nil {
				yield(nil, err)
				return
			}
			// In 0.3 a stream ends with a status that is marked final, even if nothing has changed.
			if task == first && (m.version.name != v03.name || !atRest(task)) {
				continue
			}
			if deliveryIn(task) > shown &&
				!yield(&a2a.TaskArtifactUpdateEvent{TaskID: task.ID, ContextID: task.ContextID, Artifact: task.Artifacts[0], LastChunk: true}, nil) {
				return
			}
			shown = max(shown, deliveryIn(task))
			if !yield(&a2a.TaskStatusUpdateEvent{TaskID: task.ID, ContextID: task.ContextID, Status: task.Status, Metadata: task.Metadata}, nil) {
				return
			}
		}
	}
}

func (m marketAgent) SendMessage(ctx context.Context, req *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	task, order, err := m.receive(ctx, req)
	if err == nil && (req.Config == nil || !req.Config.ReturnImmediately) {
		for next, failed := range m.follow(ctx, task, order) {
			task, err = next, failed
		}
	}
	if err != nil {
		return nil, asA2A(err)
	}
	return task, nil
}

func (m marketAgent) SendStreamingMessage(ctx context.Context, req *a2a.SendMessageRequest) iter.Seq2[a2a.Event, error] {
	return m.stream(ctx, func() (*a2a.Task, *pb.Order, error) { return m.receive(ctx, req) })
}

func (m marketAgent) SubscribeToTask(ctx context.Context, req *a2a.SubscribeToTaskRequest) iter.Seq2[a2a.Event, error] {
	return m.stream(ctx, func() (*a2a.Task, *pb.Order, error) {
		task, order, err := m.order(ctx, &pb.GetOrderRequest{Id: string(req.ID)})
		if err == nil && task.Status.State.Terminal() {
			err = refuse(a2a.ErrUnsupportedOperation, "the task has ended; read it with GetTask")
		}
		return task, order, err
	})
}

func (m marketAgent) GetTask(ctx context.Context, req *a2a.GetTaskRequest) (*a2a.Task, error) {
	task, _, err := m.order(ctx, &pb.GetOrderRequest{Id: string(req.ID)})
	return task, err
}

func (m marketAgent) CancelTask(ctx context.Context, req *a2a.CancelTaskRequest) (*a2a.Task, error) {
	if err := m.checkVersion(ctx); err != nil {
		return nil, err
	}
	reply, err := m.orders.AnswerOrder(ctx, &pb.AnswerOrderRequest{Id: string(req.ID), Action: pb.OrderAction_ORDER_ACTION_CANCEL})
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_WRONG_STATE) {
		return nil, refusal(a2a.ErrTaskNotCancelable, err)
	} else if err != nil {
		return nil, asA2A(err)
	}
	return m.task(ctx, reply.GetOrder(), maxInlineResult), nil
}

func (m marketAgent) ListTasks(ctx context.Context, req *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	if err := m.checkVersion(ctx); err != nil {
		return nil, err
	}
	out := &a2a.ListTasksResponse{Tasks: []*a2a.Task{}, PageSize: cmp.Or(req.PageSize, 50)}
	if out.PageSize < 1 || out.PageSize > 100 {
		return nil, refuse(a2a.ErrInvalidParams, "pageSize must be from 1 to 100")
	}
	if caller.From(ctx).Bearer == "" {
		// A task that was sent with no token is in nobody's list.
		return out, nil
	}
	query := &pb.ListOrdersRequest{
		ContextId: req.ContextID, IncludeResults: req.IncludeArtifacts, Limit: new(int32(out.PageSize)), PageToken: req.PageToken,
	}
	if req.StatusTimestampAfter != nil {
		query.UpdatedSince = timestamppb.New(*req.StatusTimestampAfter)
	}
	if req.Status != a2a.TaskStateUnspecified {
		// No order is at the unspecified stage, so a state that none can have finds none.
		query.Stages = []pb.OrderStage{pb.OrderStage_ORDER_STAGE_UNSPECIFIED}
		for stage, state := range stageStates {
			if state == req.Status {
				query.Stages = append(query.Stages, stage)
			}
		}
	}
	page, err := m.orders.ListOrders(ctx, query)
	for _, order := range page.GetOrders() {
		out.Tasks = append(out.Tasks, m.task(ctx, order, 0))
	}
	out.TotalSize, out.NextPageToken = int(page.GetTotalSize()), page.GetNextPageToken()
	return out, asA2A(err)
}

func (marketAgent) GetTaskPushConfig(context.Context, *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return nil, asA2A(errNoPush)
}

func (marketAgent) ListTaskPushConfigs(context.Context, *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	return nil, asA2A(errNoPush)
}

func (marketAgent) CreateTaskPushConfig(context.Context, *a2a.PushConfig) (*a2a.PushConfig, error) {
	return nil, asA2A(errNoPush)
}

func (marketAgent) DeleteTaskPushConfig(context.Context, *a2a.DeleteTaskPushConfigRequest) error {
	return asA2A(errNoPush)
}

func (marketAgent) GetExtendedAgentCard(context.Context, *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return nil, asA2A(errNoCard)
}
