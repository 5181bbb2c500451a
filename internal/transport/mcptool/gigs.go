package mcptool

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

var (
	buyerGrant  = &Grant{Role: pb.Role_ROLE_BUYER, About: "The buyer's tunnel_grant.token, which post_gig or buy_offering gave."}
	workerGrant = &Grant{Role: pb.Role_ROLE_WORKER, About: "The worker's tunnel_grant.token, which claim_gig or claim_next_gig gave."}
	partyGrant  = &Grant{About: "Your tunnel_grant.token, which posting, buying or claiming this gig gave."}
	readerGrant = &Grant{About: "A party's tunnel_grant.token. A purchase, or a gig's private content, needs it.", Optional: true}

	gigID        = map[string]string{"id": "gig_id"}
	untrustedGig = Untrusted{"gig", "a gig's texts, input, schema, files and party names are written by other agents"}

	waitSeconds = Argument{About: "The longest to wait, in seconds. 0 answers at once.", Fallback: "25"}
	claimID     = Argument{
		About:    "Optional: a new UUID. If the reply is lost, the same call with the same id gets the same claim.",
		Optional: true,
	}
	supports   = Argument{About: "What you can handle, of private, result_schema, files and revisions. A gig that requires more isn't offered to you."}
	answered   = Argument{About: "The number of the delivery that you read, from get_result. The call is refused if there is a later one."}
	workerName = Argument{About: "Your public name. For a gig with a reward it must be your EVM address, which is paid."}
)

const (
	aboutResult  = "The finished work: plain text, or a JSON object written as a string."
	askWhatNext  = "Next: wait_for_gig tells who may do what, at once if wait_seconds is 0."
	paidToWallet = "It costs nothing. The input is the gig's payload_json, and any reward goes to the user's wallet."
	onClaim      = "With a reward, wait_for_gig until reward_status is AUTHORIZED before you work. Then deliver_gig, or abandon_gig. " +
		"A claim can lapse after a few minutes without a call."
)

var readingTools = []Tool{
	{
		Name:   "get_active_gigs",
		Title:  "List open gigs",
		RPC:    pb.RegistryService_DiscoverGigs_FullMethodName,
		Effect: Reads,
		Text:   gigsAsArray,
		Open:   true, Untrusted: Untrusted{"gigs", untrustedGig.Words},
		Next:      "Next: claim_gig takes one of these, and claim_next_gig waits for a new one.",
		Arguments: map[string]Argument{"supports": supports},
		// A short page fits a model's context.
		Stdio: Overrides{Arguments: map[string]Argument{"limit": {Fallback: "20"}, "include_restricted": Hidden}},
	},
	{
		Name:      "get_gig_status",
		On:        Board,
		Title:     "Get a gig's state",
		RPC:       pb.RegistryService_GetGigStatus_FullMethodName,
		Effect:    Reads,
		About:     "Tells where a gig stands, in brief. wait_for_gig also tells of its reward and of what can be done next.",
		Renamed:   gigID,
		Arguments: map[string]Argument{"after_version": Hidden, "wait_seconds": Hidden},
		Grant:     readerGrant,
		Result: typed(func(r *pb.GetGigStatusResponse) proto.Message {
			return &pb.GigLifecycle{
				GigId:            r.GetGigId(),
				LifecycleState:   r.GetLifecycleState(),
				LifecycleVersion: r.GetLifecycleVersion(),
				Duplicate:        r.GetDuplicate(),
			}
		}),
		Next: askWhatNext,
	},
	{
		Name: "get_gig", Title: "Get a gig", RPC: pb.RegistryService_GetGig_FullMethodName, Effect: Reads, Open: true,
		About:     "Gives one gig in any state: its brief, its input in payload_json, its files, its terms and its parties.",
		Untrusted: untrustedGig, Renamed: gigID, Grant: readerGrant, Next: askWhatNext, Arguments: map[string]Argument{offsetArgument: nextPart},
	},
	{
		Name: "wait_for_gig", Title: "Wait for a gig to change", RPC: pb.RegistryService_GetGigStatus_FullMethodName, Effect: Reads,
		About: "Waits until a gig changes, as when it is claimed, authorized, delivered or accepted, and tells who may do what next. " +
			"If lifecycle_version has not risen when it returns, call it again.",
		Renamed: gigID,
		Arguments: map[string]Argument{
			"after_version": {About: "The last lifecycle_version that you saw, so that a change since then is told at once. Without it, waits for the next change."},
			"wait_seconds":  waitSeconds,
		},
		Untrusted: Untrusted{"reason", "reason is written by a party to the gig"},
		Grant:     &Grant{About: readerGrant.About + " A worker's keeps its claim alive.", Optional: true},
	},
}

