package access_test

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/prototext"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

// makers gives what each $name stands for: mostly the id of a real object,
// sometimes a piece of a request.
func (w *world) makers() map[string]func() string {
	// step makes a call and keeps one field of its reply.
	step := func(p party, scope pb.Scope, rpc, text string, field ...string) func() string {
		return func() string { return w.do(w.signIn(p, scope), rpc, text).text(field...) }
	}
	return map[string]func() string{
		"unique":      uuid.NewString,
		"transaction": func() string { return "0x" + strings.Repeat("ab", 32) },
		"tokenID":     step(owner, read, "GetSession", ``, "token", "token_id"),
		"signedChallenge": func() string {
			return w.answer(w.do("", "CreateChallenge", `wallet:"$owner" scopes:SCOPE_WORK_READ ttl_seconds:300`))
		},

		"linkCode": func() string {
			_, code, _ := strings.Cut(step(owner, manage, "CreateSignInLink", ``, "url")(), "#code=")
			return code
		},

		"oauthClient":   func() string { return w.do("", "RegisterOAuthClient", oauthClient).text("client_id") },
		"signedConsent": func() string { return w.answer(w.do("", "CreateOAuthChallenge", oauthConsent)) },
		"oauthCode": func() string {
			back, err := url.Parse(w.do("", "CreateOAuthCode", `$signedConsent`).text("redirect_url"))
			w.must(err)
			return back.Query().Get("code")
		},

		"paidGigRequest": func() string { return prototext.Format(w.paidGigRequest()) },
		"gig":            w.postGig,
		"buyerGrant":     func() string { w.object("gig"); return w.objects["buyerGrant"] },
		"claimedGig":     func() string { return w.Claim(w.object("gig"), w.object("provider")).GetGigId() },
		"file":           func() string { return w.Upload(servertest.Bearer(w.Ctx, w.object("buyerGrant")), "a.txt", "Hello.") },
		"heldPayment":    w.holdPayment,

		"revokedGig":  step(staff, operate, "RevokeGig", `id:"$gig" reason:"Spam."`, "gig", "gig_id"),
		"rewardedGig": w.postRewardedGig,
		"patronGrant": func() string { w.object("rewardedGig"); return w.objects["patronGrant"] },
		"cheque": func() string {
			_, err := w.call(w.object("patronGrant"), "AuthorizeReward", w.expand(`id:"$rewardedGig"`))
			return prototext.Format(w.payFor(err))
		},
		"deliveredGig": func() string {
			w.do(w.object("patronGrant"), "AuthorizeReward", `id:"$rewardedGig" payment{$cheque}`)
			return w.do(w.objects["workerGrant"], "ActOnGig", `id:"$rewardedGig" message_id:"$unique" sender:"$provider" `+
				`type:MESSAGE_TYPE_TASK_DELIVERY payload{gig_id:"$rewardedGig" result:"5"}`).text("gig_id")
		},
		"disputedGig": func() string {
			return w.do(w.object("patronGrant"), "ActOnGig", `id:"$deliveredGig" type:MESSAGE_TYPE_TASK_DISPUTE payload{gig_id:"$deliveredGig" reason:"Wrong."}`+envelope).text("gig_id")
		},
		"order":        step(owner, read, "CreateOrder", order, "order", "id"),
		"barredWallet": w.bounceCheque,
		"previousKey":  w.previousKey,

		"report":       step(provider, read, "CreateReport", `kind:REPORT_KIND_GIG subject:"$gig" reason:"Spam."`, "report", "id"),
		"spammer":      func() string { return servertest.Address(servertest.NewKey()) },
		"bannedWallet": step(staff, operate, "BanWallet", `address:"$spammer" reason:"Spam."`, "ban", "address"),

		"offering": step(owner, sell, "PublishOffering", service, "offering", "offering_id"),
		"paidPurchase": func() string {
			purchase := w.expand(`id:"$offering" input:"1" queue:true wait_seconds:0 message_id:"$unique"`)
			return purchase + " payment{" + prototext.Format(w.Pay(w.keys[provider], w.Challenge(w.call("", "BuyOffering", purchase)))) + "}"
		},

		"declaredAgent":  step(owner, manage, "DeclareAgent", `agent_id:"$unique"`+profile, "agent", "agent_id"),
		"approvedAgent":  step(staff, review, "ReviewAgent", `id:"$declaredAgent" decision:APPROVAL_APPROVE`, "agent", "agent_id"),
		"ownershipProof": w.ownershipProof,
		"ownedAgent":     step(owner, manage, "ProveOwnership", `$ownershipProof`, "agent", "agent_id"),
		"activeAgent":    func() string { id := uuid.NewString(); w.Onboard(w.keys[provider], id); return id },
		"suspendedAgent": step(staff, operate, "SuspendAgent", `id:"$activeAgent"`, "agent", "agent_id"),

		"work":            step(owner, request, "RequestWork", `agent_id:"$activeAgent"`+workOrder, "work", "id"),
		"scopedWork":      step(staff, operate, "ScopeWork", `id:"$work" revision:1 decision:APPROVAL_APPROVE`, "work", "id"),
		"acceptedWork":    step(provider, accept, "AcceptWork", `id:"$scopedWork" revision:2`, "work", "id"),
		"consentedWork":   step(provider, accept, "AcceptWork", `id:"$scopedWork" revision:2 public_receipt_consent:true`, "work", "id"),
		"deliveredWork":   step(provider, deliver, "DeliverWork", `id:"$acceptedWork" revision:3`+artifact, "work", "id"),
		"hubWork":         step(owner, request, "RequestWork", `agent_id:"`+w.hubAgent+`"`+workOrder, "work", "id"),
		"scopedHubWork":   step(staff, operate, "ScopeWork", `id:"$hubWork" revision:1 decision:APPROVAL_APPROVE`, "work", "id"),
		"acceptedHubWork": step(staff, operate, "AcceptHubWork", `id:"$scopedHubWork" revision:2`, "work", "id"),

		"mission":        w.publishMission,
		"ownMission":     step(staff, operate, "PublishMission", `slug:"$unique"`+mission, "mission", "id"),
		"claimToken":     step(owner, read, "ClaimMission", `id:"$mission" display_name:"Walker" consent:true`, "claim_token"),
		"claimedMission": func() string { w.object("claimToken"); return w.object("mission") },
		"submittedMission": func() string {
			return w.do(w.object("claimToken"), "SubmitMission", `id:"$mission"`+artifact).text("mission", "id")
		},

		"webhook": func() string {
			sent, err := pb.NewOperatorServiceClient(w.Conn).SendTestWebhook(servertest.Bearer(w.Ctx, w.signIn(staff, operate)), &pb.SendTestWebhookRequest{})
			w.must(err)
			return sent.GetWebhooks()[0].GetId()
		},

		"quote":         step(owner, pay, "CreateQuote", brief, "quote", "id"),
		"quotePayment":  w.quotePayment,
		"paidQuote":     step(owner, pay, "PayQuote", `id:"$quote" payment{$quotePayment}`, "quote", "id"),
		"disputedQuote": step(owner, pay, "RequestRefund", `id:"$paidQuote" reason:"Not useful."`, "quote", "id"),
	}
}

