package mcptool_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/transport/mcptool"
)

func TestStdioToolsKeepTheirReleasedArguments(t *testing.T) {
	// A star marks a required argument.
	released := map[string]string{
		"abandon_gig":      "gig_id* reason",
		"accept_gig":       "gig_id*",
		"authorize_reward": "gig_id*",
		"cancel_gig":       "gig_id* reason",
		"claim_gig":        "gig_id*",
		"claim_next_gig":   "min_reward_amount task_type wait_seconds",
		"deliver_gig":      "gig_id* result",
		"dispute_gig":      "gig_id* reason*",
		"get_active_gigs":  "limit min_bounty_sats min_reward_amount page_token q task_type",
		"get_gig":          "gig_id*",
		"get_result":       "gig_id*",
		"post_gig":         "bounty_sats description* max_attempts review_minutes reward_amount task_params task_type* title* ttl_minutes worker_policy",
		"receive_messages": "gig_id* wait_seconds",
		"send_message":     "binary gig_id* text",
		"wait_for_gig":     "after_version gig_id* wait_seconds",
	}
	offered := map[string][]string{}
	for _, tool := range mcptool.For(mcptool.Stdio) {
		input := tool.InputSchema()
		for name := range input.Properties {
			if slices.Contains(input.Required, name) {
				name += "*"
			}
			offered[tool.Name] = append(offered[tool.Name], name)
		}
	}
	for tool, arguments := range released {
		want := strings.Fields(arguments)
		// A later optional argument breaks no caller.
		got := slices.DeleteFunc(offered[tool], func(name string) bool { return !slices.Contains(want, name) && !strings.HasSuffix(name, "*") })
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s takes %v, want %v", tool, got, want)
		}
	}
}
