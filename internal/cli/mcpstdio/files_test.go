package mcpstdio_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func (h *host) upload(arguments object) []string {
	h.t.Helper()
	return []string{h.call("upload_file", arguments).File.ID}
}

// saved has a file saved, and gives what is then on disk.
func (h *host) saved(gigID, fileID, wantPath string) string {
	h.t.Helper()
	quoted, _ := json.Marshal(wantPath)
	h.call("read_file", object{"gig_id": gigID, "file_id": fileID, "save": true}, `"path":`+string(quoted), `"untrusted"`)
	content, err := os.ReadFile(wantPath)
	if err != nil {
		h.t.Fatal(err)
	}
	return string(content)
}

func TestAHireWithFilesIsRevisedAndPaidWithOneCheque(t *testing.T) {
	board, mine, theirs := servertest.Start(t), t.TempDir(), t.TempDir()
	buyer, worker := start(t, board.URL, t.TempDir(), "--max-spend", "0.06", "--folder", mine), start(t, board.URL, t.TempDir(), "--folder", theirs)
	large := strings.Repeat("\xff", 2<<20)
	board.OK(os.WriteFile(filepath.Join(mine, "scan.pdf"), []byte(large), 0o600))
	input := buyer.upload(object{"path": filepath.Join(mine, "scan.pdf")})
	id := buyer.call("hire", object{
		"text": "make a table", "files": input, "reward_amount": "50000", "max_revisions": 3, "work_minutes": 1440, "review_minutes": 1440, "wait_seconds": 0,
	}).GigID
	this := object{"gig_id": id}
	start(t, board.URL, t.TempDir()).call("claim_next_gig", object{"wait_seconds": 0}, "nothing was claimed") // it has no folder
	worker.claim()
	worker.refuses("read_file", object{"gig_id": id, "file_id": input[0]}, "256 KiB", "save true")
	if worker.saved(id, input[0], filepath.Join(theirs, id, "scan.pdf")) != large {
		t.Error("the worker got other bytes")
	}
	first := worker.upload(object{"gig_id": id, "name": "table.csv", "text": "1,2"})
	worker.call("deliver_gig", object{"gig_id": id, "result": nil, "files": first})
	buyer.call("resume_hire", this, first[0], "revise_gig with delivery 1", "`files`")
	buyer.call("read_file", object{"gig_id": id, "file_id": first[0]}, `"text":"1,2"`, "`text`")
	buyer.saved(id, first[0], filepath.Join(mine, id, "table.csv"))

	// The cheque must outlast three slow reviews and three slow revisions.
	var latest []string
	for number := 1; number <= 3; number++ {
		board.Advance(23 * time.Hour)
		buyer.call("revise_gig", object{"gig_id": id, "reason": "add a header", "delivery": number}, `"duplicate":false`, "resume_hire")
		buyer.call("resume_hire", object{"gig_id": id, "wait_seconds": 0}, "is revising").lacks(t, `"result"`)
		worker.call("wait_for_gig", object{"gig_id": id, "wait_seconds": 0}, "add a header", `"untrusted"`, "deliver_gig again")
		board.Advance(23 * time.Hour)
		board.OK(os.WriteFile(filepath.Join(theirs, "table.csv"), []byte("a,b\n1,2"), 0o600))
		latest = worker.upload(object{"gig_id": id, "path": "table.csv"})
		worker.call("deliver_gig", object{"gig_id": id, "result": nil, "files": latest, "delivery": number}, "DELIVERED")
	}
	buyer.call("resume_hire", this, `"delivery":4`, `"deliveries"`).lacks(t, "revise_gig")
	if got := buyer.saved(id, latest[0], filepath.Join(mine, id, "table-2.csv")); got != "a,b\n1,2" {
		t.Errorf("the buyer got %q", got)
	}
	buyer.refuses("accept_gig", object{"gig_id": id, "delivery": 1}, "STALE_DELIVERY")
	buyer.call("accept_gig", object{"gig_id": id, "delivery": 4}, "PAID")
	buyer.call("get_budget", nil, `"spent":"60000"`)
}

