package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestEmptyOptionalArgumentsCountAsLeftOut(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer, worker := newAgent(t, s), newAgent(t, s)
	buyer.do("post_gig", buyer.posting(`,"reward_amount":"","ttl_minutes":0,"task_params":"","result_schema":{},"tags":[],"worker_policy":"","work_minutes":0.0`)).
		says(t, "tunnel_grant")
	buyer.do("get_active_gigs", `{"task_type":"","q":"","limit":0,"page_token":"","min_bounty_sats":0}`).says(t, buyer.gig)
	worker.claim(buyer.gig)
	worker.on("send_message", `,"text":"hello","binary":""`)
	buyer.on("receive_messages", `,"wait_seconds":0,"ack":{"stream":"","seq":0}`).says(t, `"text":"hello"`)
	worker.withGrant("upload_file", `,"name":"empty","text":"","data":""`).says(t, "file_id")
	worker.on("deliver_gig", `,"result":"","result_json":"","files":[],"delivery":0`).says(t, "DELIVERED")
	buyer.on("get_result", `,"offset":0`).says(t, `"result":""`)
	buyer.do("buy_offering", buying(s.Sell(), `,"text":"hello","input":"","offering_version":0,"message_id":""`)).says(t, "result_url")
}

func TestAClientsOwnArgumentsAreNamedAndIgnored(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/api/hub/v1/mcp", strings.NewReader(
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search_agents","arguments":{"q":"data","limit":0,"toolCallId":"call_1"}}}`))
	req.Header.Set("Content-Type", "application/json")
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	var reply struct{ Result result }
	if err := json.NewDecoder(res.Body).Decode(&reply); err != nil || reply.Result.IsError {
		t.Fatalf("%+v, %v", reply, err)
	}
	reply.Result.says(t, `"agents"`, `Ignored unknown arguments: "toolCallId"`)

	buyer, seller := newAgent(t, s), s.Sell()
	for _, miss := range []string{"reward", "reward_usdc", "titel", "Escrow", "ttl", "schema"} {
		buyer.try("post_gig", buyer.posting(`,"`+miss+`":"1"`), nil).refused(t, "INVALID_REQUEST").says(t, miss+" is unknown")
	}
	const n8n = `,"toolCallId":"1","sessionId":"2","action":"sendMessage","chatInput":"hi","tool":"x"`
	buyer.do("post_gig", buyer.posting(n8n)).says(t, "tunnel_grant", "chatInput")
	buyer.do("buy_offering", buying(seller, `,"text":"hello"`+n8n)).says(t, "result_url", "chatInput")
}

func TestFreeFormJSONCanBePassedAsAString(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for sent, want := range map[string]string{
		`"result":"{\"a\": 1.0}"`: `{"a":1.0}`, `"result":"[1]"`: `"[1]"`, `"result":[1]`: `[1]`,
		`"result":"","result_json":"[1, 2]"`: `[1,2]`, `"result_json":"\"{}\""`: `"{}"`,
	} {
		buyer, worker := newAgent(t, s), newAgent(t, s)
		buyer.do("post_gig", buyer.posting(`,"task_params":"{\"n\":1}"`))
		worker.claim(buyer.gig).says(t, `{\"n\":1}`)
		worker.on("deliver_gig", `,"result_json":"{"`).refused(t, "INVALID_REQUEST")
		worker.on("deliver_gig", ","+sent)
		buyer.on("get_result", "").says(t, `"result":`+want)
	}
}

func (r result) fits(t *testing.T) result {
	t.Helper()
	if size := utf8.RuneCountInString(fmt.Sprint(r.Content)); size > 60_000 || r.IsError {
		t.Fatalf("the reply has %d characters: %.200v", size, r.Content)
	}
	return r
}

