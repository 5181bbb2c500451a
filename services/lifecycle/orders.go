package lifecycle

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/order"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

func (s *service) CreateOrder(ctx context.Context, req *pb.CreateOrderRequest) (*pb.CreateOrderResponse, error) {
	var wanted proto.Message = req.GetTask()
	if req.GetPurchase() != nil {
		wanted = req.GetPurchase()
	}
	_, err := fault.Warnings(req.GetTask().GetStrict() || req.GetPurchase().GetStrict(), wanted)
	if err := cmp.Or(err, s.checkTask("", req.GetTask())); err != nil {
		return nil, err
	}
	who := caller.From(ctx)
	parts := []string{cmp.Or(who.Wallet, who.Address), req.GetMessageId(), req.GetContextId(), string(wire.Marshal(wanted))}
	for _, f := range req.GetInlineFiles() {
		parts = append(parts, f.GetName(), f.GetMediaType(), string(secret.Sum(string(f.GetData()))))
	}
	request := secret.Sum(parts...)
	task, err := s.orderTask(ctx, req, request)
	if err != nil {
		return nil, err
	}
	var o *order.Order
	err = s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		if o, err = tx.OrderByRequest(request); err != nil {
			return err
		} else if o != nil {
			if same, err := o.Repeat(req.GetMessageId()); same || err != nil {
				return err
			}
			if err := tx.DropOrder(o); err != nil {
				return err
			}
		}
		key, err := s.Keys.Current(tx.View)
		if err != nil {
			return err
		}
		id := secret.New(secret.OrderPrefix)
		o = &order.Order{
			ID: secret.Sum(id), Sealed: key.Seal(string(secret.Sum(id)), []byte(id)), KeyID: key.ID(), Request: request, Wallet: who.Wallet,
			ContextID: cmp.Or(req.GetContextId(), uuid.NewString()), Task: task, Purchase: req.GetPurchase() != nil, CreatedAt: tx.Now,
		}
		return tx.SaveOrder(o)
	})
	if err != nil {
		return nil, err
	}
	id, err := s.Keys.Open(string(o.ID), o.Sealed)
	if err == nil && (o.Purchase || s.Billing.Free()) && o.GigID == "" && !o.Cancelled {
		err = s.postOrder(ctx, string(id), o, nil)
	}
	if err != nil && !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED) {
		return nil, err
	}
	shown, err := s.readOrder(ctx, string(id), true)
	return &pb.CreateOrderResponse{Order: shown}, err
}

// orderTask gives what an order keeps of its request. A repeat is neither checked nor stored again.
func (s *service) orderTask(ctx context.Context, req *pb.CreateOrderRequest, request secret.Digest) (string, error) {
	if earlier, err := s.Store.View(ctx).OrderByRequest(request); err != nil {
		return "", err
	} else if earlier != nil {
		return earlier.Task, nil
	}
	if err := s.storeInline(ctx, req, orderOwner(request)); err != nil {
		return "", err
	}
	if req.GetPurchase() != nil {
		return s.quotePurchase(ctx, req.GetPurchase())
	}
	return string(wire.Marshal(req.GetTask())), nil
}

// orderGig gives the gig that an order has or is paying for, or nil.
func orderGig(v store.View, o *order.Order) (*gig.Gig, error) {
	if o.GigID == "" {
		return nil, nil
	}
	g, err := v.AnyGig(o.GigID)
	if g == nil || !g.Public && g.State.Final() {
		return nil, err
	}
	return g, nil
}

// postOrder uses the order's id as the message id, so a payment that is sent
// again is a retry like any other.
func (s *service) postOrder(ctx context.Context, id string, o *order.Order, payment *pb.PaymentPayload) error {
	if o.Purchase {
		return s.buyForOrder(ctx, id, o, payment)
	}
	task := new(pb.TaskDelegation)
	if err := wire.UnmarshalReply([]byte(o.Task), task); err != nil {
		return err
	}
	files, err := s.orderedFiles(ctx, o, task.GetFiles())
	if err != nil {
		return err
	}
	buyer := gig.Request{Sender: cmp.Or(o.Wallet, "a2a"), MessageID: id, Address: caller.From(ctx).Address, Grant: secret.Sum(order.Grant(id))}
	buyer.Proof.Wallet = auth.Manager(ctx)
	_, _, err = s.post(ctx, billing.Posting{Buyer: buyer, Body: o.Request, Draft: func(tx *store.Tx, payer string) (*gig.Gig, error) {
		buyer.Sender = cmp.Or(payer, buyer.Sender)
		g, err := s.draft(tx.View, task, files, buyer, payer)
		if err != nil {
			return nil, err
		}
		g.Terms.Unattended = true
		return g, attachGig(tx, o.ID, g)
	}}, payment)
	return err
}

