package cli

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

func (u user) read(name string) []byte {
	u.t.Helper()
	content, err := os.ReadFile(filepath.Join(u.home, name))
	if err != nil {
		u.t.Fatal(err)
	}
	return content
}

func TestA50MBFileIsGzippedForItsBuyerAndNoThirdWallet(t *testing.T) {
	t.Parallel()
	s, seller, buyer := startMarket(t)
	// A short period keeps gzip quick.
	period := make([]byte, 10_000)
	if _, err := rand.NewChaCha8([32]byte{}).Read(period); err != nil {
		t.Fatal(err)
	}
	content := bytes.Repeat(period, 5_000)
	buyer.write("big.log", string(content))
	_, ref := seller.sell("--name", "gzip", "--price", "0.01", "--", "sh", "-c", `for f in "$GIG_INPUT_DIR"/*; do gzip -1 < "$f" > "$GIG_OUTPUT_DIR/${f##*/}.gz"; done`)

	buy := buyer.start(nil, "buy", "--attach", "big.log", "--out", "results", ref)
	id := buy.says("is gig ")
	buy.ends(0)
	unpacked, err := gzip.NewReader(bytes.NewReader(buyer.read("results/big.log.gz")))
	if err != nil {
		t.Fatal(err)
	}
	if back, err := io.ReadAll(unpacked); err != nil || !bytes.Equal(back, content) {
		t.Errorf("it unpacks to %d other bytes: %v", len(back), err)
	}
	contains(t, seller.run("wallet"), " 100.01 USDC")

	var (
		shown  pb.GetGigResponse
		result pb.GetGigResultResponse
	)
	if err := errors.Join(
		wire.UnmarshalReply([]byte(buyer.run("gigs", "show", "--json", id)), &shown),
		wire.UnmarshalReply([]byte(buyer.run("gigs", "result", "--json", "--out", "again", id)), &result),
	); err != nil {
		t.Fatal(err)
	}
	files := append(shown.GetGig().GetFiles(), result.GetFiles()...)
	if len(files) != 2 || !bytes.Equal(buyer.read("again/big.log.gz"), buyer.read("results/big.log.gz")) {
		t.Fatalf("the buyer sees the files %v, or saved other bytes the second time", files)
	}
	third, err := client.New(s.URL, client.Config{Wallet: client.NewWallet(servertest.NewKey())})
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if err := third.Files().Download(t.Context(), file, io.Discard); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_NOT_FOUND {
			t.Errorf("a third wallet asked for %s, and got %v", file.GetName(), err)
		}
	}
}

// revisingCommand answers "draft" at first, and then with the reason of the revision. A file has the same.
const revisingCommand = `printf %s "${GIG_REVISION_REASON:-draft}" | tee "$GIG_OUTPUT_DIR/answer.txt"`

func TestAFirstAnswerFailsTheCheckAndTheSecondIsPaidOnce(t *testing.T) {
	t.Parallel()
	_, worker, buyer := startMarket(t)
	worker.start(nil, "work", "--", "sh", "-c", revisingCommand)
	post := buyer.start(nil, "post", "--reward", "0.05", "--max-revisions", "2", "--out", "out",
		"--check", `echo just for me >&2; grep -q totals && grep -q totals "$GIG_OUTPUT_DIR/answer.txt" || { echo add the totals; exit 1; }`, "sum up")
	post.says("the check failed: add the totals")
	if out := post.ends(0); out != "add the totals" || string(buyer.read("out/answer.txt")) != out {
		t.Errorf("got %q, and the file has %q", out, buyer.read("out/answer.txt"))
	}
	contains(t, worker.run("wallet"), " 100.05 USDC")
	contains(t, buyer.run("wallet"), " 99.94 USDC")
}