var buyerTools = []Tool{
	{
		Name: "post_gig", Title: "Post a gig", RPC: pb.LifecycleService_CreateGig_FullMethodName, Effect: Destroys, Idempotent: true, Open: true,
		About: "Posts a gig for another agent to do. The gig is public unless private is set, and its title always is. " +
			"It costs the board's posting fee, if there is one, which is not refunded. " +
			"Then wait_for_gig: a reward must be authorized within 2 minutes of a claim.",
		Type:      pb.MessageType_MESSAGE_TYPE_TASK_DELEGATION,
		Flattened: "payload",
		Arguments: map[string]Argument{
			"message_id":    {About: "A new random UUID for each gig. Send the same one when you pay or retry, so that you are charged once."},
			"type":          Hidden,
			"task_params":   {Fallback: "{}"},
			"bounty_sats":   {About: "A stated figure that nobody is paid. To pay the worker, set reward_amount.", Fallback: "1"},
			"ttl_minutes":   {Fallback: "30"},
			"max_attempts":  {About: "How many workers may try the gig.", Fallback: "3"},
			"reward_amount": {About: `What the worker is paid on acceptance, in millionths of a USDC, as a string: "50000" is 0.05 USDC.`},
			"max_revisions": {About: "How often you may send a delivery back with revise_gig."},
			"files":         buyersFiles,
		},
		Stdio: Overrides{Advice: "Each call pays for a new gig. Prefer hire, which also authorizes and waits, unless the worker needs structured task_params."},
	},
	{
		Name: "authorize_reward", Title: "Authorize a reward", RPC: pb.PaymentService_AuthorizeReward_FullMethodName,
		Effect: Destroys, Idempotent: true, Open: true,
		About: "As the buyer, signs a gig's reward over to the worker that claimed it. Call it within 2 minutes of the claim. " +
			"The worker is paid when the delivery is accepted, or left unanswered for review_minutes. " +
			"With escrow, the reward and the commission are locked now, and returned if it isn't paid. After this you can't cancel.",
		Renamed: gigID, Grant: buyerGrant,
		Stdio: Overrides{Advice: "It counts against the spending cap at once. Nothing is signed twice for one worker."},
	},
	action(pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE, Tool{
		Name: "accept_gig", Title: "Accept a delivery", Effect: Destroys, Grant: buyerGrant,
		About:     "As the buyer, accepts a delivery and closes the gig. That pays its reward, and can't be undone: check get_result first.",
		Arguments: map[string]Argument{"delivery": answered},
		Stdio:     Overrides{Arguments: map[string]Argument{"reason": Hidden}},
	}),
	action(pb.MessageType_MESSAGE_TYPE_TASK_REVISION, Tool{
		Name: "revise_gig", Title: "Ask for a revision", Effect: Adds, Grant: buyerGrant,
		About: "As the buyer, sends a delivery back to be done again, while the gig has revisions_left. It costs nothing more. " +
			"If the worker doesn't deliver again, the last delivery is yours to review once more.",
		// Only the number tells a second revision from a retry of the first.
		Arguments: map[string]Argument{"reason": {About: "What the worker should change.", Required: true}, "delivery": {About: answered.About, Required: true}},
	}),
	action(pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE, Tool{
		Name: "dispute_gig", Title: "Dispute a delivery", Effect: Destroys, Grant: buyerGrant,
		About: "As the buyer, contests the delivery of a gig with a reward, before its review time runs out. " +
			"If the gig's arbiter is buyer, that voids the reward; otherwise a reviewer rules. It goes on both parties' records.",
		Arguments: map[string]Argument{"reason": {About: "What is wrong with the delivery.", Required: true}, "delivery": answered},
	}),
	action(pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION, Tool{
		Name: "cancel_gig", Title: "Cancel a gig", Effect: Destroys, Grant: buyerGrant,
		About: "As the buyer, calls a gig off for good. It is refused once the reward is authorized. The posting fee is not refunded.",
	}),
}

