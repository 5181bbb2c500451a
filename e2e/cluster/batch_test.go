package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/auth/wallet"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/party"
)

const (
	// sellerScript gives the buyer's file back. It fails on one input, and puts a text in capitals only when it is asked again.
	sellerScript = `text=$(cat); [ "$text" != fail ] || exit 1; cp "$GIG_INPUT_DIR/in" "$GIG_OUTPUT_DIR"
		if [ -n "$GIG_REVISION_REASON" ]; then printf %s "$text" | tr a-z A-Z; else printf %s "$text"; fi`
	// buyerCheck wants capitals, and is never content with one input.
	buyerCheck = `! grep -q -e '[[:lower:]]' -e WRONG`
)

// lines are those of every batch, with how each must end.
var lines = []struct{ input, status string }{
	{"ONE", "accepted"}, {"two", "accepted"}, {"WRONG", "disputed"}, {"THREE", "accepted"}, {"fail", "failed"}, {"four", "accepted"},
}

// A batch is one wallet's `automata buy --batch`. Its home folder has the command's files.
type batch struct {
	home, buyer string
	escrow      bool
	items       []item
}

// item is a line of the command's output.
type item struct {
	Status string
	Result any
	Gig    string `json:"gig_id"`
	Files  []struct{ Path string }
}

// command prepares a run in a home folder. Only ctx ends it early, as kill -9 does.
func (r *run) command(ctx context.Context, home string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binarytest.Command(r.t).Path, args...)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "AUTOMATA_URL=" + r.balancer.URL, "AUTOMATA_WALLET=wallet.json"}
	return cmd
}

// newHome gives a folder with a new wallet.
func (r *run) newHome() (home, address string, _ error) {
	home = r.t.TempDir()
	key, err := wallet.Open(filepath.Join(home, "wallet.json"), "")
	if err != nil {
		return "", "", err
	}
	return home, party.Address(key), nil
}

func (b *batch) attachment() []byte { return bytes.Repeat([]byte(b.buyer), 1000) }

// buyBatch runs the same command until every line has ended. It kills one run in three.
func (a actor) buyBatch(ctx context.Context, seller string) (_ *batch, err error) {
	b := &batch{escrow: a.oneIn(2)}
	if b.home, b.buyer, err = a.newHome(); err != nil {
		return nil, err
	}
	var inputs strings.Builder
	for _, line := range lines {
		fmt.Fprintln(&inputs, line.input)
	}
	if err := errors.Join(os.WriteFile(filepath.Join(b.home, "lines"), []byte(inputs.String()), 0o600),
		os.WriteFile(filepath.Join(b.home, "in"), b.attachment(), 0o600)); err != nil {
		return nil, err
	}
	var told bytes.Buffer
	for ; ctx.Err() == nil; time.Sleep(retryPause) {
		life, kill := context.WithCancel(ctx)
		if a.oneIn(3) {
			time.AfterFunc(time.Duration(a.luck.Int64N(int64(time.Second))), kill)
		}
		cmd := a.command(life, b.home, "buy", seller+"/shout", "--batch", "lines", "--attach", "in", "--out", "out",
			"--check", buyerCheck, fmt.Sprint("--escrow=", b.escrow))
		cmd.Stderr = &told
		output, _ := cmd.Output() // the status is 1 even so, since lines fail
		if kill(); cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
			a.add("batches: killed", 1)
		} else if b.read(output) {
			return b, nil
		} else {
			a.add("batches: stopped early", 1)
		}
	}
	return nil, fmt.Errorf("the batch of %s never ended:\n%s", b.buyer, &told)
}

// read reports whether a run has printed an ending for every line.
func (b *batch) read(output []byte) bool {
	b.items = nil
	for line := range bytes.Lines(output) {
		var next item
		if json.Unmarshal(line, &next) == nil {
			b.items = append(b.items, next)
		}
	}
	return len(b.items) == len(lines) && !slices.ContainsFunc(b.items, func(i item) bool { return i.Status == "pending" || i.Status == "delivered" })
}

// flaws names the lines that didn't end as they must, with their result and the buyer's file.
func (b *batch) flaws() (found []string) {
	for n, got := range b.items {
		var file []byte
		if len(got.Files) == 1 {
			path := got.Files[0].Path
			if !filepath.IsAbs(path) {
				path = filepath.Join(b.home, path)
			}
			file, _ = os.ReadFile(path) // a missing file is a wrong one
		}
		want := lines[n]
		if got.Status != want.status || got.Status == "accepted" && (got.Result != strings.ToUpper(want.input) || !bytes.Equal(file, b.attachment())) {
			found = append(found, fmt.Sprintf("%s bought %q, and got %+v with a file of %d bytes", b.buyer, want.input, got, len(file)))
		}
	}
	return found
}

func TestABatchIsJudgedByItsEndingsResultsAndFiles(t *testing.T) {
	sound := func() *batch {
		b := &batch{home: t.TempDir(), buyer: "buyer"}
		must(t, os.WriteFile(filepath.Join(b.home, "in"), b.attachment(), 0o600))
		for _, line := range lines {
			b.items = append(b.items, item{Status: line.status, Result: strings.ToUpper(line.input), Files: []struct{ Path string }{{"in"}}})
		}
		return b
	}
	if flaws := sound().flaws(); len(flaws) > 0 {
		t.Fatal(flaws)
	}
	for name, doctor := range map[string]func(*batch){
		"a lost revision":           func(b *batch) { b.items[1].Result = lines[1].input },
		"a dispute that is paid":    func(b *batch) { b.items[2].Status = "accepted" },
		"a missing file":            func(b *batch) { b.items[0].Files = nil },
		"the file of another buyer": func(b *batch) { b.buyer = "other" },
	} {
		b := sound()
		if doctor(b); len(b.flaws()) == 0 {
			t.Errorf("%s isn't noticed", name)
		}
	}
}
