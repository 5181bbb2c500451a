package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	legacy "github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
)

// version is one dialect of the protocol.
type version struct {
	name    a2a.ProtocolVersion
	methods map[string]method
}

type method func(ctx context.Context, h hub, params json.RawMessage) (any, error)

var (
	errNoStreaming = refuse(a2a.ErrUnsupportedOperation, "this agent doesn't stream: send a message, then poll its task")
	errNoPush      = refuse(a2a.ErrPushNotificationNotSupported, "this agent sends no push notifications: poll the task")
	errNoCard      = refuse(a2a.ErrUnsupportedOperation, "this agent has no extended card")
)

var v1 = version{name: a2a.Version, methods: map[string]method{
	"SendMessage": takes(sendV1),
	"GetTask":     takes(func(ctx context.Context, h hub, p *a2a.GetTaskRequest) (any, error) { return h.get(ctx, p) }),
	"ListTasks":   takes(listV1),
	"CancelTask":  takes(func(ctx context.Context, h hub, p *a2a.CancelTaskRequest) (any, error) { return h.cancel(ctx, p) }),

	"SendStreamingMessage":             lacks(errNoStreaming),
	"SubscribeToTask":                  lacks(errNoStreaming),
	"CreateTaskPushNotificationConfig": lacks(errNoPush),
	"GetTaskPushNotificationConfig":    lacks(errNoPush),
	"ListTaskPushNotificationConfigs":  lacks(errNoPush),
	"DeleteTaskPushNotificationConfig": lacks(errNoPush),
	"GetExtendedAgentCard":             lacks(errNoCard),
}}

var v03 = version{name: a2av0.Version, methods: map[string]method{
	"message/send": takes(sendV03),
	"tasks/get": takes(func(ctx context.Context, h hub, p *legacy.TaskQueryParams) (any, error) {
		return asV03(h.get(ctx, a2av0.ToV1GetTaskRequest(p)))
	}),
	"tasks/cancel": takes(func(ctx context.Context, h hub, p *legacy.TaskIDParams) (any, error) {
		return asV03(h.cancel(ctx, a2av0.ToV1CancelTaskRequest(p)))
	}),

	"message/stream":                      lacks(errNoStreaming),
	"tasks/resubscribe":                   lacks(errNoStreaming),
	"tasks/pushNotificationConfig/set":    lacks(errNoPush),
	"tasks/pushNotificationConfig/get":    lacks(errNoPush),
	"tasks/pushNotificationConfig/list":   lacks(errNoPush),
	"tasks/pushNotificationConfig/delete": lacks(errNoPush),
	"agent/getAuthenticatedExtendedCard":  lacks(errNoCard),
}}

// check refuses a request that asks for another version. One that names none gets
// the version of its URL: the specification would have 0.3, but hub clients speak
// 1.0 without the header.
func (v version) check(r *http.Request) error {
	return v.serves(cmp.Or(r.Header.Get(versionKey), r.URL.Query().Get(versionKey)))
}

const versionKey = "A2A-Version"

func (v version) serves(asked string) error {
	if asked != "" && !strings.HasPrefix(asked+".", string(v.name)+".") {
		return refuse(a2a.ErrVersionNotSupported, "this URL and method take A2A %s, not %.20q; the agent card gives each version's URL", v.name, asked)
	}
	return nil
}

func takes[P any](serve func(context.Context, hub, *P) (any, error)) method {
	return func(ctx context.Context, h hub, raw json.RawMessage) (any, error) {
		var params P
		if len(raw) > 0 {
			err := json.Unmarshal(raw, &params)
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return nil, refuse(a2a.ErrInvalidParams, "%s can't be this %.40s", strings.TrimSuffix("params."+wrong.Field, "."), wrong.Value)
			} else if err != nil {
				return nil, refuse(a2a.ErrInvalidParams, "the params can't be read: %.200s", err)
			}
		}
		return serve(ctx, h, &params)
	}
}

func lacks(err error) method {
	return func(context.Context, hub, json.RawMessage) (any, error) { return nil, err }
}

// listParams keeps the status as it was sent. The official type reads a name that
// it doesn't know as no filter at all.
type listParams struct {
	a2a.ListTasksRequest
	Status string `json:"status"`
}

func listV1(ctx context.Context, h hub, p *listParams) (any, error) {
	if !strings.EqualFold(p.Status, "TASK_STATE_UNSPECIFIED") {
		p.ListTasksRequest.Status = a2a.TaskState(strings.ToUpper(p.Status))
	}
	return h.list(ctx, &p.ListTasksRequest)
}

func sendV1(ctx context.Context, h hub, p *a2a.SendMessageRequest) (any, error) {
	switch {
	case p.Message == nil:
		return nil, refuse(a2a.ErrInvalidParams, "message is required")
	case p.Config == nil || !p.Config.ReturnImmediately:
		return nil, refuse(a2a.ErrInvalidParams, "configuration.returnImmediately must be true: a task takes too long to wait for, so poll GetTask")
	case p.Config.PushConfig != nil:
		return nil, errNoPush
	}
	task, err := h.send(ctx, p.Message)
	return a2a.StreamResponse{Event: task}, err
}

func sendV03(ctx context.Context, h hub, p *legacy.MessageSendParams) (any, error) {
	config := cmp.Or(p.Config, new(legacy.MessageSendConfig))
	switch {
	case p.Message == nil:
		return nil, refuse(a2a.ErrInvalidParams, "message is required")
	case config.Blocking != nil && *config.Blocking:
		return nil, refuse(a2a.ErrInvalidParams, "configuration.blocking must be absent or false: a task takes too long to wait for, so poll tasks/get")
	case config.PushConfig != nil:
		return nil, errNoPush
	}
	message, err := a2av0.ToV1Message(p.Message)
	if err != nil {
		return nil, refuse(a2a.ErrInvalidParams, "the message can't be read: %.200s", err)
	}
	return asV03(h.send(ctx, message))
}

func asV03(task *a2a.Task, err error) (any, error) { return a2av0.FromV1Task(task), err }