// answer signs a challenge as the owner.
func (w *world) answer(challenge reply) string {
	return fmt.Sprintf("challenge_id:%q signature:%q", challenge.text("challenge_id"), w.Sign(w.keys[owner], challenge.text("message")))
}

func (w *world) ownershipProof() string {
	id := w.expand(`id:"$approvedAgent" `)
	return id + w.answer(w.do(w.signIn(owner, manage), "CreateOwnershipChallenge", id))
}

func (w *world) postGig() string {
	posted := w.Post(w.keys[owner])
	w.objects["buyerGrant"] = posted.GetTunnelGrant().GetToken()
	return posted.GetGig().GetGigId()
}

// postRewardedGig offers nearly all that the owner has, and has the gig claimed.
func (w *world) postRewardedGig() string {
	posted := w.Post(w.keys[owner], func(task *pb.TaskDelegation) { task.RewardAmount = new("99980000") })
	id := posted.GetGig().GetGigId()
	w.objects["patronGrant"] = posted.GetTunnelGrant().GetToken()
	w.objects["workerGrant"] = w.Claim(id, w.object("provider")).GetTunnelGrant().GetToken()
	return id
}

func (w *world) bounceCheque() string {
	request := w.expand(`id:"$deliveredGig"`)
	w.Post(w.keys[owner])
	w.Post(w.keys[owner])
	if _, err := w.call(w.object("patronGrant"), "GetGigResult", request); !fault.Is(err, pb.ErrorReason_ERROR_REASON_REWARD_BOUNCED) {
		w.t.Fatalf("got %v, want a bounce", err)
	}
	return w.object("owner")
}

// publishMission uses another operator, as a mission's reviewer is independent.
func (w *world) publishMission() string {
	return w.do(w.SignIn(w.Operator, operate), "PublishMission", `slug:"`+uuid.NewString()+`"`+mission).text("mission", "id")
}

// payFor has the owner answer the challenge of an unpaid call.
func (w *world) payFor(err error) *pb.PaymentPayload {
	if !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED) {
		w.t.Fatalf("got %v, want a demand for payment", err)
	}
	return w.Pay(w.keys[owner], fault.From(err).Challenge)
}

func (w *world) paidGigRequest() *pb.CreateGigRequest {
	req := servertest.Gig(w.object("owner"))
	_, err := pb.NewLifecycleServiceClient(w.Conn).CreateGig(w.t.Context(), req)
	req.Payment = w.payFor(err)
	return req
}

func (w *world) quotePayment() string {
	_, err := w.call(w.signIn(owner, pay), "PayQuote", w.expand(`id:"$quote"`))
	return prototext.Format(w.payFor(err))
}

func (w *world) holdPayment() string {
	w.faults.LoseRequests.Store(true)
	defer w.faults.LoseRequests.Store(false)
	_, unsettled := w.call("", "CreateGig", w.object("paidGigRequest"))
	held, err := pb.NewPaymentServiceClient(w.Conn).ListPayments(servertest.Bearer(w.t.Context(), w.signIn(staff, operate)),
		&pb.ListPaymentsRequest{Status: pb.PaymentStatus_PAYMENT_STATUS_HELD})
	w.must(err)
	if len(held.GetPayments()) == 0 {
		w.t.Fatalf("no payment is held after %v", unsettled)
	}
	return held.GetPayments()[0].GetId()
}