// attachGig gives an order its one gig.
func attachGig(tx *store.Tx, id secret.Digest, g *gig.Gig) error {
	o, err := tx.Order(id)
	if err != nil {
		return err
	}
	if earlier, err := orderGig(tx.View, o); err != nil {
		return err
	} else if earlier != nil || o.Cancelled {
		return refusal.WrongState.Because("the task needs no fee any more, and nothing was charged")
	}
	return tx.SetOrderGig(o, g.ID)
}

var orderActions = map[pb.OrderAction]pb.MessageType{
	pb.OrderAction_ORDER_ACTION_ACCEPT:  pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE,
	pb.OrderAction_ORDER_ACTION_DISPUTE: pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE,
	pb.OrderAction_ORDER_ACTION_CANCEL:  pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION,
	pb.OrderAction_ORDER_ACTION_REVISE:  pb.MessageType_MESSAGE_TYPE_TASK_REVISION,
}

func (s *service) AnswerOrder(ctx context.Context, req *pb.AnswerOrderRequest) (*pb.AnswerOrderResponse, error) {
	if err := s.answer(ctx, req); err != nil {
		return nil, err
	}
	shown, err := s.readOrder(ctx, req.GetId(), true)
	return &pb.AnswerOrderResponse{Order: shown}, err
}

func (s *service) answer(ctx context.Context, req *pb.AnswerOrderRequest) error {
	id, view, paying := req.GetId(), s.Store.View(ctx), req.GetAction() == pb.OrderAction_ORDER_ACTION_PAY
	o, err := view.Order(secret.Sum(id))
	if err != nil {
		return err
	}
	g, err := orderGig(view, o)
	switch unposted := g == nil || !g.Public; {
	case err != nil:
		return err
	case o.Cancelled || !unposted && g.State.Final():
		return refusal.WrongState.Because("the task has ended")
	case paying && req.GetPayment() == nil:
		return fault.InvalidField("payment", "is needed")
	case paying && unposted:
		return s.postOrder(ctx, id, o, req.GetPayment())
	case paying && (g.Reward != reward.Offered || g.State == gig.Discoverable):
		// Nothing is due, so this is a payment sent again. It is left unused.
		return nil
	case paying:
		_, _, err = s.Billing.AuthorizeReward(ctx, g.ID, gig.Credential{Grant: secret.Sum(order.Grant(id))}, req.GetPayment())
		return err
	case unposted && req.GetAction() == pb.OrderAction_ORDER_ACTION_CANCEL:
		return s.Store.Update(ctx, func(tx *store.Tx) error { return cancelUnpaid(tx, o.ID) })
	case unposted:
		return refusal.WrongState.Because("the task waits for its first payment")
	}
	// Any other action happens once in an order's life.
	messageID := "order"
	if req.GetAction() == pb.OrderAction_ORDER_ACTION_REVISE {
		messageID = cmp.Or(req.GetMessageId(), fmt.Sprint("delivery ", cmp.Or(req.GetDelivery(), g.Deliveries)))
	}
	_, err = s.ActOnGig(caller.WithBearer(ctx, order.Grant(id)), &pb.ActOnGigRequest{
		Id: g.ID, MessageId: messageID, Sender: g.Buyer.Identity, Type: orderActions[req.GetAction()],
		Payload: &pb.TaskAction{GigId: g.ID, Reason: new(req.GetReason()), Delivery: req.Delivery},
	})
	return err
}

func cancelUnpaid(tx *store.Tx, id secret.Digest) error {
	o, err := tx.Order(id)
	if err != nil {
		return err
	}
	if g, err := orderGig(tx.View, o); err != nil {
		return err
	} else if err := o.Cancel(g); err != nil {
		return err
	}
	return tx.SaveOrder(o)
}
