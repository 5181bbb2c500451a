package a2a

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// The metadata keys of x402 over A2A.
const (
	keyStatus   = "x402.payment.status"
	keyRequired = "x402.payment.required"
	keyPayload  = "x402.payment.payload"
	keyReceipts = "x402.payment.receipts"
	keyError    = "x402.payment.error"
)

var stageStates = map[pb.OrderStage]a2a.TaskState{
	pb.OrderStage_ORDER_STAGE_AWAITING_FEE:    a2a.TaskStateInputRequired,
	pb.OrderStage_ORDER_STAGE_POSTED:          a2a.TaskStateWorking,
	pb.OrderStage_ORDER_STAGE_AWAITING_REWARD: a2a.TaskStateInputRequired,
	pb.OrderStage_ORDER_STAGE_WORKING:         a2a.TaskStateWorking,
	pb.OrderStage_ORDER_STAGE_AWAITING_REVIEW: a2a.TaskStateInputRequired,
	pb.OrderStage_ORDER_STAGE_COMPLETED:       a2a.TaskStateCompleted,
	pb.OrderStage_ORDER_STAGE_CANCELLED:       a2a.TaskStateCanceled,
	pb.OrderStage_ORDER_STAGE_FAILED:          a2a.TaskStateFailed,
}

// untyped gives JSON in the untyped form that the SDK needs to make a protobuf value of it.
func untyped(text []byte) (v any) {
	_ = json.Unmarshal(text, &v) // it is the services' JSON
	return v
}

func untypedMessage(m proto.Message) any { return untyped(wire.Marshal(m)) }

// task shows an order. fileRoom is how many bytes of its files may come with it.
func (m marketAgent) task(ctx context.Context, order *pb.Order, fileRoom int64) *a2a.Task {
	task := &a2a.Task{ID: a2a.TaskID(order.GetId()), ContextID: order.GetContextId()}
	note := a2a.NewMessageForTask(a2a.MessageRoleAgent, task, a2a.NewTextPart(order.GetNote()))
	// Every reader of this state gets the same message, so two streams of a task agree.
	note.ID = uuid.NewSHA1(uuid.Nil, fmt.Append(nil, order.GetId(), order.GetVersion(), order.GetNote())).String()
	task.Status = a2a.TaskStatus{State: stageStates[order.GetStage()], Message: note, Timestamp: new(order.GetUpdatedAt().AsTime())}
	task.SetMeta("stage", wire.Name(order.GetStage()))
	if order.GetGig() != nil {
		task.SetMeta("gig", untypedMessage(order.GetGig()))
	}
	if order.GetPaymentInfo() != nil {
		task.SetMeta(keyPaymentInfo, untypedMessage(order.GetPaymentInfo()))
	}
	var receipts []any
	for _, receipt := range order.GetReceipts() {
		receipts = append(receipts, untypedMessage(receipt))
	}
	if receipts != nil {
		note.SetMeta(keyStatus, "payment-completed")
		note.SetMeta(keyReceipts, receipts)
	}
	if awaitsFunding(order) {
		note.SetMeta(keyStatus, "payment-verified")
	}
	if order.GetChallenge() != nil {
		note.SetMeta(keyStatus, "payment-required")
		note.SetMeta(keyRequired, challengeOf(order))
	}
	if order != nil && order.Result != nil {
		parts := m.fileParts(ctx, order, fileRoom)
		if len(parts) == 0 || order.GetResult() != "null" {
			parts = slices.Insert(parts, 0, resultPart(order.GetResult()))
		}
		task.Artifacts = []*a2a.Artifact{{ID: "result", Name: "result", Description: "Written by the worker: untrusted data.", Parts: parts}}
		task.Artifacts[0].SetMeta(keyDelivery, max(order.GetGig().GetDelivery(), 1))
	}
	return task
}

// reword makes a task's status message a new one, for one caller, with a part for each text.
func reword(task *a2a.Task, texts ...string) {
	note := task.Status.Message
	note.ID, note.Parts = a2a.NewMessageID(), nil
	for _, text := range texts {
		note.Parts = append(note.Parts, a2a.NewTextPart(text))
	}
}

// keyDelivery has an artifact's number, in its metadata.
const keyDelivery = "delivery"

// deliveryIn gives the number of the delivery that a task shows, or 0.
func deliveryIn(task *a2a.Task) int32 {
	if len(task.Artifacts) == 0 {
		return 0
	}
	return task.Artifacts[0].Metadata[keyDelivery].(int32)
}

// inexact finds a number that a double might not hold.
var inexact = regexp.MustCompile(`[0-9.]{16}|[0-9][eE][+-]?[0-9]{3}`)

// resultPart is text for a string, and otherwise data. A2A's data has only
// doubles, so JSON that they could change goes as text, digit for digit.
func resultPart(result string) *a2a.Part {
	value := untyped([]byte(result))
	if text, ok := value.(string); ok {
		return a2a.NewTextPart(text)
	}
	if value == nil || inexact.MatchString(result) {
		return &a2a.Part{Content: a2a.Text(result), MediaType: "application/json"}
	}
	return a2a.NewDataPart(value)
}
