package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// person runs commands with a wallet of their own.
type person struct {
	t               *testing.T
	wallet, address string
}

func newPerson(t *testing.T) person {
	path := filepath.Join(t.TempDir(), "wallet.json")
	w, err := client.OpenWallet(path, "")
	if err != nil {
		t.Fatal(err)
	}
	return person{t, path, w.Address()}
}

func startHub(t *testing.T, tune ...func(*server.Config)) (s *servertest.Server, operator, reviewer person) {
	operator, reviewer = newPerson(t), newPerson(t)
	s = servertest.Start(t, append(tune, func(c *server.Config) {
		c.Operators, c.Reviewers = []string{operator.address}, []string{reviewer.address}
	})...)
	t.Setenv("AUTOMATA_URL", s.URL)
	return s, operator, reviewer
}

var shellWord = regexp.MustCompile(`"[^"]*"|\S+`)

func words(line string) []string {
	return each(shellWord.FindAllString(line, -1), func(s string) string { return strings.Trim(s, `"`) })
}

func (p person) sees(line string, parts ...string) string {
	p.t.Helper()
	out, err := runCommand(p.t, append(words(line), "--wallet", p.wallet)...)
	if err != nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(out, part) }) {
		p.t.Fatalf("%s: %v; want %q in\n%s", line, err, parts, out)
	}
	return out
}

func (p person) isRefused(line, cause string) {
	p.t.Helper()
	if out, err := runCommand(p.t, append(words(line), "--wallet", p.wallet)...); err == nil || !strings.Contains(err.Error(), cause) || out != "" {
		p.t.Errorf("%s: got %v and %q, want an error with %q", line, err, out, cause)
	}
}

func fact(out, name string) string {
	return regexp.MustCompile(`(?m)^` + name + ` +(.*)$`).FindStringSubmatch(out)[1]
}

func TestAnAgentIsOnboardedAndItsWorkReachesAPublicOutcome(t *testing.T) {
	_, operator, reviewer := startHub(t)
	owner, requester := newPerson(t), newPerson(t)
	owner.sees(`hub agent declare scout --name Scout --description "Checks data." --capability "maps, charts" --capability data`, "DECLARED", "maps, charts")
	requester.isRefused("hub agent show scout", "agent")
	owner.sees("hub agent show scout --private", "DECLARED")
	owner.isRefused("hub agent review scout approve", "--reviewers")
	operator.sees("hub agent queue --status declared", owner.address)
	reviewer.sees("hub agent review scout Approve --revision 1", "APPROVED")
	owner.sees("hub agent prove Scout", "OWNED")
	owner.sees("hub agent activate scout", "ACTIVE")
	owner.sees("hub agent endpoint scout mcp https://example.com/mcp --version 2025-06-18 --auth-mode none", "declared_not_tested")
	owner.sees("hub agent list", "scout", "ACTIVE")
	requester.sees("hub agent search --search data", "Scout")
	requester.sees("hub agent erc8004 scout", `"endpoint":"https://example.com/mcp"`)

	const request = `hub work request scout --title Check --brief "Check it." --criterion Sourced --public --idempotency-key check-0001`
	id := fact(requester.sees(request, "AWAITING_SCOPE"), "id")
	requester.sees(request, id)
	operator.sees("hub work queue --status awaiting-scope", id)
	t.Setenv("AUTOMATA_REVISION", "1")
	operator.isRefused("hub work scope "+id+" approve", `"revision" not set`)
	operator.isRefused("hub work scope "+id+" maybe --revision 1", "approve")
	operator.sees("hub work scope "+id+" approve --revision 1", "AWAITING_ACCEPTANCE")
	owner.isRefused("hub work accept "+id+" --revision 1", "2")
	owner.sees("hub work accept "+id+" --revision 2 --public", "IN_PROGRESS")
	owner.sees("hub work deliver "+id+" https://example.com/report --revision 3", "IN_REVIEW")
	for _, reader := range []person{operator, reviewer, requester} {
		reader.sees("hub work show "+id, "https://example.com/report")
	}
	reviewer.sees("hub work review "+id+` accept --revision 4 --note "All sourced."`, "ACCEPTED")
	requester.sees("hub work list --status accepted --status cancelled", id)
	requester.sees("hub outcomes", id, "https://example.com/report")
	requester.sees("hub stats --json", `"publicOutcomes":1`)
	operator.sees("hub audit --subject "+id, reviewer.address, "All sourced.")
	operator.sees("hub agent suspend scout --note Misleading", "SUSPENDED")
	operator.sees("hub agent reinstate scout", "OWNED")
}

func TestAMissionIsDoneWithoutAWalletAndItsTextStaysText(t *testing.T) {
	_, operator, reviewer := startHub(t)
	walker := person{t: t, wallet: filepath.Join(t.TempDir(), "none.json")}
	operator.sees("hub mission publish hours --title \"Hours\u202e\" --category field --deliverable Photo --criterion Legible " +
		"--brief \"Read it.\nstatus  completed\u009b2J\"")
	out := walker.sees("hub mission list --status open", "A6-M001") + walker.sees("hub mission show hours") + walker.sees("hub mission show hours --json")
	if strings.ContainsAny(out, "\u009b\u202e") || fact(out, "status") != "open" {
		t.Errorf("%q", out)
	}
	walker.sees("hub mission template hours", `"evidence":""`)
	t.Setenv("AUTOMATA_CONSENT", "true")
	walker.isRefused("hub mission claim hours --display-name Walker", "consent")
	t.Setenv("AUTOMATA_CLAIM_TOKEN", fact(walker.sees("hub mission claim hours --display-name Walker --consent"), "claim_token"))
	walker.sees("hub mission submit hours https://example.com/photo", "review")
	reviewer.sees("hub mission show hours --private", "https://example.com/photo")
	reviewer.sees("hub mission review hours accept --note Sharp", "completed")
	walker.sees("hub mission status hours", "Sharp")
	if _, err := os.Stat(walker.wallet); err == nil {
		t.Error("a wallet was made")
	}
}

