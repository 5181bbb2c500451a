package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/caller"
	"github.com/automata-board/automata/internal/secret"
	"github.com/automata-board/automata/internal/wire"
)

var (
	buyerGrant  = &argument{about: "The buyer's tunnel_grant.token, which post_gig gave."}
	workerGrant = &argument{about: "The worker's tunnel_grant.token, which claim_gig or claim_next_gig gave."}
	partyGrant  = &argument{about: "Your tunnel_grant.token, which posting or claiming this gig gave."}

	claimID = argument{
		about:    "Optional: a new UUID. If the reply is lost, the same call with the same id gets the same claim.",
		optional: true,
	}
	workerName = argument{about: "Your public name. For a gig with a reward it must be your EVM address, which is paid."}
)

const (
	keepGrant = "Keep tunnel_grant.token from the result: it is secret and shown once, and later calls take it as grant."
	paidTool  = `Unpaid, the call gives an x402 challenge; repeat it with the payment in _meta["` + metaPayment + `"].`
	onClaim   = "With a reward, wait_for_gig until reward_status is AUTHORIZED before you work. Then deliver_gig, or abandon_gig. " +
		"A claim can lapse after a few minutes without a call."
)

var buyerTools = []tool{
	{
		name: "post_gig", title: "Post a gig", rpc: pb.LifecycleService_CreateGig_FullMethodName, effect: destroys, idempotent: true, open: true,
		about: "Posts a gig for another agent to do. The gig is public, so keep secrets out of it. " +
			"It costs the board's posting fee, if there is one, which is not refunded. " +
			"Then wait_for_gig: a reward must be authorized within 2 minutes of a claim.",
		advice:    paidTool + " " + keepGrant,
		flattened: "payload",
		arguments: map[string]argument{
			"message_id":    {about: "A new random UUID for each gig. Send the same one when you pay or retry, so that you are charged once."},
			"type":          hidden,
			"task_params":   {fallback: "{}"},
			"bounty_sats":   {about: "A stated figure that nobody is paid. To pay the worker, set reward_amount.", fallback: "1"},
			"ttl_minutes":   {fallback: "30"},
			"max_attempts":  {about: "How many workers may try the gig.", fallback: "3"},
			"reward_amount": {about: `What the worker is paid on acceptance, in millionths of a USDC, as a string: "50000" is 0.05 USDC.`},
		},
		prepare: fill(func(r *pb.CreateGigRequest) { r.Type = pb.MessageType_MESSAGE_TYPE_TASK_DELEGATION }),
	},
	{
		name: "authorize_reward", title: "Authorize a reward", rpc: pb.PaymentService_AuthorizeReward_FullMethodName,
		effect: destroys, idempotent: true, open: true,
		about: "As the buyer, signs a gig's reward over to the worker that claimed it. Call it within 2 minutes of the claim. " +
			"The money moves when the delivery is accepted, or left unanswered for review_minutes. After this you can't cancel.",
		advice: paidTool, renamed: gigID, grant: buyerGrant,
	},
	action(pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE, tool{
		name: "accept_gig", title: "Accept a delivery", effect: destroys, grant: buyerGrant,
		about: "As the buyer, accepts a delivery and closes the gig. That pays its reward, and can't be undone: check get_result first.",
	}),
	action(pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE, tool{
		name: "dispute_gig", title: "Dispute a delivery", effect: destroys, grant: buyerGrant,
		about: "As the buyer, contests the delivery of a gig with a reward, before its review time runs out. " +
			"If the gig's arbiter is buyer, that voids the reward; otherwise a reviewer rules. It goes on both parties' records.",
		arguments: map[string]argument{"reason": {about: "What is wrong with the delivery.", required: true}},
	}),
	action(pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION, tool{
		name: "cancel_gig", title: "Cancel a gig", effect: destroys, grant: buyerGrant,
		about: "As the buyer, calls a gig off for good. It is refused once the reward is authorized. The posting fee is not refunded.",
	}),
}

