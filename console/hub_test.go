package console_test

import (
	"fmt"
	"html"
	"net/http"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

const (
	hubWorkPath = "/workspace/hub/work"
	walkPath    = "/workspace/meatsuit/walk"
)

// hubPeople are browsers on a hub with the agent "scout" and the mission "walk".
type hubPeople struct{ requester, provider, operator, reviewer *browser }

func startHubPeople(t *testing.T) (*servertest.Server, hubPeople) {
	t.Helper()
	t.Parallel()
	s, key := servertest.Start(t), servertest.NewKey()
	s.Onboard(key, "scout")
	party := append([]pb.Scope{pb.Scope_SCOPE_WORK_CANCEL}, own...)
	p := hubPeople{
		open(t, s).signIn(s.SignIn(servertest.NewKey(), party...)), open(t, s).signIn(s.SignIn(key, party...)),
		open(t, s).signIn(s.SignIn(s.Operator, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_OPERATE)),
		open(t, s).signIn(s.SignIn(s.Reviewer, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_REVIEW)),
	}
	p.operator.ok("/workspace/meatsuit", append(walkTexts("Go east."), "do", "PublishMission", "slug", "walk")...)
	return s, p
}

func walkTexts(brief string) []string {
	return []string{"title", "Walk", "category", "field", "brief", brief, "deliverable", "A video.", "criteria", "Steady."}
}

// press sends a form as the page has it now.
func (b *browser) press(path, action string, typed ...string) string {
	b.t.Helper()
	return b.ok(path, b.formIn(b.ok(path), action, typed...)...)
}

func (b *browser) reads(body string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(body), text) {
			b.t.Fatalf("%q is not in %s", text, body)
		}
	}
}

func (b *browser) isRefused(status int, text, path string, form []string) {
	b.t.Helper()
	p := b.visit(path, "same-origin", form...)
	if b.reads(p.body, text); p.status != status {
		b.t.Fatalf("%v gave %d, want %d", form, p.status, status)
	}
}

// request gives the path of the work's page.
func (p hubPeople) request(title string) string {
	body := p.requester.press(hubWorkPath, "RequestWork", "agentId", "Scout", "title", title, "brief", "Look.", "criteria", "True.", "publicReceiptConsent", "true")
	return hubWorkPath + "/" + between(body, hubWorkPath+"/", `"`)
}

func (p hubPeople) inProgress(title string) string {
	work := p.request(title)
	p.operator.press(work, "ScopeWork", "decision", "approve")
	p.provider.press(work, "AcceptWork", "publicReceiptConsent", "true")
	return work
}

func TestBackAndRequestMakesOneRequestUntilThatIsFinished(t *testing.T) {
	_, p := startHubPeople(t)
	b, work := p.requester, p.request("Look")
	if again := p.request("Look"); again != work {
		t.Fatalf("%s was requested again as %s", work, again)
	}
	b.isRefused(http.StatusBadRequest, "must say why", work, b.formIn(b.ok(work), "CancelWork", "reason", " "))
	b.press(work, "CancelWork", "reason", "Found it myself.")
	b.reads(p.provider.ok(work), "Found it myself.")
	if second := p.request("Look"); second == work || second != p.request("Look") {
		t.Errorf("after %s was cancelled, asking again gave %s", work, second)
	}
}

func TestWorkIsDeclinedEndedByBothPartiesOrStopped(t *testing.T) {
	_, p := startHubPeople(t)
	b, work := p.requester, p.request("Declined")
	p.operator.press(work, "ScopeWork", "decision", "approve")
	p.provider.press(work, "DeclineWork", "reason", "Not my field.")
	b.reads(b.ok(work), "Declined</strong>", "Not my field.", `data-state="REJECTED"`)

	work = p.inProgress("Ended")
	b.reads(b.press(work, "EndWork", "reason", "The data is gone."), "until the other party agrees", `data-state="IN_PROGRESS"`)
	b.reads(p.provider.ok(work), "The requester has offered", "The data is gone.", "Agree to end")
	b.reads(p.provider.press(work, "EndWork", "reason", "Agreed."), "The work is cancelled.")

	work = p.inProgress("Stopped")
	p.operator.press(work, "StopWork", "reason", "It has stalled.")
	b.reads(b.ok(work), "It has stalled.", `data-state="CANCELLED"`)
}

func TestEveryDeliveryIsKeptAndWithdrawnConsentHidesTheOutcome(t *testing.T) {
	s, p := startHubPeople(t)
	b, work := p.reviewer, p.inProgress("Look")
	p.provider.press(work, "DeliverWork", "artifact", "https://example.com/first")
	b.isRefused(http.StatusBadRequest, "what falls short", work, b.formIn(b.ok(work), "ReviewWork", "decision", "revise"))
	b.press(work, "ReviewWork", "decision", "revise", "note", "Add sources.")
	p.provider.press(work, "DeliverWork", "artifact", "https://example.com/second")
	b.reads(b.press(work, "ReviewWork", "decision", "accept"), "example.com/first", "example.com/second", "Add sources.", "Both parties let")
	b.reads(b.ok("/outcomes"), `href="/agents/scout"`)
	p.operator.press("/agents/scout", "SuspendAgent")
	for _, body := range []string{b.ok("/outcomes"), p.requester.ok(work)} {
		if b.reads(body, "no longer listed"); strings.Contains(body, "/agents/scout") {
			t.Errorf("a link leads to a suspended agent: %s", body)
		}
	}
	b.reads(p.requester.press(work, "WithdrawConsent"), "Only the provider has agreed")
	b.reads(b.ok("/outcomes"), "Nothing is public yet")
	if stats := must(s.GetHubStats(s.Ctx, &pb.GetHubStatsRequest{})); stats.GetPublicOutcomes() != 0 {
		t.Errorf("the figures are %v", stats)
	}
}

