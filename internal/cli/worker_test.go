package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// sdkBuyer is the other party in the tests of work and sell.
type sdkBuyer struct {
	t *testing.T
	*client.Client
}

func newSDKBuyer(t *testing.T, url string) sdkBuyer {
	t.Helper()
	c, err := client.New(url, client.Config{Wallet: client.NewWallet(servertest.NewKey()), Budget: client.Budget{Total: 1_000_000}})
	b := sdkBuyer{t, c}
	b.ok(c, err)
	return b
}

func (b sdkBuyer) ok(_ any, err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// post offers 0.05 USDC for a text. files are names, each followed by its content.
func (b sdkBuyer) post(text string, terms func(*pb.TaskDelegation), files ...string) *client.Party {
	b.t.Helper()
	task := client.TextTask(text)
	task.RewardAmount = new("50000")
	for i := 0; i < len(files); i += 2 {
		f, err := b.Files().Upload(b.t.Context(), files[i], strings.NewReader(files[i+1]))
		b.ok(f, err)
		task.Files = append(task.Files, f.GetFileId())
	}
	terms(task)
	posting, err := b.Post(b.t.Context(), task)
	b.ok(posting, err)
	return posting.Party
}

// authorize signs the cheque once a worker has claimed the gig.
func (b sdkBuyer) authorize(p *client.Party, work *process) {
	b.t.Helper()
	work.says(p.GigID() + " claimed")
	b.ok(p.Authorize(b.t.Context()))
}

// delivery waits for one, and gives its result followed by NAME=CONTENT for each file.
func (b sdkBuyer) delivery(p *client.Party) string {
	b.t.Helper()
	b.ok(p.Await(b.t.Context(), client.HireOptions{}))
	result, err := p.FullResult(b.t.Context())
	b.ok(result, err)
	var all strings.Builder
	all.Write(asPrinted([]byte(result.GetResult())))
	for _, f := range result.GetFiles() {
		fmt.Fprintf(&all, " %s=", f.GetName())
		b.ok(nil, p.Files().Download(b.t.Context(), f, &all))
	}
	return all.String()
}

func withRevisions(task *pb.TaskDelegation)  { task.MaxRevisions = new(int32(2)) }
func withOneAttempt(task *pb.TaskDelegation) { task.MaxAttempts = new(int32(1)) }

func (p *process) signal(s syscall.Signal, status int) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(s); err != nil {
		p.t.Fatal(err)
	}
	p.ends(status)
}