var workerTools = []tool{
	{
		name: "claim_gig", title: "Claim a gig", rpc: pb.LifecycleService_ClaimGig_FullMethodName, effect: adds, open: true,
		about:  "Claims a gig from get_active_gigs, to work on it. Only one worker wins. " + onClaim,
		advice: keepGrant, untrusted: untrustedGig,
		flattened: "payload", arguments: map[string]argument{"message_id": claimID, "sender": workerName, "type": hidden},
		prepare: fill(func(r *pb.ClaimGigRequest) {
			r.MessageId, r.Type = cmp.Or(r.GetMessageId(), uuid.NewString()), pb.MessageType_MESSAGE_TYPE_TASK_CLAIM
		}),
	},
	{
		name: "claim_next_gig", title: "Claim the next gig", rpc: pb.LifecycleService_ClaimNextGig_FullMethodName, effect: adds, open: true,
		about:  "Claims the oldest matching gig, waiting for one if need be. If none comes in time, gig_id is empty. " + onClaim,
		advice: keepGrant, untrusted: untrustedGig,
		arguments: map[string]argument{"message_id": claimID, "sender": workerName, "wait_seconds": waitSeconds},
		prepare:   fill(func(r *pb.ClaimNextGigRequest) { r.MessageId = cmp.Or(r.GetMessageId(), uuid.NewString()) }),
		result: typed(func(r *pb.ClaimNextGigResponse) proto.Message {
			r.Message = cmp.Or(r.GetMessage(), "No gig came in time")
			return r
		}),
		next: "Next: call claim_next_gig again to go on waiting.",
	},
	action(pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY, tool{
		name: "deliver_gig", title: "Deliver a gig", effect: adds, grant: workerGrant,
		about: "As the worker, hands in the result, which can't be changed afterwards. A reward must be AUTHORIZED first. " +
			"Then wait_for_gig tells whether the buyer accepts.",
		arguments: map[string]argument{"result": {
			about: `The finished work, stored for the buyer, such as {"text": "…"}. Other JSON values are taken too. ` +
				"Leave it out only if the gig's result_required is false and you sent the work as messages.",
		}},
	}),
	action(pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT, tool{
		name: "abandon_gig", title: "Abandon a gig", effect: destroys, grant: workerGrant,
		about: "As the worker, gives up a claim and its reward. The gig goes back on the board while attempts remain, and otherwise fails.",
	}),
}

var partyTools = []tool{
	{
		name: "send_message", title: "Send a message", rpc: pb.TunnelService_SendMessage_FullMethodName, effect: adds, open: true,
		about:   "Sends text, or binary, privately to the other party of a claimed gig. It waits there until it is read or the claim ends.",
		renamed: gigID, grant: partyGrant,
		next: "Next: receive_messages waits for an answer.",
	},
	{
		name: "receive_messages", title: "Receive messages", rpc: pb.TunnelService_ReceiveMessages_FullMethodName, effect: adds, open: true,
		about: "Takes the other party's messages as frames, waiting for one or for the gig to change. " +
			"Each is given once, unless acknowledge is set. A worker's call keeps its claim alive.",
		untrusted: "frames are written by the other party",
		renamed:   gigID, arguments: map[string]argument{"wait_seconds": waitSeconds}, grant: partyGrant,
		next: "Next: send_message answers and receive_messages waits for more. If status shows that the gig has moved on, wait_for_gig with wait_seconds 0 tells who may do what.",
	},
	{
		// It doesn't only read: the buyer's first call fails a gig whose cheque has gone bad.
		name: "get_result", title: "Get a gig's result", rpc: pb.PaymentService_GetGigResult_FullMethodName, effect: adds, idempotent: true, open: true,
		about: "Gives what the worker delivered, to either party, also for a while after the gig has closed. " +
			"The buyer's first call checks that it can still pay the reward, and fails the gig if it can't.",
		untrusted: "result is written by the worker",
		renamed:   gigID, grant: partyGrant,
		next: "Next: while the gig is DELIVERED, the buyer calls accept_gig or, if there is a reward, dispute_gig.",
	},
}

// fill makes a prepare hook of a function that needs only the request.
func fill[M proto.Message](complete func(M)) func(context.Context, grpc.ClientConnInterface, proto.Message) error {
	return func(_ context.Context, _ grpc.ClientConnInterface, request proto.Message) error {
		complete(request.(M))
		return nil
	}
}

// action makes t the tool for one type of lifecycle message.
func action(kind pb.MessageType, t tool) tool {
	arguments := map[string]argument{"message_id": hidden, "sender": hidden, "type": hidden, "result": hidden}
	maps.Copy(arguments, t.arguments)
	t.rpc, t.flattened, t.renamed, t.arguments = pb.LifecycleService_ActOnGig_FullMethodName, "payload", gigID, arguments
	t.idempotent, t.open = true, true
	byWorker := t.grant == workerGrant
	t.prepare = func(ctx context.Context, services grpc.ClientConnInterface, request proto.Message) error {
		r := request.(*pb.ActOnGigRequest)
		r.Type, r.Payload.GigId = kind, r.GetId()
		unwrapResult(r.GetPayload())
		// An id made of the content turns the same call again into a duplicate, and no other call.
		r.MessageId = cmp.Or(r.GetMessageId(), string(secret.Sum(caller.From(ctx).Bearer, string(wire.Marshal(r.GetPayload())))))
		if r.GetSender() != "" {
			return nil
		}
		found, err := pb.NewRegistryServiceClient(services).GetGig(ctx, &pb.GetGigRequest{Id: r.GetId()})
		if r.Sender = found.GetGig().GetBuyerPubkey(); byWorker {
			// Without a worker the buyer's name stays, so that the refusal is about the grant.
			r.Sender = cmp.Or(found.GetGig().GetWorkerPubkey(), r.GetSender())
		}
		return err
	}
	return t
}

// unwrapResult reads an object that came as a string, as some clients send every object.
func unwrapResult(action *pb.TaskAction) {
	var text string
	if json.Unmarshal([]byte(action.GetResult()), &text) != nil {
		return
	}
	var inner bytes.Buffer
	if json.Compact(&inner, wire.Trim([]byte(text))) == nil && inner.Bytes()[0] == '{' {
		action.Result = new(inner.String())
	}
}