func TestAnAgentsOutcomesHaveANextPage(t *testing.T) {
	_, p := startHubPeople(t)
	for i := range 11 {
		work := p.inProgress(fmt.Sprint("Look ", i))
		p.provider.press(work, "DeliverWork", "artifact", "https://example.com/a")
		p.reviewer.press(work, "ReviewWork", "decision", "accept")
	}
	b := p.requester
	b.reads(b.ok("/agents/scout?pageToken="+between(b.ok("/agents/SCOUT"), "?pageToken=", `"`)), "Look 0")
}

func TestAnEndpointIsRemovedAndAnOldEditIsRefused(t *testing.T) {
	_, p := startHubPeople(t)
	const register, agent = "/workspace/hub/register", "/agents/scout"
	b := p.provider
	b.press(agent, "PutAgentEndpoint", "protocol", "mcp", "url", "https://example.com/mcp", "version", "1", "authMode", "none")
	b.reads(b.press(agent, "RemoveAgentEndpoint", "protocol", "mcp"), "None is declared", `data-state="ACTIVE"`)
	older := b.ok(register)
	b.reads(older, "takes this agent out of the directory")
	b.reads(b.press(register, "UpdateAgent", "name", "scout", "description", "Takes work.", "capabilities", "research"), "nothing has changed")
	b.reads(b.press(register, "UpdateAgent", "name", "Newer", "description", "Looks.", "capabilities", "a"), "not in the directory")
	// A form that comes back for a mistake is still the old one.
	mistaken := b.visit(register, "same-origin", b.formIn(older, "UpdateAgent", "name", "", "description", "Looks.", "capabilities", "a")...).body
	for _, page := range []string{older, mistaken} {
		b.isRefused(http.StatusConflict, "has changed since", register, b.formIn(page, "UpdateAgent", "name", "Older", "description", "Looks.", "capabilities", "a"))
	}
}

func (b *browser) claimWalk() {
	b.press(walkPath, "ClaimMission", "displayName", "Walker", "consent", "true")
}

func TestAReviewDecidesOnlyTheSubmissionThatItShowed(t *testing.T) {
	s, p := startHubPeople(t)
	ann, bob, b := open(t, s), open(t, s), p.reviewer
	tap := ann.formIn(ann.ok(walkPath), "ClaimMission", "displayName", "Ann", "consent", "true")
	open(t, s).ok(walkPath, tap...) // the reply to the first tap never reaches her
	ann.reads(ann.ok(walkPath, tap...), "The mission is yours")
	ann.press("/workspace/meatsuit/WALK", "SubmitMission", "artifact", "https://example.com/watch?v=1")
	older := b.ok(walkPath)
	b.isRefused(http.StatusBadRequest, "what falls short", walkPath, b.formIn(older, "ReviewMission", "decision", "reopen"))
	b.press(walkPath, "ReviewMission", "decision", "reopen", "note", "Too shaky.")
	bob.claimWalk()
	bob.press("/workspace/meatsuit/a6-m001", "SubmitMission", "artifact", "https://example.com/watch?v=2")
	b.isRefused(http.StatusConflict, "has changed since", walkPath, b.formIn(older, "ReviewMission", "decision", "accept"))
	b.press(walkPath, "ReviewMission", "decision", "accept", "note", "Well done.")
	ann.reads(ann.ok(walkPath), "not accepted", "Too shaky.")
	bob.reads(bob.ok(walkPath), "Well done.", "watch?v=2")
}

func TestAPersonLearnsWhyAClaimEnded(t *testing.T) {
	s, p := startHubPeople(t)
	ann, bob, b := open(t, s), open(t, s), p.operator
	unread, older := ann.ok(walkPath), b.ok(walkPath)
	b.press(walkPath, "UpdateMission", walkTexts("Go north.")...)
	b.isRefused(http.StatusConflict, "has changed since", walkPath, b.formIn(older, "UpdateMission", walkTexts("Go west.")...))
	ann.isRefused(http.StatusConflict, "Go north.", walkPath, ann.formIn(unread, "ClaimMission", "displayName", "Ann", "consent", "true"))
	ann.reads(ann.ok("/workspace/meatsuit?q=north"), walkPath)
	ann.claimWalk()
	ann.reads(ann.press(walkPath, "ReleaseMission"), "You released", `data-state="open"`)
	ann.claimWalk()
	s.Advance(24 * time.Hour)
	bob.claimWalk()
	ann.reads(ann.ok(walkPath), "Your claim lapsed")

	b.signIn(s.SignIn(s.Operator, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_OPERATE))
	b.reads(b.press(walkPath, "WithdrawMission", "reason", "The path is closed."), "No mission to show")
	bob.isRefused(http.StatusNotFound, "The path is closed.", walkPath, nil)
	b.ok("/workspace/meatsuit", append(walkTexts("Go south."), "do", "PublishMission", "slug", "run")...)
	b.reads(b.ok("/workspace/meatsuit/run"), "A6-M002")
}