// claimFiles lists the files that a user's workers keep.
func (u user) claimFiles() (paths []string) {
	u.t.Helper()
	err := filepath.WalkDir(filepath.Join(u.home, "claims"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		u.t.Fatal(err)
	}
	return paths
}

// reviser is a script whose every delivery quotes all that it was given.
const reviser = `
if [ -z "$GIG_REVISION_REASON" ]; then cat; cat "$GIG_INPUT_DIR"/* >"$GIG_OUTPUT_DIR/out ü.txt"; exit; fi
printf '%s, %s' "$(cat "$GIG_PREVIOUS_RESULT_FILE")" "$GIG_REVISION_REASON"
cat "$GIG_PREVIOUS_DIR"/* "$GIG_INPUT_DIR"/* >"$GIG_OUTPUT_DIR/again"`

func TestWorkRevisesWithItsEarlierResultAlsoAfterItWasKilled(t *testing.T) {
	s, worker, _ := startMarket(t)
	buyer, args := newSDKBuyer(t, s.URL), []string{"work", "--work-dir", "claims", "sh", "-c", reviser}
	work := worker.start(nil, args...)
	gig := buyer.post("draft", withRevisions, "-a $(x).txt", "A", "b", "B")
	if got := buyer.delivery(gig); got != "draft out ü.txt=AB" {
		t.Errorf("the first delivery is %q", got)
	}
	buyer.ok(gig.Revise(t.Context(), "`more`\n$HOME"))
	if got := buyer.delivery(gig); got != "draft, `more`\n$HOME again=ABAB" {
		t.Errorf("the second delivery is %q", got)
	}
	work.signal(syscall.SIGKILL, -1)
	buyer.ok(gig.Revise(t.Context(), "last"))
	work = worker.start(nil, args...)
	work.says("delivered")
	if got := buyer.delivery(gig); got != "draft, `more`\n$HOME, last again=ABABAB" {
		t.Errorf("the third delivery is %q", got)
	}
	buyer.ok(gig.Accept(t.Context()))
	contains(t, worker.run("wallet"), " 100.05 USDC")
	if left := worker.claimFiles(); len(left) > 0 {
		t.Errorf("the worker still keeps %q", left)
	}
}

func TestSellTakesUpADeliveredPurchaseThatIsThenSentBack(t *testing.T) {
	s, seller, _ := startMarket(t)
	buyer, args := newSDKBuyer(t, s.URL), append(words("--name edit --price 0 --max-revisions 1 sh -c"), strings.ReplaceAll(reviser, `"$GIG_INPUT_DIR"/*`, "/dev/null"))
	sell, ref := seller.sell(args...)
	offering, err := buyer.Offering(t.Context(), ref)
	buyer.ok(offering, err)
	purchase, err := buyer.Buy(t.Context(), offering, []byte(`"draft"`), client.BuyOptions{})
	buyer.ok(purchase, err)
	sell.interrupt()
	sell.says("claims kept")
	sell.ends(0)

	seller.sell(args...)
	buyer.ok(purchase.Party.Revise(t.Context(), "more"))
	if got := buyer.delivery(purchase.Party); got != "draft, more again=" {
		t.Errorf("the second delivery is %q", got)
	}
}

func TestOnlyRegularFilesInTheOutputFolderAreDelivered(t *testing.T) {
	s, worker, _ := startMarket(t)
	worker.write("private", "not for buyers")
	// With a slot for each, no gig waits for the pause that follows a failure.
	work := worker.start(nil, "work", "--concurrency", "9", "sh", "-c", `cd "$GIG_OUTPUT_DIR" && eval "$(cat)"`)
	for script, cause := range map[string]string{
		`ln -s "$HOME/private" link`: `"link" in $GIG_OUTPUT_DIR is not a regular file`,
		"mkdir folder":               `"folder" in`,
		"mkfifo pipe":                `"pipe" in`,
		"touch $(seq 21)":            "21 files",
		`touch 'a\b'`:                "no folder",
		`cd .. && rmdir output && ln -s "$HOME" output`: "reading $GIG_OUTPUT_DIR",
	} {
		buyer := newSDKBuyer(t, s.URL)
		buyer.authorize(buyer.post(script, withOneAttempt), work)
		contains(t, work.says("abandoned"), cause)
	}
}

// longJob is a script that notes each start in its scratch folder. It ends only once the
// worker's home has the file finish.
const longJob = `printf x >>"$GIG_SCRATCH_DIR/starts"; echo "running $$" >&2; [ -e finish ] || exec sleep 600; cat "$GIG_SCRATCH_DIR/starts"`

func forThreeDays(task *pb.TaskDelegation) { task.WorkMinutes = new(int32(3 * 24 * 60)) }

func TestAThreeDayJobOutlivesRestartsOfTheBoardAndOfItsWorker(t *testing.T) {
	s, worker, _ := startMarket(t)
	buyer, args := newSDKBuyer(t, s.URL), []string{"work", "sh", "-c", longJob}
	work := worker.start(nil, args...)
	gig := buyer.post("long", forThreeDays)
	buyer.authorize(gig, work)
	work.says("running")

	s.Advance(24 * time.Hour)
	s.Stop()
	work.says("trying again")
	s.Restart()
	s.Advance(12 * time.Hour)
	work.signal(syscall.SIGKILL, -1)
	s.Restart()
	work = worker.start(nil, args...)
	work.says("resumed")
	work.says("running")

	s.Advance(24 * time.Hour)
	work.signal(syscall.SIGQUIT, 0)
	s.Advance(11 * time.Hour)
	worker.write("finish", "")
	worker.start(nil, args...)
	if got := buyer.delivery(gig); got != "xxx" {
		t.Errorf("the command's starts are %q, want three", got)
	}
	buyer.ok(gig.Accept(t.Context()))
	contains(t, worker.run("wallet"), " 100.05 USDC")
}

func TestAClaimIsTakenUpOnlyOnceItsProcessHasEndedAndOnlyForTheSameWork(t *testing.T) {
	s, worker, _ := startMarket(t)
	buyer := newSDKBuyer(t, s.URL)
	first := worker.start(nil, "work", "sh", "-c", longJob)
	gig := buyer.post("long", forThreeDays)
	buyer.authorize(gig, first)
	var command int
	buyer.ok(fmt.Sscan(first.says("running"), &command))
	takesNothingUp := func(args ...string) {
		t.Helper()
		other := worker.start(nil, args...)
		other.says("waiting for gigs")
		if other.signal(syscall.SIGTERM, 0); strings.Contains(other.earlier.String(), "claims") {
			t.Errorf("%q said:\n%s", args, &other.earlier)
		}
	}
	takesNothingUp("work", "cat")

	// A service manager signals every process.
	buyer.ok(nil, syscall.Kill(command, syscall.SIGTERM))
	first.signal(syscall.SIGTERM, 0)
	takesNothingUp("work", "--tag", "other", "cat")
	worker.start(nil, "work", "cat")
	if got := buyer.delivery(gig); got != "long" {
		t.Errorf("the delivery is %q", got)
	}
}

func TestWorkNeedsNoFolderOfItsOwn(t *testing.T) {
	s, worker, _ := startMarket(t)
	buyer := newSDKBuyer(t, s.URL)
	worker.write(".config", "a file in the folder's place")
	work := worker.start(nil, "work", "--wallet", "wallet.json", "sh", "-c", `printf %s "$GIG_SCRATCH_DIR"`)
	work.says("--work-dir")
	scratch := buyer.delivery(buyer.post("x", withRevisions))
	work.signal(syscall.SIGTERM, 0)
	if _, err := os.Stat(scratch); scratch == "" || err == nil {
		t.Errorf("%q is still there", scratch)
	}
}
