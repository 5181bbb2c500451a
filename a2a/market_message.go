package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/transport/brief"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// receive carries out one message: a brief, or an answer to a task.
func (m marketAgent) receive(ctx context.Context, req *a2a.SendMessageRequest) (*a2a.Task, *pb.Order, error) {
	message := req.Message
	switch err := m.checkVersion(ctx); {
	case err != nil:
		return nil, nil, err
	case message == nil || message.ID == "":
		return nil, nil, refuse(a2a.ErrInvalidParams, "a message with a messageId is required")
	case req.Config != nil && req.Config.PushConfig != nil:
		return nil, nil, errNoPush
	}
	said, err := contentOf(message)
	if err != nil {
		return nil, nil, err
	}
	if said.data != nil && m.sentData != "" {
		said.data = []byte(m.sentData)
	}
	if message.TaskID != "" {
		return m.answer(ctx, message, said)
	}
	order := &pb.CreateOrderRequest{MessageId: message.ID, ContextId: message.ContextID, InlineFiles: said.files}
	if m.sale != nil {
		order.Purchase, err = m.sale.purchase(message, said)
	} else if order.Task, err = delegation(said); err == nil {
		err = readEscrow(message, order.GetTask())
	}
	if err != nil {
		return nil, nil, err
	}
	reply, err := m.orders.CreateOrder(ctx, order)
	task := m.task(ctx, reply.GetOrder(), maxInlineResult)
	if warnings, _ := fault.Warnings(false, order.GetTask()); warnings != nil { // it fails only when strict
		reword(task, reply.GetOrder().GetNote(), "Ignored: "+strings.Join(warnings, ". ")+".")
	}
	return task, reply.GetOrder(), err
}

// content is what a message's parts hold.
type content struct {
	// text joins the text parts, and data is the data part as JSON.
	text  string
	data  []byte
	files []*pb.InlineFile
}

func contentOf(message *a2a.Message) (said content, err error) {
	var texts []string
	for _, part := range message.Parts {
		if part == nil {
			continue
		}
		switch part.Content.(type) {
		case a2a.Text:
			texts = append(texts, part.Text())
		case a2a.Data:
			if said.data != nil {
				return said, refuse(a2a.ErrInvalidParams, "a message may have one data part")
			}
			if said.data, err = json.Marshal(part.Data()); err != nil {
				return said, refuse(a2a.ErrInvalidParams, "the data part is not JSON")
			}
		case a2a.Raw:
			said.files = append(said.files, inlineFile(part, len(said.files)+1))
		default:
			return said, refuse(a2a.ErrUnsupportedContentType, "a part with a URL is refused, since the board fetches none: send the file's bytes as raw, "+
				"or upload it to POST %s and give its id in files", edge.FilesPath)
		}
	}
	said.text = strings.Join(texts, "\n")
	return said, nil
}

// briefInFiles is the text of a gig whose buyer sent only files. Their names aren't public.
const briefInFiles = "The brief is in the attached files."

// delegation makes a gig of a message's brief, under the terms that its data gives.
func delegation(said content) (*pb.TaskDelegation, error) {
	text, terms := said.text, new(pb.TaskDelegation)
	if err := wire.Unmarshal(said.data, terms); err != nil {
		return nil, fault.Invalid(err)
	}
	if strings.TrimSpace(text) == "" && terms.GetTitle() == "" {
		if len(said.files)+len(terms.GetFiles()) == 0 {
			return nil, refuse(a2a.ErrInvalidParams, "send the brief as a text part")
		}
		text = briefInFiles
	}
	task := brief.Task(text)
	if more := strings.TrimPrefix(terms.GetTaskParams(), "{"); more == "}" {
		terms.TaskParams = ""
	} else if text != "" && more != "" {
		// The brief stays in the params, beside those that the data part gives.
		terms.TaskParams = strings.TrimSuffix(task.GetTaskParams(), "}") + "," + more
	}
	if terms.GetPrivate() {
		task.Title = brief.PrivateTitle
	}
	proto.Merge(task, terms)
	return task, nil
}

// verdict must match the whole text: an answer moves money, and "Accept? No." starts like one.
var verdict = regexp.MustCompile(`(?is)^(?:(accept|dispute|cancel)\.?|(dispute|revise):\s*(.*))$`)

