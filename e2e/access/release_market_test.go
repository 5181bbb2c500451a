package access_test

import (
	"fmt"

	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/prototext"

	pb "github.com/automata-board/automata/gen/automata/v1"
	actor "github.com/automata-board/automata/internal/testing/party"
)

const (
	delivery   = pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY
	acceptance = pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE
)

// fillMarket leaves purchases, escrows and a revision with files, each at a point from which it can go on.
func (w *writer) fillMarket() {
	w.fillPurchases()
	w.fillRevision()
	for _, end := range []pb.MessageType{acceptance, pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT} {
		buyer := w.PostAs(actor.New(), func(task *pb.TaskDelegation) { task.RewardAmount, task.Escrow = new("40000"), new(true) })
		worker := w.ClaimAs(actor.New(), buyer.Gig)
		w.Authorize(buyer)
		w.read(buyer.Grant, "GetGigStatus", byID(buyer.Gig))
		if end != acceptance {
			w.later(worker.Grant, "ActOnGig", prototext.Format(worker.Action(end)), "REWARD_STATUS_VOID")
			continue
		}
		worker.Result = new("5")
		w.Act(worker, delivery)
		w.later(buyer.Grant, "ActOnGig", prototext.Format(buyer.Action(end)), "ESCROW_STATE_CAPTURED")
	}
}

func byID(id string) string { return fmt.Sprintf("id:%q", id) }

func (w *writer) fillPurchases() {
	seller := w.Sell(func(o *pb.PublishOfferingRequest) {
		o.Name, o.Tags, o.InputSchema = "capitals", []string{"text"}, new(`{"type":"string"}`)
	})
	for _, escrow := range []bool{false, true} {
		req := seller.Purchase(`"hello"`)
		req.MessageId, req.Escrow = uuid.NewString(), &escrow
		buyer, worker := w.BuyAs(actor.New(), req), w.Take(seller)
		worker.Result = new(`"HELLO"`)
		w.Act(worker, delivery)
		w.read(buyer.Grant, "GetGigResult", byID(buyer.Gig))
		w.read(buyer.Grant, "GetGigReceipt", byID(buyer.Gig))
		// A retry gets the same purchase.
		req.Payment = w.Pay(buyer.Key, w.Challenge(w.BuyOffering(w.Ctx, req)))
		w.later("", "BuyOffering", prototext.Format(req), buyer.Gig)
	}
	w.BuyAs(actor.New(), seller.Purchase(`"taken"`))
	worker := w.Take(seller)
	worker.Result = new(`"TAKEN"`)
	w.later(worker.Grant, "ActOnGig", prototext.Format(worker.Action(delivery)), "REWARD_STATUS_PAID")

	w.BuyAs(actor.New(), seller.Purchase(`"waiting"`))
	w.later(seller.Token, "ClaimNextGig", prototext.Format(&pb.ClaimNextGigRequest{
		MessageId: uuid.NewString(), Sender: seller.Address, OfferingIds: []string{seller.Offering.GetOfferingId()},
	}), "waiting")
	w.read("", "SearchOfferings", `q:"capital" tag:"text"`)
	w.read("", "GetRecord", fmt.Sprintf("wallet:%q", seller.Address))
	w.read(w.SignIn(seller.Key, pb.Scope_SCOPE_GIG_MANAGE), "GetStatement", ``)
}

// fillRevision leaves a private gig whose first delivery has been sent back.
func (w *writer) fillRevision() {
	buyer := actor.New()
	input := w.Upload(actor.Bearer(w.Ctx, w.SignIn(buyer.Key, pb.Scope_SCOPE_GIG_MANAGE)), "in.txt", "2 and 3")
	buyer = w.PostAs(buyer, func(task *pb.TaskDelegation) {
		task.RewardAmount, task.Private, task.MaxRevisions, task.Files = new("30000"), new(true), new(int32(1)), []string{input}
	})
	worker := w.SignedIn(actor.New())
	claim := actor.ClaimRequest(buyer.Gig, worker.Address)
	claim.Supports = w.Gig(buyer.Gig).GetRequires()
	claimed, err := w.ClaimGig(w.WithToken(worker), claim)
	w.must(err)
	worker = worker.In(buyer.Gig, claimed.GetTunnelGrant())
	w.Authorize(buyer)

	worker.Result = new("6")
	first := worker.Action(delivery)
	output := w.Upload(w.WithGrant(worker), "out.txt", "6")
	first.Payload.Files = []string{output}
	w.do(worker.Grant, "ActOnGig", prototext.Format(first))
	w.read(buyer.Grant, "GetGigResult", byID(buyer.Gig))
	w.do(buyer.Grant, "GetGigResult", byID(buyer.Gig))
	back := buyer.Action(pb.MessageType_MESSAGE_TYPE_TASK_REVISION)
	back.Payload.Reason = new("The sum is wrong.")
	w.do(buyer.Grant, "ActOnGig", prototext.Format(back))

	w.Files[input], w.Readers[input] = "2 and 3", worker.Grant
	w.Files[output], w.Readers[output] = "6", buyer.Grant
	w.read(worker.Grant, "GetGig", byID(buyer.Gig))
	worker.Result = new("5")
	w.later(worker.Grant, "ActOnGig", prototext.Format(worker.Action(delivery)), "LIFECYCLE_STATE_DELIVERED")
	w.later(buyer.Grant, "ActOnGig", prototext.Format(buyer.Action(acceptance)), "REWARD_STATUS_PAID")
}

// fillOperatorsTables leaves a report, a ban, a takedown, an OAuth sign-in and a rotation.
// The escrows from before the rotation still need the first key.
func (w *writer) fillOperatorsTables() {
	w.create("report", "bannedWallet")
	operator := w.signIn(staff, operate)
	w.later(operator, "ResolveReport", w.expand(`id:"$report" decision:REPORT_DECISION_DISMISS reason:"It is fine."`), "DISMISSED")
	w.later(operator, "UnbanWallet", w.expand(`address:"$bannedWallet" reason:"A mistake."`), "")

	spam := w.Post(actor.NewKey()).GetGig().GetGigId()
	w.do(operator, "TakeDownGig", byID(spam)+` reason:"Spam."`)
	w.read("", "GetGig", byID(spam))

	issued := w.do("", "CreateOAuthToken", `grant_type:"authorization_code" client_id:"$oauthClient" code:"$oauthCode" code_verifier:"`+verifier+`"`)
	w.read(issued.text("access_token"), "GetSession", ``)
	w.later("", "CreateOAuthToken", fmt.Sprintf(`grant_type:"refresh_token" client_id:%q refresh_token:%q`, w.object("oauthClient"), issued.text("refresh_token")), "access_token")

	w.do(operator, "RotateKey", `reason:"It leaked."`)
}
