package mcp_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func fileID(t *testing.T, r result) string {
	t.Helper()
	return decode[struct {
		File struct {
			ID string `json:"file_id"`
		}
	}](t, r.says(t, `"file_id"`).Content[0].Text).File.ID
}

// withGrant calls a tool that names no gig.
func (a *agent) withGrant(name, more string) result {
	a.t.Helper()
	return a.do(name, fmt.Sprintf(`{"grant":%q%s}`, a.grant, more))
}

// uploadSignedIn uploads as a buyer does, before it has a grant.
func (a *agent) uploadSignedIn(arguments string) string {
	a.t.Helper()
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"upload_file","arguments":` + arguments + `}}`
	reply := send(a.t, a.board, http.MethodPost, body, "Authorization", "Bearer "+a.board.SignIn(a.key, pb.Scope_SCOPE_GIG_MANAGE))
	return fileID(a.t, decode[struct{ Result result }](a.t, reply.body).Result)
}

func TestAGigWithFilesIsRevisedAndPaidOnceByToolsAlone(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer, worker := newAgent(t, s), newAgent(t, s)
	input := buyer.uploadSignedIn(`{"name":"in.csv","text":"a,<b>\r\n"}`)
	buyer.do("post_gig", buyer.posting(`,"reward_amount":"50000","max_revisions":2,"files":["`+input+`"]`))
	next := fmt.Sprintf(`{"sender":%q,"wait_seconds":0`, servertest.Address(worker.key))
	worker.do("claim_next_gig", next+"}").says(t, "No gig came")
	worker.do("claim_next_gig", next+`,"supports":["files","revisions"]}`).says(t, input, "in.csv")
	buyer.on("authorize_reward", "")
	worker.withGrant("read_file", `,"file_id":"`+input+`"`).says(t, `"text":"a,<b>\r\n"`, "Untrusted")

	output := fileID(t, worker.withGrant("upload_file", `,"name":"out.bin","data":"/wA="`))
	files := `,"files":["` + output + `"]`
	worker.on("deliver_gig", files).says(t, "DELIVERED", "revise_gig")
	buyer.on("get_result", "").says(t, output, `"delivery":1`)
	buyer.withGrant("read_file", `,"file_id":"`+output+`"`).says(t, `"data":"/wA="`)

	// The same reason and the same files count again only under a new number.
	for number := 1; number <= 2; number++ {
		revise := fmt.Sprintf(`,"reason":"add a header","delivery":%d`, number)
		buyer.on("revise_gig", revise).says(t, "IN_PROGRESS", `"duplicate":false`)
		worker.on("wait_for_gig", `,"wait_seconds":0`).says(t, "add a header", "Untrusted", fmt.Sprint("again with delivery ", number))
		worker.on("deliver_gig", files).says(t, `"duplicate":true`, fmt.Sprint("again with delivery ", number))
		worker.on("deliver_gig", fmt.Sprintf(`%s,"delivery":%d`, files, number)).says(t, "DELIVERED", `"duplicate":false`)
		buyer.on("revise_gig", revise).says(t, "DELIVERED", `"duplicate":true`)
	}
	buyer.on("revise_gig", `,"reason":"more","delivery":3`).refused(t, "WRONG_STATE").says(t, "no revision is left")
	buyer.on("accept_gig", `,"delivery":2`).refused(t, "STALE_DELIVERY").says(t, "get_result")
	buyer.on("accept_gig", `,"delivery":"3"`).says(t, "PAID")
	if b, w := buyer.balance(), worker.balance(); b != "99940000" || w != "100050000" {
		t.Errorf("the buyer has %s and the worker %s", b, w)
	}
}

func TestAPurchaseTakesFilesAloneAndOnlySmallOnesTravelInACall(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	seller, buyer, most := s.Sell(), newAgent(t, s), strings.Repeat("x", 256<<10)
	input := buyer.uploadSignedIn(`{"name":"in.txt","text":"` + most + `"}`)
	buyer.do("buy_offering", buying(seller, `,"files":["`+input+`"]`)).says(t, "result_url")
	worker := serving(t, s, seller)
	worker.withGrant("read_file", `,"file_id":"`+input+`"`).says(t, "call read_file with offset").lacks(t, most)
	worker.withGrant("read_file", `,"whole":true,"file_id":"`+input+`"`).says(t, most)
	worker.withGrant("upload_file", `,"name":"a","text":"x`+most+`"`).refused(t, "BODY_TOO_LARGE").says(t, "256 KiB", "POST /v1/files")
	for bad, field := range map[string]string{
		`"name":"a"`: "text", `"name":"a","text":"a","data":"YQ=="`: "text", `"name":"a","text":7`: "text", `"name":"a","data":"?"`: "data",
		`"text":"a"`: "name", `"name":"../a","text":"a"`: "name", `"name":"a","path":"go.mod"`: "text",
	} {
		worker.withGrant("upload_file", ","+bad).refused(t, "INVALID_REQUEST").says(t, `"field":"`+field+`"`)
	}
	call(t, s, "upload_file", `{"name":"a","text":"a"}`).refused(t, "GRANT_INVALID").says(t, "sign-in token")

	large := s.Upload(servertest.Bearer(t.Context(), worker.grant), "out.txt", most+"x")
	worker.on("deliver_gig", `,"files":["`+large+`"]`)
	buyer.withGrant("read_file", `,"file_id":"`+large+`"`).refused(t, "BODY_TOO_LARGE").says(t, "GET /v1/files/")
	stranger := newAgent(t, s)
	stranger.do("post_gig", stranger.posting(""))
	stranger.withGrant("read_file", `,"file_id":"`+input+`"`).refused(t, "NOT_FOUND")
}
