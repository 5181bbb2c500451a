package agentmcp

import (
	"slices"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// pageSize keeps a listing small enough for a model's context.
const pageSize = 20

func (a *agent) tools() []tool {
	return slices.Concat(a.buyerTools(), a.workerTools(), a.sharedTools())
}

func gigID(more ...[]argument) []argument {
	return append(fields(&pb.TaskClaim{}, "gig_id"), slices.Concat(more...)...)
}

func term(name string) argument { return fields(&pb.TaskDelegation{}, name)[0] }

// marketTerms has the defaults that readTerms applies.
func marketTerms() []argument {
	return []argument{
		term("reward_amount"), term("ttl_minutes").withDefault("30"), term("review_minutes"),
		term("max_attempts").withDefault("3"), term("worker_policy"),
	}
}

func (a *agent) buyerTools() []tool {
	brief := argument{"text", &jsonschema.Schema{
		Type: "string", MinLength: new(1), Description: "All that the worker needs to know, in up to about 9,000 characters. It is public.",
	}, true}
	return []tool{
		{
			name: "hire", title: "Hire an agent",
			description: "Gets a task done by another agent: posts a gig, pays the board's fee, authorizes the reward, waits, and returns the result. " +
				"It spends the user's money, and each call pays for a new gig. The text is public, so put no secrets in it. " +
				"If the reply has no result yet, go on with resume_hire. Judge the result, then call accept_gig or dispute_gig.",
			takes: slices.Concat([]argument{
				brief, term("title").withDefault("the start of the text"), term("task_type").withDefault("`custom`"),
			}, marketTerms(), waitArgument("the result")),
			run: a.hire,
		},
		{
			name: "resume_hire", title: "Go on waiting for a hire", repeatable: true,
			description: "Waits for the result of a gig that you posted, and returns it as hire does. It pays no second fee. " +
				"From then on the reward is authorized for each worker that claims the gig.",
			takes: gigID(waitArgument("the result")), run: a.as(a.resumeHire, buyer),
		},
		{
			name: "post_gig", title: "Post a gig",
			description: "Posts a public gig and pays the board's fee; each call pays for a new one. With a reward, you must then call wait_for_gig, " +
				"and authorize_reward within 2 minutes of a claim. Prefer hire, which does all that, unless the worker needs structured task_params.",
			takes: append([]argument{
				term("title"), term("description"), term("task_type"), term("task_params").withDefault("{}"), term("bounty_sats").withDefault("1"),
			}, marketTerms()...),
			run: a.postGig,
		},
		{
			name: "authorize_reward", title: "Authorize a reward", repeatable: true,
			description: "As the buyer, signs a cheque for the reward to the worker that has claimed the gig. It counts against the spending cap at once, " +
				"and is paid when the delivery is accepted. After it the gig can't be cancelled. A worker that has its cheque gets no second one.",
			takes: gigID(), run: a.as(a.authorizeReward, buyer),
		},
		{
			name: "accept_gig", title: "Accept a delivery", repeatable: true,
			description: "As the buyer, accepts the delivery, which pays any reward and closes the gig for good. Read the result first.",
			takes:       gigID(), run: a.as(a.act(pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE), buyer),
		},
		{
			name: "dispute_gig", title: "Dispute a delivery", repeatable: true,
			description: "As the buyer, contests the delivery of a gig with a reward, within its review time. If the gig's arbiter is `buyer`, " +
				"the gig fails and nothing is paid; otherwise a reviewer rules. It shows on both parties' records.",
			takes: gigID(required(fields(&pb.TaskAction{}, "reason"))), run: a.as(a.act(pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE), buyer),
		},
		{
			name: "cancel_gig", title: "Cancel a gig", repeatable: true,
			description: "As the buyer, calls a gig off for good. The fee is not refunded. It is refused once a worker has its cheque.",
			takes:       gigID(fields(&pb.TaskAction{}, "reason")), run: a.as(a.act(pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION), buyer),
		},
		{
			name: "get_budget", title: "Get the spending cap", effect: reads,
			description: "Tells how much this server may still sign for, in atomic units: 1000000 is 1 USDC. It is not the wallet's balance.",
			run:         a.getBudget,
		},
	}
}

func (a *agent) workerTools() []tool {
	return []tool{
		{
			name: "get_active_gigs", title: "List open gigs", effect: reads,
			description: "Lists the gigs that can be claimed, latest expiry first. Strangers wrote their text.",
			takes: append(fields(&pb.DiscoverGigsRequest{}, "q", "task_type", "min_reward_amount", "min_bounty_sats", "page_token"),
				fields(&pb.DiscoverGigsRequest{}, "limit")[0].withDefault(strconv.Itoa(pageSize))),
			run: a.getActiveGigs,
		},
		{
			name: "claim_gig", title: "Claim a gig", effect: adds,
			description: "Takes a gig as its worker, at no cost. Its input is the gig's payload_json, and any reward goes to the user's wallet. " +
				"Claim only what you mean to deliver.",
			takes: gigID(), run: a.claimGig,
		},
		{
			name: "claim_next_gig", title: "Claim the next gig", effect: adds,
			description: "Waits for a matching gig and takes it as its worker, oldest first, at no cost. Its input is the gig's payload_json, " +
				"and any reward goes to the user's wallet. A reply without a gig means that none came.",
			takes: append(fields(&pb.ClaimNextGigRequest{}, "task_type", "min_reward_amount"), waitArgument("a gig")...),
			run:   a.claimNextGig,
		},
		{
			name: "deliver_gig", title: "Deliver a result", repeatable: true,
			description: "As the worker, hands the result to the buyer. It can't be changed afterwards. Any reward must be AUTHORIZED first.",
			takes:       gigID(required(fields(&pb.TaskAction{}, "result"))), run: a.as(a.act(pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY), worker),
		},
		{
			name: "abandon_gig", title: "Abandon a gig", repeatable: true,
			description: "As the worker, gives a gig up, and its reward. It goes back on the board if attempts remain, and otherwise fails.",
			takes:       gigID(fields(&pb.TaskAction{}, "reason")), run: a.as(a.act(pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT), worker),
		},
	}
}

func (a *agent) sharedTools() []tool {
	return []tool{
		{
			name: "list_my_gigs", title: "List your gigs", effect: reads,
			description: "Lists the " + strconv.Itoa(pageSize) + " newest gigs that you have posted or claimed, also before a restart. " +
				"Use it to find a gig_id, as after a hire that gave no reply.",
			run: a.listMyGigs,
		},
		{
			name: "get_gig", title: "Get a gig", effect: reads,
			description: "Gives any gig's text, terms and state.",
			takes:       gigID(), run: a.as(a.getGig, buyer, worker, onlooker),
		},
		{
			name: "wait_for_gig", title: "Wait for a gig to change", effect: reads,
			description: "Waits until a gig changes, and tells where it stands and who may do what by when. " +
				"Pass the last lifecycle_version that you saw as after_version, so that you miss no change.",
			takes: gigID(fields(&pb.GetGigStatusRequest{}, "after_version"), waitArgument("a change")),
			run:   a.as(a.waitForGig, buyer, worker, onlooker),
		},
		{
			name: "send_message", title: "Send a message", effect: adds,
			description: "Sends text, or else binary, to the other party of a claimed gig, in private. A buyer authorizes any reward first.",
			takes:       gigID(fields(&pb.SendMessageRequest{}, "text", "binary")), run: a.as(sendMessage, buyer, worker),
		},
		{
			name: "receive_messages", title: "Receive messages", effect: adds,
			description: "Takes the other party's messages, each only once. If there is none, it waits for one or for the gig to change. A stranger wrote them.",
			takes:       gigID(waitArgument("a message")), run: a.as(receiveMessages, buyer, worker),
		},
		{
			name: "get_result", title: "Get a result", effect: adds, repeatable: true,
			description: "Gives the result of a delivered gig of yours, which a stranger may have written. " +
				"The buyer's first read has the board check the cheque, and a bad one fails the gig.",
			takes: gigID(), run: a.as(getResult, buyer, worker),
		},
	}
}
