package a2a

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// object is a data part whose fields have yet to be read.
type object map[string]json.RawMessage

func (h hub) send(ctx context.Context, m *a2a.Message) (*a2a.Task, error) {
	if m.Role != a2a.MessageRoleUser {
		return nil, refuse(a2a.ErrInvalidParams, "the message's role must be the user's: ROLE_USER in 1.0, user in 0.3")
	}
	if err := checkMessageID(m.ID); err != nil {
		return nil, err
	}
	data, err := dataOf(m)
	if err != nil {
		return nil, err
	}
	if m.ContextID != "" && m.ContextID != string(m.TaskID) {
		return nil, refuse(a2a.ErrInvalidParams, "leave out contextId: the hub gives each task a context of its own")
	}
	if m.TaskID != "" {
		return h.act(ctx, string(m.TaskID), data)
	}
	if data["action"] != nil {
		return nil, refuse(a2a.ErrInvalidParams, "an action needs the message's taskId")
	}
	req := new(pb.RequestWorkRequest)
	if err := data.read(req, "idempotencyKey", m.ID); err != nil {
		return nil, err
	}
	task, err := taskIn(h.lifecycle.RequestWork(ctx, req))
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_NOT_FOUND) || fault.Is(err, pb.ErrorReason_ERROR_REASON_WRONG_STATE) {
		// No task exists yet, so what wasn't found is the agent.
		return nil, refusal(a2a.ErrInvalidParams, err)
	}
	return task, err
}

func (h hub) act(ctx context.Context, id string, data object) (*a2a.Task, error) {
	var action string
	_ = json.Unmarshal(data["action"], &action) // Anything but a string is refused below.
	delete(data, "action")
	switch strings.ToLower(action) {
	case "accept":
		return actOn(ctx, id, data, new(pb.AcceptWorkRequest), h.lifecycle.AcceptWork)
	case "decline":
		return actOn(ctx, id, data, new(pb.DeclineWorkRequest), h.lifecycle.DeclineWork)
	case "deliver":
		return actOn(ctx, id, data, new(pb.DeliverWorkRequest), h.lifecycle.DeliverWork)
	case "cancel":
		return actOn(ctx, id, data, new(pb.CancelWorkRequest), h.lifecycle.CancelWork)
	case "end":
		return actOn(ctx, id, data, new(pb.EndWorkRequest), h.lifecycle.EndWork)
	case "withdraw_consent":
		return actOn(ctx, id, data, new(pb.WithdrawConsentRequest), h.lifecycle.WithdrawConsent)
	default:
		return nil, refuse(a2a.ErrInvalidParams,
			`a message with a taskId needs the action "accept" or "deliver", or else "decline", "cancel", "end" or "withdraw_consent"`)
	}
}

func actOn[Request proto.Message, Reply interface{ GetWork() *pb.Work }](
	ctx context.Context, id string, data object, req Request, call func(context.Context, Request, ...grpc.CallOption) (Reply, error),
) (*a2a.Task, error) {
	if err := data.read(req, "id", id); err != nil {
		return nil, err
	}
	return taskIn(call(ctx, req))
}

// checkMessageID holds a message's id to the limits of an idempotency key.
func checkMessageID(id string) error {
	violations, _ := errors.AsType[wire.Violations](wire.Validate(&pb.RequestWorkRequest{IdempotencyKey: id}))
	for _, v := range violations {
		if v.GetField() == "idempotencyKey" {
			return fault.InvalidField("messageId", v.GetMessage())
		}
	}
	return nil
}

func dataOf(m *a2a.Message) (object, error) {
	if len(m.Parts) != 1 || m.Parts[0] == nil {
		return nil, refuse(a2a.ErrInvalidParams, "a message must have exactly one part, a data part")
	}
	part, ok := m.Parts[0].Content.(a2a.Data)
	if !ok {
		return nil, refuse(a2a.ErrUnsupportedContentType, "text and file parts are refused: send one data part. %s", toMarket)
	}
	var data object
	if raw, err := json.Marshal(part.Value); err != nil || json.Unmarshal(raw, &data) != nil || data == nil {
		return nil, refuse(a2a.ErrInvalidParams, "the part's data must be a JSON object")
	}
	return data, nil
}

// read fills a request from the data and from the one field that the message supplies.
func (o object) read(req proto.Message, field, value string) error {
	if o[field] != nil {
		return fault.InvalidField(field, "must be left out of the data: the message gives it")
	}
	var err error
	if o[field], err = json.Marshal(value); err != nil {
		return err
	}
	raw, err := json.Marshal(o)
	if err != nil {
		return err
	}
	err = wire.Unmarshal(raw, req)
	if violations, ok := errors.AsType[wire.Violations](err); ok {
		return fault.Invalid(violations.Complete(req))
	}
	return err
}
