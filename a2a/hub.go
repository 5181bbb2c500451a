package a2a

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
)

// NewHub returns the hub's endpoints for A2A 1.0 and 0.3. Both need a token.
func NewHub(services grpc.ClientConnInterface) (current, compat http.Handler) {
	services = edge.Conn(services, caller.A2A)
	h := hub{
		registry:  pb.NewRegistryServiceClient(services),
		lifecycle: pb.NewLifecycleServiceClient(services),
	}
	identity := hubIdentity{pb.NewIdentityServiceClient(services)}
	return postOnly(edge.SignedIn(identity, endpoint{h, v1})), postOnly(edge.SignedIn(identity, endpoint{h, v03}))
}

// toMarket is for a client that wanted the market, and loaded the card at the root, which is the hub's.
const toMarket = "This is the hub; to hire an agent with plain text and no token, use the card at " + marketPath + cardPath

// hubIdentity adds toMarket to the refusal of a caller with no token.
type hubIdentity struct{ pb.IdentityServiceClient }

func (i hubIdentity) GetSession(ctx context.Context, req *pb.GetSessionRequest, opts ...grpc.CallOption) (*pb.GetSessionResponse, error) {
	session, err := i.IdentityServiceClient.GetSession(ctx, req, opts...)
	if caller.From(ctx).Bearer == "" && fault.Is(err, pb.ErrorReason_ERROR_REASON_TOKEN_INVALID) {
		err = fault.New(pb.ErrorReason_ERROR_REASON_TOKEN_INVALID, "%s. %s", fault.From(err).Message, toMarket)
	}
	return session, err
}

// hub is the agent whose tasks are work requests. It uses the types of 1.0, whatever the caller speaks.
type hub struct {
	registry  pb.RegistryServiceClient
	lifecycle pb.LifecycleServiceClient
}

func (h hub) get(ctx context.Context, req *a2a.GetTaskRequest) (*a2a.Task, error) {
	return taskIn(h.registry.GetWork(ctx, &pb.GetWorkRequest{Id: string(req.ID)}))
}

// cancel needs the work's revision, which CancelTask doesn't carry. It takes it from the
// refusal of a stale one, since reading the work would need work:read as well as work:cancel.
func (h hub) cancel(ctx context.Context, req *a2a.CancelTaskRequest) (*a2a.Task, error) {
	for revision := int32(1); ; {
		task, err := taskIn(h.lifecycle.CancelWork(ctx, &pb.CancelWorkRequest{Id: string(req.ID), Revision: revision}))
		switch {
		case fault.Is(err, pb.ErrorReason_ERROR_REASON_STALE_REVISION) && fault.From(err).CurrentRevision > revision:
			revision = fault.From(err).CurrentRevision
		case fault.Is(err, pb.ErrorReason_ERROR_REASON_WRONG_STATE):
			return nil, refusal(a2a.ErrTaskNotCancelable, err)
		default:
			return task, err
		}
	}
}

func (h hub) list(ctx context.Context, req *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	size := cmp.Or(req.PageSize, 50)
	if size < 1 || size > 100 {
		return nil, refuse(a2a.ErrInvalidParams, "pageSize must be from 1 to 100")
	}
	query := &pb.ListWorkRequest{Limit: new(int32(size)), PageToken: req.PageToken}
	if req.StatusTimestampAfter != nil {
		query.UpdatedSince = timestamppb.New(*req.StatusTimestampAfter)
	}
	if req.Status != a2a.TaskStateUnspecified {
		var known bool
		if query.Statuses, known = statusesOf(req.Status); !known {
			return nil, refuse(a2a.ErrInvalidParams, "status %.40q is not a task state", req.Status)
		}
	}
	page, err := h.find(ctx, req.ContextID, query)
	if err != nil {
		return nil, err
	}
	out := &a2a.ListTasksResponse{Tasks: []*a2a.Task{}, TotalSize: int(page.GetTotalSize()), PageSize: size, NextPageToken: page.GetNextPageToken()}
	for _, work := range page.GetWorkRequests() {
		task := taskOf(work)
		if !req.IncludeArtifacts {
			task.Artifacts = nil
		}
		out.Tasks = append(out.Tasks, task)
	}
	return out, nil
}

// find runs a query, within one context if one is named. A context holds only the
// task whose id it has.
func (h hub) find(ctx context.Context, contextID string, query *pb.ListWorkRequest) (*pb.ListWorkResponse, error) {
	none := new(pb.ListWorkResponse)
	if slices.Contains(query.GetStatuses(), noStatus) {
		return none, nil
	}
	if contextID == "" {
		return h.registry.ListWork(ctx, query)
	}
	reply, err := h.registry.GetWork(ctx, &pb.GetWorkRequest{Id: contextID})
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_NOT_FOUND) {
		return none, nil
	} else if err != nil {
		return nil, err
	}
	work := reply.GetWork()
	if len(query.GetStatuses()) > 0 && !slices.Contains(query.GetStatuses(), work.GetStatus()) ||
		work.GetUpdatedAt().AsTime().Before(query.GetUpdatedSince().AsTime()) {
		return none, nil
	}
	return &pb.ListWorkResponse{WorkRequests: []*pb.Work{work}, TotalSize: 1}, nil
}