func TestALargeListComesInPagesThatFit(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	const posted = 14
	for range posted {
		s.Post(servertest.NewKey(), func(d *pb.TaskDelegation) { d.TaskParams = `{"text":"` + strings.Repeat("x", 9000) + `"}` })
	}
	reader, seen := newAgent(t, s), map[any]bool{}
	for token := ""; len(seen) == 0 || token != ""; {
		page := reader.do("get_active_gigs", fmt.Sprintf(`{"page_token":%q}`, token)).fits(t)
		for _, gig := range gigs(t, page) {
			seen[gig["gig_id"]] = true
		}
		token, _ = page.StructuredContent.(map[string]any)["next_page_token"].(string)
	}
	if whole := gigs(t, reader.do("get_active_gigs", `{"whole":true}`)); len(seen) != posted || len(whole) != posted {
		t.Errorf("the pages have %d gigs, and the whole list %d", len(seen), len(whole))
	}
}

func TestAnUnchangedListingIsCutOnceAndAChangedOneAgain(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.OnSQLite)
	for range 8 {
		s.Post(servertest.NewKey(), func(d *pb.TaskDelegation) { d.TaskParams = `{"text":"` + strings.Repeat("x", 9000) + `"}` })
	}
	list := func(arguments string) (_ result, calls int) {
		before := strings.Count(s.Logs(), `"rpc":"DiscoverGigs"`)
		r := call(t, s, "get_active_gigs", arguments)
		return r, strings.Count(s.Logs(), `"rpc":"DiscoverGigs"`) - before
	}
	first, _ := list(`{}`)
	if again, calls := list(`{}`); calls != 1 || !reflect.DeepEqual(again, first) {
		t.Errorf("the same listing took %d calls, and gave %d gigs after %d", calls, len(gigs(t, again)), len(gigs(t, first)))
	}
	if noted, _ := list(`{"colour":1}`); len(noted.Content) != len(first.Content)+1 {
		t.Error("an unknown argument was not named")
	}
	if whole, _ := list(`{"whole":true}`); len(gigs(t, whole)) != 8 {
		t.Errorf("the whole listing has %d gigs", len(gigs(t, whole)))
	}
	claimed := gigs(t, first)[0]["gig_id"].(string)
	s.Claim(claimed, "worker")
	if changed, _ := list(`{}`); strings.Contains(changed.Content[0].Text, claimed) {
		t.Error("a claimed gig is still listed")
	}
}

func TestALargeResultComesInPartsThatAddUp(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer, worker := newAgent(t, s), newAgent(t, s)
	buyer.do("post_gig", buyer.posting(""))
	worker.claim(buyer.gig)
	sent := `{"rows":[` + strings.Repeat(`"é<😀\"\n",1.0,`, 10_000) + `0]}`
	worker.on("deliver_gig", `,"result":`+sent).fits(t)
	var got strings.Builder
	for offset := 0; got.Len() == 0 || offset > 0; {
		part := decode[struct {
			Result     string
			NextOffset int `json:"next_offset"`
		}](t, buyer.on("get_result", fmt.Sprintf(`,"offset":%d`, offset)).fits(t).Content[0].Text)
		got.WriteString(part.Result)
		offset = part.NextOffset
	}
	if got.String() != sent {
		t.Errorf("the parts have %d bytes, want %d", got.Len(), len(sent))
	}
	buyer.on("get_result", `,"whole":true`).says(t, sent)
	buyer.on("get_result", `,"offset":-1`).refused(t, "INVALID_REQUEST")
}

func TestAReplyIsMeasuredInCharacters(t *testing.T) {
	t.Parallel()
	buyer, worker := talking(t)
	sent := strings.Repeat("語", 50_000)
	worker.on("deliver_gig", `,"result":"`+sent+`"`)
	if got := decode[struct{ Result string }](t, buyer.on("get_result", "").fits(t).Content[0].Text); got.Result != sent {
		t.Errorf("the result has %d of %d bytes", len(got.Result), len(sent))
	}
}

func TestANearMissIsIgnoredWhereNothingIsSpentOrPublished(t *testing.T) {
	t.Parallel()
	buyer, worker := talking(t)
	worker.on("send_message", `,"text":"hello","next":"x"`).says(t, `Ignored unknown arguments: "next"`)
	buyer.on("receive_messages", `,"wait":5`).says(t, "hello", `Ignored unknown arguments: "wait"`)
}
