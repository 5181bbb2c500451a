package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

const (
	agentPages   = "/agents/"
	workPages    = "/workspace/hub/work/"
	missionPages = "/workspace/meatsuit/"
	paymentPages = "/workspace/staff/payments?id="
)

// auditKinds gives each action of the trail its words, and the path that its subject's id completes.
var auditKinds = map[string]struct{ label, path string }{
	"review_agent":     {"Agent reviewed", agentPages},
	"suspend_agent":    {"Agent suspended", agentPages},
	"reinstate_agent":  {"Agent reinstated", agentPages},
	"scope_work":       {"Scope checked", workPages},
	"review_work":      {"Work reviewed", workPages},
	"accept_hub_work":  {"Work accepted for the hub", workPages},
	"deliver_hub_work": {"Work delivered for the hub", workPages},
	"publish_mission":  {"Mission published", missionPages},
	"update_mission":   {"Mission edited", missionPages},
	"withdraw_mission": {"Mission withdrawn", missionPages},
	"stop_work":        {"Work ended", workPages},
	"review_mission":   {"Mission reviewed", missionPages},
	"rule_on_dispute":  {"Dispute ruled on", "/gigs/"},
	"revoke_gig":       {"Gig revoked", "/gigs/"},
	"clear_wallet":     {"Wallet cleared", "/wallets/"},
	"resolve_report":   {"Report resolved", ""},
	"ban_wallet":       {"Wallet banned", "/wallets/"},
	"unban_wallet":     {"Ban lifted", "/wallets/"},
	"resolve_payment":  {"Hold resolved", paymentPages},
	"rotate_key":       {"Key made current", ""},
	"retire_key":       {"Key retired", ""},
	"read_income":      {"Income read", ""},
	"check_setup":      {"Set-up checked", ""},
	"test_webhook":     {"Test webhook sent", ""},
	"resend_webhook":   {"Webhook sent again", ""},
	"answer_refund":    {"Refund request answered", ""},

	"take_down_gig":      {"Gig taken down", "/gigs/"},
	"take_down_offering": {"Offering taken down", "/offerings/"},
	"take_down_file":     {"File taken down", ""},
	"erase_wallet":       {"Wallet erased by an operator", "/wallets/"},
	"erase_account":      {"Wallet erased by its owner", "/wallets/"},
}

var auditDecisions = map[string]string{
	"approve": "Approved", "reject": "Rejected", "accept": "Accepted", "revise": "Sent back", "reopen": "Reopened",
	"pay": "For the worker", "void": "For the buyer", "settled": "Paid", "failed": "Not paid", "uphold": "Upheld", "dismiss": "Dismissed",
}

type auditTrail struct {
	Lines []auditLine
	// Problem is what is wrong with the filters.
	Problem string
}

type auditLine struct {
	*pb.AuditEntry
	// Link is "" if the viewer has no page for the subject.
	Link, Outcome string
}

// Actions lists what the trail can be filtered by, in the order of their labels.
func (t auditTrail) Actions() []string {
	return slices.SortedFunc(maps.Keys(auditKinds), func(a, b string) int { return cmp.Compare(t.Label(a), t.Label(b)) })
}

// Label gives an action in people's words.
func (auditTrail) Label(action string) string { return cmp.Or(auditKinds[action].label, words(action)) }

func (p queuePage) withAudit(v *visit) (any, error) {
	filter, err := filled(v, &pb.ListAuditRequest{}, "subject", "decidedBy", "action", "pageToken")
	if err != nil {
		return nil, err
	}
	list, err := v.registry.ListAudit(v.ctx, filter)
	if refusal := fault.From(err); refusal != nil && len(refusal.Violations) > 0 {
		v.status, p.Audit.Problem = refusal.HTTPStatus(), explain(refusal)
		return p, nil
	}
	for _, e := range list.GetEntries() {
		line := auditLine{AuditEntry: e, Outcome: cmp.Or(auditDecisions[strings.ToLower(e.GetDecision())], words(e.GetDecision()))}
		if path := auditKinds[e.GetAction()].path; path != "" && (path != paymentPages || v.Can("hub:operate")) {
			line.Link = path + url.PathEscape(e.GetSubject())
		}
		p.Audit.Lines = append(p.Audit.Lines, line)
	}
	p.NextPageToken = list.GetNextPageToken()
	return p, err
}
