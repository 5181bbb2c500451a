package upgrade

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/wire"
)

var releaseNumber = flag.Int("release", 0, "write testdata/`NUMBER`.zip, with the binary in $AUTOMATA_TEST_BINARY if that is set")

// writer has one release's binary make a sample, as its board and as its commands.
type writer struct {
	*sample
	*party.Client
	sh            shell
	buyer, worker party.Party
}

func TestWriteRelease(t *testing.T) {
	if *releaseNumber == 0 {
		t.Skip("it runs with -release")
	}
	staff := party.New()
	w := &writer{sample: &sample{t: t, root: t.TempDir(), record: record{Staff: staff.Address}}}
	data := filepath.Join(w.root, dataFolder)
	board := binarytest.Serve(t, data, "--public-url", boardURL, "--operators", staff.Address, "--reviewers", staff.Address)
	w.Client, w.sh = clientOf(t, board), shell{t, w.root, startFront(t, board.URL)}
	w.StaffToken = w.SignIn(staff.Key, pb.Scope_SCOPE_HUB_OPERATE, pb.Scope_SCOPE_HUB_REVIEW)
	w.buyer, w.worker = w.makeWallet(buyerHome), w.makeWallet(workerHome)

	w.recordSession()
	w.spendOverStdio()
	w.leaveGigs()
	w.requestWork()
	w.leaveUnsettled(staff)
	if *releaseNumber >= 2 {
		w.leaveSales()
		w.leaveListener()
	}
	w.sh.run(command{Home: buyerHome, Args: []string{"backup", "--data", data, filepath.Join(w.root, backupFolder)}}, "Backed up")
	board.Kill()
	w.Now = time.Now()
	w.save(fmt.Sprintf("testdata/%d.zip", *releaseNumber))
}