func TestAPurchaseWithFilesIsRevisedForOnePrice(t *testing.T) {
	board := servertest.Start(t)
	seller := board.Sell(func(o *pb.PublishOfferingRequest) {
		o.AutoAccept, o.MaxRevisions, o.WorkMinutes = new(false), new(int32(3)), new(int32(600))
	})
	buyer := start(t, board.URL, t.TempDir(), "--max-spend", "0.01")
	input := buyer.upload(object{"name": "in.bin", "data": "/wA="})
	id := buyer.call("buy_offering", purchase(seller, object{"text": nil, "files": input})).GigID
	worker := board.Take(seller)
	if got, err := board.Download(board.WithGrant(worker), input[0]); got != "\xff\x00" {
		t.Errorf("the seller got %q, %v", got, err)
	}
	shout(board, worker)
	buyer.call("revise_gig", object{"gig_id": id, "reason": "louder", "delivery": 1}, "IN_PROGRESS")
	again := worker.Action(pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	again.MessageId, again.Payload.Result = "the revision", new(`"HELLO!"`)
	_, err := board.ActOnGig(board.WithGrant(worker), again)
	board.OK(err)
	buyer.call("resume_hire", object{"gig_id": id}, `"result":"HELLO!"`)
	buyer.call("accept_gig", object{"gig_id": id}, "PAID")
	buyer.call("get_budget", nil, `"spent":"10000"`)
	buyer.refuses("read_file", object{"gig_id": id, "file_id": input[0], "save": true}, "without --folder")
	buyer.refuses("read_file", object{"gig_id": id, "file_id": id}, "NOT_FOUND")
	buyer.refuses("upload_file", object{"path": "in.bin"}, "without --folder")
}

func TestOnlyPlainFilesInsideTheGrantedFolderAreReached(t *testing.T) {
	board, home, parent := servertest.Start(t, func(c *server.Config) { c.PostFee = "0" }), t.TempDir(), t.TempDir()
	granted, wallet := filepath.Join(parent, "granted"), filepath.Join(home, "keys.wallet")
	in := func(name string) string { return filepath.Join(granted, name) }
	board.OK(os.MkdirAll(in("sub"), 0o700))
	start(t, board.URL, home)
	h := start(t, board.URL, home, "--folder", granted, "--wallet", wallet)
	board.OK(errors.Join(
		os.WriteFile(in("../outside"), nil, 0o600), os.WriteFile(in(".env"), nil, 0o600), os.WriteFile(in("sub/a.txt"), []byte("a"), 0o600),
		os.Symlink(wallet, in("soft")), os.Link(wallet, in("hard")), syscall.Mkfifo(in("pipe"), 0o600),
	))
	for path, why := range map[string]string{
		"../outside": "outside it", wallet: "outside it", "soft": "escapes", "hard": "secrets", ".env": "hidden", "sub/../.env": "hidden",
		"pipe": "not a regular file", "sub": "not a regular file", "missing": "no such file",
	} {
		h.refuses("upload_file", object{"path": path}, "path must be a file in", why)
	}
	h.refuses("upload_file", object{"path": "sub/a.txt", "text": "b"}, "must be left out")

	input := h.upload(object{"path": "./sub/a.txt"})
	id := h.call("hire", object{"text": "read this", "files": input, "wait_seconds": 0}).GigID
	board.OK(os.Symlink(parent, in(id)))
	h.refuses("read_file", object{"gig_id": id, "file_id": input[0], "save": true}, id)
	if _, err := os.Stat(in("../a.txt")); err == nil {
		t.Error("a link led a file out of the folder")
	}

	board.OK(os.Symlink(home, in("home")))
	for _, folder := range []string{home, in("home"), filepath.Join(home, ".config", "automata", "gigs")} {
		cmd := binarytest.Command(t, "mcp", "--url", board.URL, "--folder", folder)
		cmd.Env = []string{"HOME=" + home}
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "must not reach") {
			t.Errorf("--folder %s gave %s, %v", folder, out, err)
		}
	}
}
