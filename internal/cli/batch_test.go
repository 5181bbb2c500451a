package cli

import (
	"context"
	"crypto/ecdsa"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// sellInProcess serves an offering for 0.01 USDC through the SDK, which is cheaper than a command for each purchase.
func sellInProcess(t *testing.T, url string, handle client.Handler, terms ...func(*pb.PublishOfferingRequest)) (ref string) {
	t.Helper()
	return sellAs(t, url, servertest.NewKey(), handle, terms...)
}

func sellAs(t *testing.T, url string, key *ecdsa.PrivateKey, handle client.Handler, terms ...func(*pb.PublishOfferingRequest)) (id string) {
	t.Helper()
	seller, err := client.New(url, client.Config{Wallet: client.NewWallet(key)})
	if err != nil {
		t.Fatal(err)
	}
	online := make(chan string, 1)
	var running sync.WaitGroup
	running.Go(func() {
		defer close(online)
		options := client.SellOptions{OnOnline: func(o *pb.Offering) { online <- o.GetOfferingId() }}
		if err := seller.Sell(t.Context(), party.OfferingRequest(terms...), options, handle); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return <-online
}

func shoutJob(_ context.Context, job *client.Job) (json.RawMessage, error) {
	return json.Marshal(strings.ToUpper(job.Text()))
}

func parseRows(t *testing.T, out string) (rows []batchRow) {
	t.Helper()
	for line := range strings.Lines(out) {
		var row batchRow
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		rows = append(rows, row)
	}
	return rows
}

// checkRows compares each row's line number, status, result and cost.
func checkRows(t *testing.T, out string, want ...string) {
	t.Helper()
	got := each(parseRows(t, out), func(r batchRow) string { return fmt.Sprintf("%d %s %s %s", r.Line, r.Status, r.Result, r.Cost) })
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABatchOf500IsKilledTwiceAndPaysExactly500Prices(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var served atomic.Int32
	buyer, ref := newUser(t, s.URL), sellInProcess(t, s.URL, func(ctx context.Context, job *client.Job) (json.RawMessage, error) {
		served.Add(1)
		return shoutJob(ctx, job)
	})
	var lines, want []string
	for i := range 500 {
		// Equal lines are items of their own.
		lines, want = append(lines, fmt.Sprint("item ", i%400)), append(want, fmt.Sprintf(`%d accepted "ITEM %d" 0.01`, i+1, i%400))
	}
	buyer.write("items.txt", strings.Join(lines, "\n"))
	command := []string{"buy", "--batch", "items.txt", "--concurrency", "16", ref}
	for _, progress := range []string{"100 of 500", "300 of 500"} {
		buy := buyer.start(nil, command...)
		buy.says(progress)
		if err := buy.cmd.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		buy.ends(-1)
	}
	out := buyer.run(command...)
	checkRows(t, out, want...)
	if again := buyer.run(command...); again != out || served.Load() != 500 {
		t.Errorf("the seller served %d, and the finished batch printed the same: %t", served.Load(), again == out)
	}
	contains(t, buyer.run("wallet"), " 95 USDC")
}

func TestBatchFilesAreReadAsPeopleSaveThem(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"a.txt", "\ufeffone\r\n\r\n \t\r\n two 3.0 \r\n\ufeffone", `1 one|4  two 3.0|5 one`},
		{"a.txt", "\xff\xfea\x00\r\x00\n\x00b\x00", `1 a|2 b`},
		{"A.JSONL", "\ufeff{ \"n\": 3.0, \"s\": \"\\\"3.0\" }\r\n\r\n[-10.00, 3.05, 1.0e3, 12345678901234567890.0]\r\n",
			`1 {"n":3,"s":"\"3.0"}|3 [-10,3.05,1.0e3,12345678901234567890]`},
	} {
		u := newUser(t, "")
		u.write(c.name, c.content)
		lines, err := readBatch(t.Context(), u.home+"/"+c.name, nil, func(batchLine) error { return nil })
		if got := strings.Join(each(lines, func(l batchLine) string { return fmt.Sprint(l.number, " ", l.text) }), "|"); got != c.want {
			t.Errorf("%q gave %s, %v", c.content, got, err)
		}
	}
}

func TestAnItemIsKnownAgainAfterAnotherProgramHasWrittenIt(t *testing.T) {
	digest := func(text string) string {
		line, err := newBatchLine(1, text, true)
		if err != nil {
			t.Fatal(err)
		}
		return line.digest()
	}
	want := digest(`{"name":"Zoë","n":12345678901234567890}`)
	if digest(`{"n": 12345678901234567890.0, "name": "Zo\u00eb"}`) != want || digest(`{"name":"Zoë","n":12345678901234567891}`) == want {
		t.Error("digests follow the spelling of a value, or miss a difference")
	}
}

func TestABatchsMistakesAreNamedBeforeAnythingIsPaid(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer := newUser(t, s.URL)
	ref := sellInProcess(t, s.URL, shoutJob, func(r *pb.PublishOfferingRequest) { r.InputSchema = new(`{"type":"string"}`) })
	buyer.write("bad.jsonl", "\"good\"\n\n{\"cut\":\n7\n\""+strings.Repeat("a", maxPrivateText)+"\"\n")
	buyer.write("good.txt", "a\nb\nc\n")
	buyer.write("empty.txt", "\r\n")
	contains(t, buyer.fails("buy", "--batch", "bad.jsonl", ref), "3 of 4 lines", "line 3: not one whole JSON", "line 4: invalid request: input breaks the schema", "line 5: input")
	contains(t, buyer.fails("post", "--batch", "bad.jsonl"), "line 3: not one whole JSON", "line 4: must be a JSON string", "line 5: ")
	for line, cause := range map[string]string{
		"buy --batch good.txt --max-spend 0.029 REF":     "0.03 USDC is over",
		"buy --batch good.txt --check true REF":          "auto_accept",
		"buy --batch good.txt --concurrency 0 REF":       "--concurrency",
		"buy --batch good.txt REF text":                  "none as an argument",
		"buy --batch empty.txt REF":                      "is empty",
		"post --batch good.txt --reward 1 --max-spend 3": "3.03 USDC is over",
		"post --batch good.txt --max-revisions 4":        "max_revisions",
		"post --check true --auto-accept x":              "--auto-accept",
		"post --check ./absent x":                        "absent",
		"post --check absent x":                          "absent",
		"post --check ( x":                               "--check",
		"post --out good.txt x":                          "--out",
		"buy --check true REF x":                         "auto_accept",
		"buy --attach . REF":                             "not a regular file",
		"buy --attach good.txt --attach ./good.txt REF":  "two files",
	} {
		contains(t, buyer.fails(strings.Fields(strings.Replace(line, "REF", ref, 1))...), cause)
	}
	contains(t, buyer.run("wallet"), " 100 USDC")
}

func TestAnEditedBatchBuysOnlyWhatIsNewOrHasFailed(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var refused atomic.Bool
	buyer, ref := newUser(t, s.URL), sellInProcess(t, s.URL, func(ctx context.Context, job *client.Job) (json.RawMessage, error) {
		if job.Text() == "b" && !refused.Swap(true) {
			return nil, errors.New("out of ink")
		}
		return shoutJob(ctx, job)
	}, func(r *pb.PublishOfferingRequest) { r.MaxOpen = new(int32(2)) })
	buyer.write("items.txt", "a\nb\nc\n")
	buy := buyer.start(nil, "buy", "--batch", "items.txt", ref)
	buy.says("3 items to do, for at most 0.03 USDC")
	out := buy.ends(1)
	contains(t, out, "out of ink")
	checkRows(t, out, `1 accepted "A" 0.01`, `2 failed null 0`, `3 accepted "C" 0.01`)

	buyer.write("items.txt", "new\r\na\r\nb\r\nc\r\n")
	checkRows(t, buyer.run("buy", "--batch", "items.txt", ref), `1 accepted "NEW" 0.01`, `2 accepted "A" 0.01`, `3 accepted "B" 0.01`, `4 accepted "C" 0.01`)
	contains(t, buyer.run("wallet"), " 99.96 USDC")
}

func TestAnInterruptedBatchOfGigsPaysEachFeeAndRewardOnce(t *testing.T) {
	t.Parallel()
	_, worker, buyer := startMarket(t)
	buyer.write("jobs.jsonl", "\"one\"\n{\"text\":\"two\"}\n{\"n\":3.0}\n")
	buyer.write("notes.txt", "for every gig")
	command := words("post --batch jobs.jsonl --reward 0.05 --attach notes.txt")
	post := buyer.start(nil, command...)
	post.says("3 items to do, for at most 0.18 USDC")
	work, release := worker.gated()
	work.says("thinking")
	contains(t, buyer.fails(command...), "another process")
	post.interrupt()
	post.says("the same command goes on")
	post.ends(1)

	for range 3 {
		release()
	}
	checkRows(t, buyer.run(command...), `1 delivered "one" 0.06`, `2 delivered "two" 0.06`, `3 delivered "{\"n\":3}" 0.06`)
	contains(t, buyer.fails(append(command, "--check", "exit 2")...), "exit status 2", "silence accepts it at 20")
	out := buyer.start(nil, append(command, "--check", "grep -v two")...).ends(1)
	checkRows(t, out, `1 accepted "one" 0.06`, `2 disputed "two" 0.01`, `3 accepted "{\"n\":3}" 0.06`)
	if again := buyer.start(nil, command...).ends(1); again != out {
		t.Errorf("it printed\n%sand then\n%s", out, again)
	}
	contains(t, buyer.run("wallet"), " 99.87 USDC")
}

func TestABatchResumedAfterItsResultsAreErasedStillPrintsThem(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer, ref := newUser(t, s.URL), sellInProcess(t, s.URL, shoutJob, func(r *pb.PublishOfferingRequest) { r.AutoAccept = new(false) })
	buyer.write("items.txt", "a")
	checkRows(t, buyer.run("buy", "--batch", "items.txt", ref), `1 delivered "A" 0.01`)
	contains(t, buyer.run("gigs", "accept", parseRows(t, buyer.run("buy", "--batch", "items.txt", ref))[0].GigID), "PAID")
	s.Advance(25 * time.Hour)
	checkRows(t, buyer.run("buy", "--batch", "items.txt", ref), `1 accepted "A" 0.01`)
	contains(t, buyer.run("wallet"), " 99.99 USDC")
}