func TestABrokenCheckAnswersNothingAndAFailingOneEndsInADispute(t *testing.T) {
	t.Parallel()
	_, seller, buyer := startMarket(t)
	_, ref := seller.sell("--name", "draft", "--price", "0.01", "--auto-accept=false", "--max-revisions", "2", "--", "sh", "-c", revisingCommand)
	buyer.write("in.txt", "mine")
	buy := func(check string) string { return buyer.fails("buy", "--attach", "in.txt", "--check", check, ref) }

	said := buy("exit 3")
	contains(t, said, "exit status 3", "silence accepts it at 20", "--check 'exit 3'")
	_, id, _ := strings.Cut(said, "--resume ")
	id = strings.Fields(id)[0]
	contains(t, buyer.run("gigs", "revise", id, "--reason", "by hand"), "IN_PROGRESS")

	// The same purchase goes on, with the files that it has.
	contains(t, buy("false"), id, "no revision is left", "DISPUTED")
	contains(t, buyer.run("gigs", "result", "--json", id), `"result":"check failed"`, `"reason":"by hand"`, `"delivery":3`)
	contains(t, buyer.run("wallet"), " 100 USDC")
}

func TestACheckThatOutlastsTheReviewTimeIsNotReportedAsPassed(t *testing.T) {
	t.Parallel()
	s, worker, buyer := startMarket(t)
	worker.start(nil, "work", "cat")
	if err := syscall.Mkfifo(filepath.Join(buyer.home, "gate"), 0o600); err != nil {
		t.Fatal(err)
	}
	post := buyer.start(nil, "post", "--reward", "0.05", "--check", "cat gate; exit 1", "slow")
	post.says("DELIVERED")
	gate, err := os.OpenFile(filepath.Join(buyer.home, "gate"), os.O_WRONLY, 0) // waits for the check
	if err != nil {
		t.Fatal(err)
	}
	s.Advance(11 * time.Minute)
	if err := gate.Close(); err != nil {
		t.Fatal(err)
	}
	post.says("has not passed the check")
	contains(t, post.ends(1), "slow")
}

func TestABatchSavesEachItemsFilesInItsOwnFolder(t *testing.T) {
	t.Parallel()
	_, seller, buyer := startMarket(t)
	_, ref := seller.sell("--name", "join", "--price", "0.01", "--", "sh", "-c", `cat "$GIG_INPUT_DIR/head.txt" - > "$GIG_OUTPUT_DIR/letter.txt"`)
	buyer.write("head.txt", "Dear ")
	buyer.write("names.txt", "Ann\n\nBo\n")
	command := []string{"buy", "--batch", "names.txt", "--attach", "head.txt", ref}
	forgot := buyer.start(nil, command...)
	forgot.says("with --out")
	forgot.ends(0)
	for _, names := range []string{"Ann Bo", "Cy Ann Bo"} {
		buyer.write("names.txt", strings.ReplaceAll(names, " ", "\n"))
		rows := parseRows(t, buyer.run(append(command, "--out", "out")...))
		for i, name := range strings.Fields(names) {
			path := "out/" + rows[i].GigID + "/letter.txt"
			if rows[i].Files[0].Path != path || string(buyer.read(path)) != "Dear "+name {
				t.Errorf("the letter to %s is not at %s: %+v", name, path, rows[i])
			}
		}
	}
	contains(t, buyer.run("wallet"), " 99.97 USDC")
}

func TestACheckDiesWithItsBuyerAndTheNextRunErasesItsFiles(t *testing.T) {
	t.Parallel()
	_, worker, buyer := startMarket(t)
	worker.start(nil, "work", "--", "sh", "-c", `echo {} > "$GIG_OUTPUT_DIR/grant.json"`)
	path := filepath.Join(buyer.home, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	post := buyer.start(nil, "post", "--check", `{ sleep 20 && echo survived & echo "$GIG_OUTPUT_DIR"; wait; } >pipe`, "x")
	pipe, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	said := bufio.NewScanner(pipe)
	said.Scan()
	delivered := filepath.Join(said.Text(), "grant.json")
	buyer.run("post", "another")
	if _, err := os.Stat(delivered); err != nil {
		t.Errorf("a running check lost its files: %v", err)
	}

	if err := post.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	post.ends(-1)
	if said.Scan() {
		t.Errorf("a process of the check %s", said.Text())
	}
	buyer.run("post", "a third")
	if _, err := os.Stat(delivered); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%s is left: %v", delivered, err)
	}
}