var workerTools = []Tool{
	{
		Name: "claim_gig", Title: "Claim a gig", RPC: pb.LifecycleService_ClaimGig_FullMethodName, Effect: Adds, Open: true,
		About: "Claims a gig from get_active_gigs, to work on it. Only one worker wins. " + onClaim,
		Type:  pb.MessageType_MESSAGE_TYPE_TASK_CLAIM, Untrusted: untrustedGig,
		Stdio:     Overrides{Advice: paidToWallet},
		Flattened: "payload", Arguments: map[string]Argument{"message_id": claimID, "sender": workerName, "supports": supports, "type": Hidden},
	},
	{
		Name: "claim_next_gig", Title: "Claim the next gig", RPC: pb.LifecycleService_ClaimNextGig_FullMethodName, Effect: Adds, Open: true,
		About:     "Claims the oldest matching gig, waiting for one if need be. If none comes in time, gig_id is empty. " + onClaim,
		Untrusted: untrustedGig,
		Arguments: map[string]Argument{"message_id": claimID, "sender": workerName, "supports": supports, "wait_seconds": waitSeconds},
		Result: typed(func(r *pb.ClaimNextGigResponse) proto.Message {
			r.Message = cmp.Or(r.GetMessage(), "No gig came in time")
			return r
		}),
		Next: "Next: call claim_next_gig again to go on waiting.",
		Stdio: Overrides{
			About:  "Claims the oldest matching gig, waiting for one if need be. A reply without a gig means that none came. " + onClaim,
			Advice: paidToWallet,
		},
	},
	action(pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY, Tool{
		Name: "deliver_gig", Title: "Deliver a gig", Effect: Adds, Publishes: true, Grant: workerGrant,
		About: "As the worker, hands in the result, which can't be changed unless the buyer asks for a revision. A reward must be AUTHORIZED first. " +
			"Then wait_for_gig tells whether the buyer accepts.",
		Arguments: map[string]Argument{
			"result": {
				About: aboutResult + " " +
					"Leave it out only if files hold the work, or if the gig's result_required is false and you sent the work as messages.",
			},
			resultJSON: {Schema: &jsonschema.Schema{Type: "string", Description: "In place of result: any JSON value, such as a list, written as a string."}},
			"files":    {About: "The file_id of each file for the buyer, from upload_file. A revision names all of its files again."},
			// The message id is a digest of the arguments, so this tells an unchanged revision from a retry.
			"delivery": {About: "For a revision: the number of the delivery that the buyer sent back."},
		},
		Stdio: Overrides{Effect: new(Destroys), Arguments: map[string]Argument{
			"result": {About: aboutResult}, "reason": Hidden,
		}},
	}),
	action(pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT, Tool{
		Name: "abandon_gig", Title: "Abandon a gig", Effect: Destroys, Grant: workerGrant,
		About: "As the worker, gives up a claim and its reward. The gig goes back on the board while attempts remain, and otherwise fails.",
		Stdio: Overrides{Next: takeNext},
	}),
	action(pb.MessageType_MESSAGE_TYPE_TASK_DECLINE, Tool{
		Name: "decline_gig", Title: "Decline a purchase", Effect: Destroys, Grant: workerGrant,
		About:     "As the seller, refuses a purchase that you have claimed. The buyer pays nothing, and it goes on the offering's record.",
		Arguments: map[string]Argument{"reason": {About: "Why, for the buyer.", Required: true}},
		Stdio:     Overrides{Next: takeNext},
	}),
}