func TestLoginGivesATokenThatWorksUntilItIsRevoked(t *testing.T) {
	s, operator, _ := startHub(t)
	user := newPerson(t)
	user.isRefused("login --scopes work:write", "work:read")
	user.isRefused("login --lifetime 25h", "5m to 24h")
	out := user.sees(`login --scopes "Work:Read, account:manage" --lifetime 8h`, user.address, s.URL+"/api/hub/v1/mcp")
	token, id := fact(out, "token"), fact(out, "token_id")
	if config := out[max(0, strings.Index(out, "{")):]; !json.Valid([]byte(config)) || !strings.Contains(config, "Bearer "+token) {
		t.Error(config)
	}
	user.sees("token list --token "+token, id, "work:read")
	user.sees("token revoke "+id, "revoked_at")
	user.isRefused("token list --token "+token, "token")
	if out := user.sees("token list"); strings.Contains(out, id) {
		t.Errorf("a revoked token is listed as live:\n%s", out)
	}
	user.sees("token list --all", id)

	for range largestPage + 5 {
		s.SignIn(s.Operator, pb.Scope_SCOPE_WORK_READ)
	}
	out = user.sees("token list --limit 103 --token " + s.SignIn(s.Operator, pb.Scope_SCOPE_ACCOUNT_MANAGE))
	if rows := slices.Compact(slices.Sorted(strings.Lines(out))); len(rows) != 1+103 {
		t.Errorf("%d rows", len(rows))
	}
	operator.sees("hub revoke-gig "+s.Post(servertest.NewKey()).GetGig().GetGigId()+" --reason Spam", "FAILED")
}

func TestEveryHubRPCHasACommandWhoseExampleIsValid(t *testing.T) {
	actions := slices.Concat(hubActions, agentActions, workActions, missionActions, disputeActions, quoteActions, refundActions,
		reportActions, banActions, takedownActions, keyActions, webhookActions, []action{createReportAction, eraseWalletAction, eraseAccountAction})
	handWritten := []string{"token.proto", "journal.proto", "income.proto", "doctor.proto", "export.proto"}
	for name, method := range wire.Methods() {
		file := filepath.Base(method.Input().ParentFile().Path())
		// `prove` asks for its challenge, and consent is a browser's.
		if wire.Dialect(method.Input()) == pb.Dialect_DIALECT_HUB && !slices.Contains(handWritten, file) && file != "oauth_consent.proto" &&
			method.Name() != "CreateOwnershipChallenge" && !slices.ContainsFunc(actions, func(a action) bool { return a.method == name }) {
			t.Errorf("%s has no command", name)
		}
	}
	_, operator, _ := startHub(t)
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
		if cmd.HasSubCommands() {
			return
		}
		line, _, _ := strings.Cut(cmd.Example, "\n")
		line, _, _ = strings.Cut(line, " > ")
		// An example may name what this hub doesn't have, but it must get that far.
		_, err := runCommand(t, append(words(line)[1:], "--wallet", operator.wallet)...)
		if reason := client.ReasonOf(err); err != nil && (reason == 0 || reason == pb.ErrorReason_ERROR_REASON_INTERNAL) {
			t.Errorf("%s: %v", line, err)
		}
	}
	walk(hubCommand())
	walk(operatorCommand())
}
func TestAQuoteIsPaidOnceAndWithinTheBudget(t *testing.T) {
	asset, _ := x402.USDC(x402.BaseSepolia)
	path := filepath.Join(t.TempDir(), "x402.json")
	terms := `{"enabled":true,"service":"capability-report-v1","network":"eip155:84532","asset":"` + asset.Address.Hex() + `","payTo":"` +
		servertest.Address(servertest.NewKey()) + `","amount":"20000","decimals":6,"assetName":"USDC","assetVersion":"2","facilitator":"simulator"}`
	if err := os.WriteFile(path, []byte(terms), 0o600); err != nil {
		t.Fatal(err)
	}
	_, operator, _ := startHub(t, func(c *server.Config) { c.HubX402Config = path })
	buyer := newPerson(t)
	id := fact(buyer.sees(`hub quote create --brief "Data analysis of a dataset"`, "OPEN"), "id")
	buyer.isRefused("hub quote pay "+id+" --max-spend 0.01", "budget")
	buyer.sees("hub quote pay "+id, "SETTLED", "report.brief_digest")
	buyer.sees("hub quote pay "+id+" --max-spend 0", "SETTLED")
	buyer.sees("hub refund request " + id + " --reason Empty")
	operator.sees("hub refund list --unanswered", id, "Empty")
	operator.sees("hub refund answer " + id + " --answer Returned")
	buyer.sees("hub quote show "+id, "Returned")
}
