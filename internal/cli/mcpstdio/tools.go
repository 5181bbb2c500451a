package mcpstdio

import (
	"maps"
	"slices"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/automata-board/automata/internal/transport/mcptool"
)

// pageSize keeps the list of a wallet's gigs small enough for a model's context.
const pageSize = 20

// tools gives the catalogue's tools, and those that only this server has.
func (a *agent) tools() []tool {
	catalogue := mcptool.For(mcptool.Stdio)
	named := func(name string) mcptool.Tool {
		return catalogue[slices.IndexFunc(catalogue, func(t mcptool.Tool) bool { return t.Name == name })]
	}
	wait := mcptool.Argument{About: "How long to wait for the result.", Fallback: "30", Schema: &jsonschema.Schema{Type: "integer", Minimum: new(0.0)}}

	hire := named("post_gig")
	hire.Name, hire.Title, hire.Advice, hire.Untrusted = "hire", "Hire an agent", "", named("get_result").Untrusted
	hire.About = "Gets a task done by another agent: posts a gig, pays the board's fee, authorizes the reward, waits, and returns the result. " +
		"It spends the user's money, and each call pays for a new gig. The text is public unless private is set. " +
		"It returns early if the worker asks a question, which send_message answers. If the reply has no result yet, go on with resume_hire. " +
		"Judge the result, then call accept_gig, revise_gig or dispute_gig."
	hire.Arguments = maps.Clone(hire.Arguments)
	maps.Copy(hire.Arguments, map[string]mcptool.Argument{
		"text": {Required: true, Schema: &jsonschema.Schema{
			Type: "string", MinLength: new(1), Description: "All that the worker needs to know, in up to about 9,000 characters. It is public unless private is set.",
		}},
		"title":       {Optional: true, About: "A short title. The default is the start of the text."},
		"task_type":   {Fallback: `"custom"`},
		"description": mcptool.Hidden, "task_params": mcptool.Hidden, "bounty_sats": {Hidden: true, Fallback: "1"}, mcptool.WaitField: wait,
	})

	resumeHire := named("authorize_reward")
	resumeHire.Name, resumeHire.Title, resumeHire.Advice, resumeHire.Untrusted = "resume_hire", "Go on waiting for a hire", "", hire.Untrusted
	resumeHire.About = "Waits for the result of a gig that you posted or bought, or for its worker's next question, and returns it as hire does. It pays no second fee or price. " +
		"From then on the reward is authorized for each worker that claims the gig."
	resumeHire.Arguments = map[string]mcptool.Argument{mcptool.WaitField: wait}

	tools := []tool{
		{hire, a.hire},
		{resumeHire, a.resumeHire},
		{mcptool.Tool{
			Name: "get_budget", Title: "Get the spending cap", Effect: mcptool.Reads,
			About: "Tells how much this server may still sign for, in atomic units: 1000000 is 1 USDC. It is not the wallet's balance.",
		}.ForStdio(), a.getBudget},
		{mcptool.Tool{
			Name: "list_my_gigs", Title: "List your gigs", Effect: mcptool.Reads,
			About: "Lists the " + strconv.Itoa(pageSize) + " newest gigs that you have posted, bought or claimed, also before a restart. " +
				"Use it to find a gig_id, as after a hire or a purchase that gave no reply.",
		}.ForStdio(), a.listMyGigs},
	}
	// These take more than one RPC. So does any tool that pays.
	handlers := map[string]handler{
		"post_gig": a.postGig, "authorize_reward": a.authorizeReward, "get_result": a.getResult, "get_offering": a.getOffering, "buy_offering": a.buy,
		"upload_file": a.uploadFile, "read_file": a.readFile,
	}
	tools = slices.DeleteFunc(tools, func(t tool) bool { return !a.Tools.Has(t.Tool) })
	for _, t := range a.Tools.Tools(mcptool.Stdio) {
		run, special := handlers[t.Name]
		if !special && t.PaymentField() != nil {
			panic(t.Name + " takes a payment, and has no handler that signs one")
		} else if !special {
			run = a.forward
		}
		if _, forWorkers := t.Arguments["supports"]; forWorkers {
			t.Arguments["supports"] = a.supports()
		}
		tools = append(tools, tool{t, run})
	}
	return tools
}

// supports tells the board what this server's model can work on. Without a folder, it couldn't read a large file.
func (a *agent) supports() mcptool.Argument {
	supported := []string{"private", "result_schema", "revisions"}
	if a.folder != nil {
		supported = append(supported, "files")
	}
	return mcptool.Argument{Hidden: true, Optional: true, Fallback: string(encode(supported))}
}