func clientOf(t *testing.T, board *binarytest.Server) *party.Client {
	conn, err := grpc.NewClient(board.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return party.NewClient(t.Context(), t, conn, time.Now)
}

func (w *writer) recordSession() {
	board := binarytest.Serve(w.t, w.t.TempDir(), "--public-url", boardURL, "--pay-to", facilitatortest.PayTo)
	sh := shell{w.t, filepath.Join(w.root, sessionFolder), startFront(w.t, board.URL)}
	sh.front.recording.Store(true)
	sh.playSession()
	w.Session = sh.front.recorded()
}

// stored gives the content of the one file that matches a pattern in a configuration folder.
func (w *writer) stored(home, pattern string) string {
	w.t.Helper()
	names, _ := filepath.Glob(w.config(home, pattern))
	if len(names) != 1 {
		w.t.Fatalf("%s matches %v", pattern, names)
	}
	text, err := os.ReadFile(names[0])
	must(w.t, err)
	return string(text)
}

func (w *writer) later(c command, want ...string) { w.Reruns = append(w.Reruns, rerun{c, want}) }

func (w *writer) makeWallet(home string) party.Party {
	w.sh.run(as(home, "wallet"), "balance")
	p := party.Of(w.key(home))
	w.later(as(home, "wallet"), p.Address)
	return p
}

// claim has the worker's stdio server claim a gig.
func (w *writer) claim(id string) gig {
	w.sh.run(tool(workerHome, "claim_gig", ofGig(id)))
	return gig{id, w.buyerGrant(id), w.sh.find(`"grant":"(.+?)"`, w.stored(workerHome, "claims/*/"+id+".json"))}
}

func (w *writer) buyerGrant(id string) string {
	return w.sh.find(`"grant":"(.+?)"`, w.stored(buyerHome, "gigs/"+id+".json"))
}

// spendOverStdio leaves a fee and a cashed cheque in the stdio server's ledger.
func (w *writer) spendOverStdio() {
	terms := fmt.Sprintf(`{"title":"Add","description":"Add 2 and 3.","task_type":"custom","reward_amount":"%d"}`, reward)
	g := w.claim(w.sh.find(`"gig_id":"(`+anID+`)"`, w.sh.run(tool(buyerHome, "post_gig", terms))))
	w.sh.run(tool(buyerHome, "authorize_reward", ofGig(g.ID)))
	buyer, worker := g.parties(w.buyer, w.worker)
	w.Act(worker, delivery)
	w.Act(buyer, acceptance)
	w.later(tool(buyerHome, "get_budget", "{}"), `"spent":"60000"`)
	w.later(tool(buyerHome, "get_result", ofGig(g.ID)), g.BuyerGrant)
	w.later(tool(workerHome, "get_result", ofGig(g.ID)), g.WorkerGrant)
}

func (w *writer) leaveGigs() {
	hire := func(text string) (g gig, buyer, worker party.Party) {
		g = w.claim(w.sh.post(text))
		buyer, worker = g.parties(w.buyer, w.worker)
		w.Authorize(buyer)
		return g, buyer, worker
	}
	w.Open.ID = w.sh.post("An open gig")
	w.Open.BuyerGrant = w.buyerGrant(w.Open.ID)

	var buyer, worker party.Party
	w.Claimed, buyer, worker = hire("A gig with a tunnel")
	buyerEnd := w.JoinAs(buyer)
	w.JoinAs(worker).Say("Begun.")
	buyerEnd.Hear("Begun.")

	w.Delivered, _, worker = hire("A delivered gig")
	w.Act(worker, delivery)
	w.later(as(buyerHome, "gigs", "result", w.Delivered.ID), w.Delivered.BuyerGrant)

	w.Disputed, _, worker = hire("A disputed gig")
	w.Act(worker, delivery)
	w.sh.run(as(buyerHome, "gigs", "dispute", w.Disputed.ID, "--reason", "Wrong."), "DISPUTED")
	w.later(as(buyerHome, "gigs", "list", "--mine"), w.Open.ID, w.Claimed.ID, w.Delivered.ID, w.Disputed.ID)

	w.Endings = []rerun{
		{as(buyerHome, "gigs", "cancel", w.Open.ID), []string{"CANCELLED"}},
		{tool(workerHome, "deliver_gig", delivering(w.Claimed.ID)), []string{"DELIVERED"}},
		{as(buyerHome, "post", "--resume", w.Claimed.ID, "--accept"), []string{"five", "reward PAID"}},
		{tool(buyerHome, "accept_gig", ofGig(w.Delivered.ID)), []string{`"PAID"`}},
		{as(buyerHome, "gigs", "accept", w.Disputed.ID), []string{"PAID"}},
	}
	w.Interrupted = json.RawMessage(w.interrupt(postOf("An interrupted post")))
}

// interrupt kills a command once the board has taken its payment, and gives the request.
// Its next run must send the same message id.
func (w *writer) interrupt(c command) (request string) {
	w.sh.front.withhold.Store(true)
	defer w.sh.front.withhold.Store(false)
	p := w.sh.start(c).await(withheld)
	p.kill()
	request = w.sh.find(`Payment-Signature:.*\n(.*)`, p.String())
	w.later(c, w.sh.find(`"message_id":"(.+?)"`, request))
	return request
}

// leaveUnsettled has a second board killed with a held fee, a fee in flight and an uncashed cheque.
func (w *writer) leaveUnsettled(operator party.Party) {
	facilitator := facilitatortest.Start(w.t, httptest.NewServer)
	board := binarytest.Serve(w.t, filepath.Join(w.root, remoteFolder),
		append(facilitator.Flags(), "--public-url", boardURL, "--operators", operator.Address, "--facilitator-timeout-ms", "1000")...)
	c := clientOf(w.t, board)
	w.Remote.OperatorToken = c.SignIn(operator.Key, pb.Scope_SCOPE_HUB_OPERATE)

	buyer := c.PostAs(w.buyer, func(task *pb.TaskDelegation) { task.RewardAmount = new(strconv.Itoa(reward)) })
	worker := c.ClaimAs(w.worker, buyer.Gig)
	c.Authorize(buyer)
	worker.Result = new("5")
	c.Act(worker, delivery)
	w.Remote.Delivered = gig{buyer.Gig, buyer.Grant, worker.Grant}

	held, inFlight := party.GigRequest(w.buyer.Address), party.GigRequest(w.worker.Address)
	w.Remote.Held, w.Remote.InFlight = wire.Marshal(held), wire.Marshal(inFlight)
	facilitator.Next("settle", facilitatortest.Reply(http.StatusOK, "nonsense"))
	_, err := c.CreateGig(c.Ctx, c.Signed(w.buyer.Key, held))
	wantHeld(w.t, err)
	facilitator.Next("settle", func(http.ResponseWriter, *http.Request) { _ = syscall.Kill(board.PID(), syscall.SIGKILL) })
	if _, err := c.CreateGig(c.Ctx, c.Signed(w.worker.Key, inFlight)); err == nil {
		w.t.Fatal("the board outlived its settlement")
	}
	board.Kill()
}

func (w *writer) requestWork() {
	asked, err := w.RequestWork(party.Bearer(w.Ctx, w.SignIn(w.buyer.Key, pb.Scope_SCOPE_WORK_REQUEST)), &pb.RequestWorkRequest{
		AgentId: "astra6", Title: "Check a dataset", Brief: "Cite your sources.", Criteria: []string{"Every claim has one."}, IdempotencyKey: uuid.NewString(),
	})
	w.OK(err)
	w.Work = asked.GetWork().GetId()
	_, err = w.ScopeWork(party.Bearer(w.Ctx, w.StaffToken), &pb.ScopeWorkRequest{Id: w.Work, Revision: 1, Decision: pb.Approval_APPROVAL_APPROVE})
	w.OK(err)
}

// leaveSales leaves a finished batch of an offering that has since been removed, and a
// seller that was killed at work on an escrowed purchase whose buyer was killed too.
func (w *writer) leaveSales() {
	seller := w.sh.start(as(workerHome, "sell", "--name", "shout", "--price", "0.01", "--", "tr", "a-z", "A-Z")).await("selling ")
	batch := command{buyerHome, []string{"buy", "--batch", "-", w.worker.Address + "/shout"}, "one\ntwo\n"}
	w.sh.run(batch, `"ONE"`, `"TWO"`)
	w.sh.run(as(workerHome, "offerings", "remove", "shout"))
	seller.kill()
	w.later(batch, "an earlier run finished 2 of the 2", `"ONE"`, `"TWO"`)

	// The job lasts until its seller has gone.
	sell := as(workerHome, "sell", "--name", "wait", "--price", "0.01", "--", "sh", "-c", "while kill -0 $PPID; do sleep 0.1; done")
	seller = w.sh.start(sell).await("selling ")
	w.interrupt(as(buyerHome, "buy", "--escrow", w.worker.Address+"/wait", "hello"))
	id := w.sh.find(`gig (`+anID+`) is a purchase`, seller.await(" started").String())
	seller.kill()
	w.later(sell, "claims taken up from an earlier run: 1", w.sh.find(`"token":"(.+?)"`, w.stored(workerHome, "work/*/"+id+"*/grant.json")))
	w.later(as(buyerHome, "escrow", "list", "--json"), w.sh.find(`"hash":"(.+?)"`, w.stored(buyerHome, "escrows/*.json")))
}

func (w *writer) leaveListener() {
	listen := as(buyerHome, "listen", "--forward-to", boardURL+hookPath)
	w.sh.start(listen).await("Listening for").kill()
	w.later(listen, "from where the last run stopped", "after="+strings.TrimSpace(w.stored(buyerHome, "listen/*.cursor")))
	w.later(as(buyerHome, "listen", "--print-secret"), strings.TrimSpace(w.stored(buyerHome, "listen/secret")))
}

func (w *writer) save(name string) {
	text, err := json.MarshalIndent(w.record, "", "\t")
	must(w.t, errors.Join(err, os.WriteFile(filepath.Join(w.root, "record.json"), text, 0o600)))
	file, err := os.Create(name)
	must(w.t, err)
	packed := zip.NewWriter(file)
	must(w.t, errors.Join(packed.AddFS(os.DirFS(w.root)), packed.Close(), file.Close()))
}
