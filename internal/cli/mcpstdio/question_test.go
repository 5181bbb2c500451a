package mcpstdio_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestHireReturnsAWorkersQuestionOnceAndGoesOnAfterTheAnswer(t *testing.T) {
	board, home := servertest.Start(t), t.TempDir()
	buyer, worker := start(t, board.URL, home, "--max-spend", "1"), start(t, board.URL, t.TempDir())
	hired := make(chan answer, 1)
	go func() {
		hired <- buyer.try("hire", object{"text": "translate this", "reward_amount": "50000", "wait_seconds": 20})
	}()
	id := worker.claim()
	worker.call("send_message", object{"gig_id": id, "text": `{"type":"progress","text":"reading"}`})
	worker.call("send_message", object{"gig_id": id, "text": "Into which language?"})
	buyer.expect(<-hired, false, "Into which language?", `"untrusted"`, "send_message", "resume_hire", id).lacks(t, "reading")

	buyer.kill()
	buyer, now := start(t, board.URL, home, "--max-spend", "1"), object{"gig_id": id, "wait_seconds": 0}
	buyer.call("resume_hire", now, "no result yet").lacks(t, "language")
	buyer.call("send_message", object{"gig_id": id, "text": "French"})
	worker.call("receive_messages", now, "French")
	worker.call("send_message", object{"gig_id": id, "text": "Formal?"})
	buyer.call("resume_hire", now, "Formal?").lacks(t, "language")
	worker.call("deliver_gig", object{"gig_id": id, "result": "traduisez ceci"})
	buyer.call("resume_hire", now, "traduisez ceci").lacks(t, "Formal")
}

func TestAPurchaseReturnsItsSellersQuestion(t *testing.T) {
	board := servertest.Start(t)
	seller, buyer := board.Sell(), start(t, board.URL, t.TempDir(), "--max-spend", "1")
	bought := make(chan answer, 1)
	go func() { bought <- buyer.try("buy_offering", purchase(seller, object{"wait_seconds": 20})) }()
	worker := board.Take(seller)
	board.OK(board.JoinAs(worker).TrySend(party.Text("How loud?")))
	buyer.expect(<-bought, false, "How loud?", "resume_hire", worker.Gig)
}

func (a answer) lacks(t *testing.T, part string) {
	t.Helper()
	if strings.Contains(a.text, part) {
		t.Errorf("%s is in %s", part, a.text)
	}
}

func TestALongQuestionIsReadToItsEnd(t *testing.T) {
	board := servertest.Start(t)
	buyer, worker := start(t, board.URL, t.TempDir(), "--max-spend", "1"), start(t, board.URL, t.TempDir())
	id := buyer.call("hire", object{"text": "translate this", "wait_seconds": 0}).GigID
	worker.claim()
	long := strings.Repeat("0123456789", 6500)
	for _, text := range []string{`{"type":"progress"}`, long, "Formal?"} {
		worker.call("send_message", object{"gig_id": id, "text": text})
	}
	got, a := "", buyer.call("resume_hire", object{"gig_id": id, "wait_seconds": 0})
	for {
		var part struct {
			Frames     []struct{ Text string }
			NextOffset int `json:"next_offset"`
		}
		if err := json.Unmarshal([]byte(a.text), &part); err != nil || len(a.text) > 60_000 {
			t.Fatalf("a reply of %d bytes: %v", len(a.text), err)
		}
		if len(part.Frames) == 0 {
			break
		}
		got += part.Frames[0].Text
		a = buyer.call("receive_messages", object{"gig_id": id, "wait_seconds": 0, "offset": part.NextOffset})
	}
	if got != long+"Formal?" {
		t.Errorf("the parts have %d characters", len(got))
	}
}