const howToAnswer = "Nothing was decided. Answer with exactly `accept`, `revise: <reason>`, `dispute: <reason>` or `cancel`, or pay with " +
	keyPayload + " in the metadata"

// answerIn reads what a follow-up message asks for. The action is unset if it
// asks for nothing clearly.
func answerIn(message *a2a.Message, said content) (*pb.AnswerOrderRequest, error) {
	if len(said.files) > 0 {
		return nil, refuse(a2a.ErrInvalidParams, "nothing was decided: files go only with a task's first message")
	}
	req := new(pb.AnswerOrderRequest)
	if payload, paying := message.Metadata[keyPayload]; paying {
		req.Action, req.Payment = pb.OrderAction_ORDER_ACTION_PAY, new(pb.PaymentPayload)
		encoded, err := json.Marshal(payload)
		if err = cmp.Or(err, wire.Unmarshal(encoded, req.GetPayment())); err != nil {
			return nil, fault.New(pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED, "%s can't be read: %v", keyPayload, err)
		}
		return req, nil
	}
	if message.Metadata[keyStatus] == "payment-rejected" {
		req.Action = pb.OrderAction_ORDER_ACTION_CANCEL
		return req, nil
	}
	if err := wire.Unmarshal(said.data, req); err != nil {
		return nil, fault.Invalid(err)
	}
	if words := verdict.FindStringSubmatch(strings.TrimSpace(said.text)); req.GetAction() == 0 && words != nil {
		req.Action, req.Reason = wire.Known[pb.OrderAction](words[1]+words[2]), cmp.Or(words[3], req.GetReason())
	}
	// Some clients give every message the same id, so only one with the same content is a retry.
	req.MessageId = string(secret.Sum(message.ID, said.text, string(said.data)))
	return req, nil
}

func (m marketAgent) answer(ctx context.Context, message *a2a.Message, said content) (*a2a.Task, *pb.Order, error) {
	task, order, err := m.order(ctx, &pb.GetOrderRequest{Id: string(message.TaskID)})
	switch {
	case err != nil:
		return nil, nil, err
	case message.ContextID != "" && message.ContextID != task.ContextID:
		return nil, nil, refuse(a2a.ErrInvalidParams, "the contextId is not the task's")
	case task.Status.State.Terminal() && m.sale != nil && message.Metadata[keyPayload] != nil:
		// The reply to this payment was lost, or the terms changed before it came. It is left unused.
		return task, order, nil
	case task.Status.State.Terminal():
		return nil, nil, refuse(a2a.ErrUnsupportedOperation, "the task has ended; send a message without a taskId for a new one")
	}
	req, err := answerIn(message, said)
	switch {
	case err != nil:
		return nil, nil, err
	case req.GetAction() == 0 && task.Status.State == a2a.TaskStateInputRequired:
		reword(task, howToAnswer+". "+order.GetNote())
		return task, order, nil
	case req.GetAction() == 0:
		return nil, nil, refuse(a2a.ErrInvalidParams, howToAnswer)
	}
	req.Id = string(message.TaskID)
	return m.submit(ctx, req)
}

// submit gives an order its answer. A payment that leaves the task waiting is no error.
func (m marketAgent) submit(ctx context.Context, req *pb.AnswerOrderRequest) (*a2a.Task, *pb.Order, error) {
	current := &pb.GetOrderRequest{Id: req.GetId()}
	reply, err := m.orders.AnswerOrder(ctx, req)
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD) {
		// An escrow goes on by itself, so its buyer has only to wait. A held fee must be sent again.
		if task, order, failed := m.order(ctx, current); failed == nil && order.GetPaymentInfo() != nil {
			return task, order, nil
		}
	}
	refused := fault.From(err)
	if refused == nil || refused.Challenge == nil {
		return m.task(ctx, reply.GetOrder(), maxInlineResult), reply.GetOrder(), err
	}
	// Nothing was charged and the task can still be paid, so it goes on waiting.
	task, order, err := m.order(ctx, current)
	if err == nil && order.GetChallenge() != nil {
		reword(task, refused.Message+". "+order.GetNote())
		task.Status.Message.SetMeta(keyStatus, "payment-failed")
		task.Status.Message.SetMeta(keyError, paymentCode(refused))
	}
	return task, order, err
}