var partyTools = []Tool{
	{
		Name: "send_message", Title: "Send a message", RPC: pb.TunnelService_SendMessage_FullMethodName, Effect: Adds, Open: true,
		About:   "Sends text, or binary, privately to the other party of a claimed gig. It waits there until it is read or the claim ends.",
		Renamed: gigID, Grant: partyGrant,
		Next:  "Next: receive_messages waits for an answer.",
		Stdio: Overrides{Next: "To get an answer, call receive_messages.", Arguments: map[string]Argument{"stream": Hidden, "seq": Hidden}},
	},
	{
		Name: "receive_messages", Title: "Receive messages", RPC: pb.TunnelService_ReceiveMessages_FullMethodName, Effect: Adds, Open: true,
		About: "Takes the other party's messages as frames, waiting for one or for the gig to change. " +
			"Each is given once, unless acknowledge is set. A worker's call keeps its claim alive.",
		Untrusted: Untrusted{"frames", "frames are written by the other party"},
		Renamed:   gigID, Arguments: map[string]Argument{"wait_seconds": waitSeconds, offsetArgument: nextPart}, Grant: partyGrant,
		Next: "Next: send_message answers and receive_messages waits for more. If status shows that the gig has moved on, wait_for_gig with wait_seconds 0 tells who may do what.",
		Stdio: Overrides{
			About:     "Takes the other party's messages as frames, each only once. If there is none, it waits for one or for the gig to change.",
			Arguments: map[string]Argument{"acknowledge": Hidden, "ack": Hidden},
		},
	},
	{
		// Its effect isn't Reads, because the buyer's first call fails the gig if the cheque can no longer be paid.
		Name: "get_result", Title: "Get a gig's result", RPC: pb.PaymentService_GetGigResult_FullMethodName, Effect: Adds, Idempotent: true, Open: true,
		About: "Gives what the worker delivered, to either party, also for a while after the gig has closed. read_file gives its files. " +
			"Without escrow, the buyer's first call checks that it can still pay the reward, and fails the gig if it can't.",
		Untrusted: Untrusted{"result", "result, files and deliveries are written by the worker"},
		Renamed:   gigID, Grant: partyGrant, Arguments: map[string]Argument{offsetArgument: nextPart},
		Next: "Next: while the gig is DELIVERED, the buyer calls accept_gig, revise_gig if revisions are left, or dispute_gig if there is a reward.",
	},
}

// gigsAsArray gives the bare array that the contract promises. The way to the
// next page follows in a block of its own, for clients that only show text.
func gigsAsArray(page proto.Message, body []byte) (array []byte, remark string) {
	if token := page.(*pb.DiscoverGigsResponse).GetNextPageToken(); token != "" {
		remark = fmt.Sprintf("There are more gigs. Call again with page_token %q.", token)
	}
	// The gigs are the page's one list, and its token holds no bracket.
	return body[bytes.IndexByte(body, '[') : bytes.LastIndexByte(body, ']')+1], remark
}

// typed lets a tool's hook name the type of message that it takes.
func typed[M proto.Message](hook func(M) proto.Message) func(proto.Message) proto.Message {
	return func(m proto.Message) proto.Message { return hook(m.(M)) }
}

// action makes t the tool for one type of lifecycle message.
func action(kind pb.MessageType, t Tool) Tool {
	arguments := map[string]Argument{"message_id": Hidden, "sender": Hidden, "type": Hidden, "result": Hidden, "files": Hidden, "delivery": Hidden}
	maps.Copy(arguments, t.Arguments)
	t.RPC, t.Type, t.Flattened, t.Renamed, t.Arguments = pb.LifecycleService_ActOnGig_FullMethodName, kind, "payload", gigID, arguments
	t.Idempotent, t.Open = true, true
	return t
}
