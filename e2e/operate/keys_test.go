package operate

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/domain/boardkey"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402/simulator"
)

const (
	oldSecret  = servertest.SecretKey
	newSecret  = "abababababababababababababababababababababababababababababababab"
	dealReward = 10000
)

func secrets(list ...string) func(*server.Config) {
	return func(c *server.Config) { c.SecretKey, c.ReplaceLostKey = strings.Join(list, ","), false }
}

func replacingLostKey(c *server.Config) { c.ReplaceLostKey = true }

func keyID(secret string) string { return must(keyring.Parse(secret))[0].ID() }

// keyedBoard is a board whose operator changes its keys.
type keyedBoard struct{ *servertest.Server }

func (b keyedBoard) operator() party.Party {
	return party.Party{Token: b.SignIn(b.Operator, pb.Scope_SCOPE_HUB_OPERATE)}
}

func (b keyedBoard) keys() []*pb.BoardKey {
	return must(b.ListKeys(b.WithToken(b.operator()), new(pb.ListKeysRequest))).GetKeys()
}

func (b keyedBoard) rotate(id string) error {
	_, err := b.RotateKey(b.WithToken(b.operator()), &pb.RotateKeyRequest{KeyId: id, Reason: "It leaked."})
	return err
}

func (b keyedBoard) retire(id string) error {
	_, err := b.RetireKey(b.WithToken(b.operator()), &pb.RetireKeyRequest{Id: id, Reason: "Nothing needs it."})
	return err
}

// wantKeys checks each key as "status cheques/escrows/orders".
func (b keyedBoard) wantKeys(want string) {
	b.T.Helper()
	b.Advance(0)
	var got []string
	for _, k := range b.keys() {
		got = append(got, fmt.Sprintf("%s %d/%d/%d", wire.Name(k.GetStatus()), k.GetCheques(), k.GetEscrows(), k.GetOrders()))
	}
	if strings.Join(got, ", ") != want {
		b.T.Fatalf("the keys are %q, want %q", got, want)
	}
}

func (b keyedBoard) refused(err error, reason, words string) {
	b.T.Helper()
	if e := fault.From(err); e == nil || wire.Name(e.Reason) != reason || !strings.Contains(e.Error(), words) || strings.Contains(e.Error(), newSecret) {
		b.T.Fatalf("got %v, want %s with %q and no secret", err, reason, words)
	}
}

type deal struct{ buyer, worker party.Party }

// claimedDeal is a gig whose buyer has yet to sign for the reward.
func (b keyedBoard) claimedDeal(escrow bool) deal {
	buyer := b.PostAs(party.New(), func(g *pb.TaskDelegation) { g.RewardAmount, g.Escrow = new(strconv.Itoa(dealReward)), &escrow })
	worker := party.New()
	worker.Result = new("5")
	return deal{buyer, b.ClaimAs(worker, buyer.Gig)}
}

func (b keyedBoard) signedDeal(escrow bool) deal {
	d := b.claimedDeal(escrow)
	b.Authorize(d.buyer)
	return d
}

// finish sees a deal through, and checks that its worker has the money.
func (b keyedBoard) finish(d deal) {
	b.T.Helper()
	b.Act(d.worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	must(b.Result(d.buyer))
	b.Act(d.buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
	b.Advance(0)
	if got := must(b.GetSimulatorBalance(b.Ctx, &pb.GetSimulatorBalanceRequest{Address: d.worker.Address})).GetBalance(); got != strconv.Itoa(simulator.StartingBalance+dealReward) {
		b.T.Fatalf("the worker has %s, and the gig is %v", got, b.Gig(d.buyer.Gig))
	}
}

func (b keyedBoard) receipt(d deal) string {
	return must(b.GetGigReceipt(b.Ctx, &pb.GetGigReceiptRequest{Id: d.buyer.Gig})).GetReceipt()
}

func (b keyedBoard) wantValid(receipt string, underReplacedKey bool) {
	b.T.Helper()
	_, replaced, err := client.InspectReceipt(receipt, wire.Marshal(must(b.GetReceiptKeys(b.Ctx, new(pb.GetReceiptKeysRequest)))))
	if err != nil || replaced.IsZero() == underReplacedKey {
		b.T.Fatalf("the receipt's check gave %v, and its key was replaced at %v", err, replaced)
	}
}

func (b keyedBoard) placeOrder(buyer party.Party) string {
	return must(b.CreateOrder(b.WithToken(buyer), &pb.CreateOrderRequest{MessageId: uuid.NewString(), Task: party.GigRequest("a2a").GetPayload()})).GetOrder().GetId()
}

func TestWorkUnderWayOutlastsARotationAndTheOldKeyThenGoes(t *testing.T) {
	t.Parallel()
	b := keyedBoard{servertest.Start(t, servertest.OnSQLite)}
	file := filepath.Join(b.Config().Data, keyring.File)
	leaked, old := string(must(os.ReadFile(file))), b.keys()[0].GetId()
	done, cheque, captured, returned, late := b.signedDeal(false), b.signedDeal(false), b.signedDeal(true), b.signedDeal(true), b.claimedDeal(true)
	b.finish(done)
	receipt, challenge := b.receipt(done), b.Challenge(b.TryAuthorize(late.buyer, nil))
	wallet := party.NewKey()
	task := b.placeOrder(party.Party{Token: b.SignIn(wallet, pb.Scope_SCOPE_GIG_MANAGE)})
	b.wantKeys("current 1/2/1")
	b.refused(b.retire(old), "WRONG_STATE", "it is the current key")

	check(t, b.rotate(""))
	must(b.TryAuthorize(late.buyer, b.Pay(late.buyer.Key, challenge)))
	fresh := b.signedDeal(true)
	b.wantKeys("current 1/1/1, previous 0/3/0")
	b.refused(b.retire(old), "WRONG_STATE", "3 escrows")
	b.refused(b.rotate(old), "WRONG_STATE", "can't become current again")

	b.Stop()
	c := b.Config()
	c.SecretKey = strings.TrimPrefix(string(must(os.ReadFile(file))), leaked)
	wantRefusedTwice(t, c, "lacks the key "+old+", and it is needed for 3 escrows")
	c.SecretKey = leaked
	wantRefusedTwice(t, c, "it is the current key")
	b.Restart()

	b.finish(captured)
	b.finish(late)
	b.Act(returned.worker, pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT)
	b.Advance(0)
	if state := b.Gig(returned.buyer.Gig).GetEscrowState(); state != pb.EscrowState_ESCROW_STATE_RETURNED {
		t.Errorf("the escrow of an abandoned gig is %v", state)
	}
	b.refused(b.retire(old), "WRONG_STATE", "may still be signing")
	b.JoinAs(cheque.worker)
	b.JoinAs(fresh.worker)
	b.Advance(boardkey.LeastKept)
	for range 2 {
		check(t, b.retire(" "+strings.ToUpper(old)))
	}
	if strings.Contains(string(must(os.ReadFile(file))), leaked) || strings.Contains(b.Logs(), strings.TrimSpace(leaked)) {
		t.Error("the retired secret is still in the folder, or in the log")
	}
	b.wantKeys("current 1/1/1, retired 0/0/0")
	b.finish(cheque)
	b.finish(fresh)

	b.Restart()
	b.wantValid(receipt, true)
	b.wantValid(b.receipt(done), false)
	tasks := must(b.ListOrders(party.Bearer(b.Ctx, b.SignIn(wallet, pb.Scope_SCOPE_GIG_MANAGE)), new(pb.ListOrdersRequest))).GetOrders()
	if len(tasks) != 1 || tasks[0].GetId() != task {
		t.Errorf("the wallet's tasks are %v", tasks)
	}
	trail := must(b.ListAudit(b.WithToken(b.operator()), new(pb.ListAuditRequest))).GetEntries()
	if len(trail) != 2 || trail[0].GetAction() != "retire_key" || trail[0].GetSubject() != old || trail[1].GetNote() != "It leaked." {
		t.Errorf("the audit trail is %v", trail)
	}
}

func TestAReplacedKeyTakesNoEscrowAfterItsGrace(t *testing.T) {
	t.Parallel()
	b := keyedBoard{servertest.Start(t, secrets(oldSecret, newSecret))}
	check(t, b.rotate(""))
	b.Advance(boardkey.OfferGrace)
	d := b.claimedDeal(true)
	challenge := b.Challenge(b.TryAuthorize(d.buyer, nil))
	challenge.GetAccepts()[0].Extra.ReceiverAuthorizer = new(b.keys()[1].GetEscrowAddress())
	_, err := b.TryAuthorize(d.buyer, b.Pay(d.buyer.Key, challenge))
	b.refused(err, "PAYMENT_INVALID", "nothing was charged")
	must(b.TryAuthorize(d.buyer, b.Pay(d.buyer.Key, fault.From(err).Challenge)))
	b.wantKeys("current 0/1/0, previous 0/0/0")
}

func TestRotationNeedsOneKnownNextKey(t *testing.T) {
	t.Parallel()
	b := keyedBoard{servertest.Start(t, secrets(oldSecret))}
	b.refused(b.rotate(""), "WRONG_STATE", "add a new one to --secret-key")
	b.Restart(secrets("\uFEFF0X"+strings.ToUpper(newSecret)+"\r\n", " "+oldSecret, strings.Repeat("cd", 32), newSecret, ""))
	b.wantKeys("next 0/0/0, next 0/0/0, current 0/0/0")
	b.refused(b.rotate(""), "WRONG_STATE", "2 keys are next")
	b.refused(b.rotate(newSecret), "NOT_FOUND", "no key has this id")
	b.refused(b.retire(newSecret), "NOT_FOUND", "no key has this id")
	b.refused(b.retire(keyID(newSecret)), "WRONG_STATE", "never been used")
	for range 2 {
		check(t, b.rotate(keyID(newSecret)))
	}
	b.wantKeys("next 0/0/0, current 0/0/0, previous 0/0/0")
	c := beside(b.Server)
	c.SecretKey = oldSecret + ",hunter2"
	wantRefusedStart(t, c, "--secret-key: it must be 32 bytes")
}

// A rotation writes the file and then commits; a retirement commits and then writes the file.
func TestAFolderThatWasLeftHalfWayLosesNoKey(t *testing.T) {
	t.Parallel()
	b := keyedBoard{servertest.Start(t, servertest.OnSQLite)}
	file, old := filepath.Join(b.Config().Data, keyring.File), b.keys()[0].GetId()
	both := append(must(os.ReadFile(file)), newSecret+"\n"...)
	check(t, os.WriteFile(file, both, 0o600))
	check(t, os.WriteFile(file+".new", both[:70], 0o600))
	b.Restart()
	b.wantKeys("next 0/0/0, current 0/0/0")
	check(t, b.rotate(""))
	b.Advance(boardkey.LeastKept)
	check(t, b.retire(old))
	if left := must(filepath.Glob(file + "?*")); len(left) > 0 {
		t.Errorf("a copy of the retired secret is left in %v", left)
	}

	check(t, os.WriteFile(file, both, 0o600))
	b.Restart()
	b.wantKeys("current 0/0/0, retired 0/0/0")
	if kept := string(must(os.ReadFile(file))); kept != newSecret+"\n" {
		t.Errorf("the folder has %d keys, want only the new one", len(strings.Fields(kept)))
	}
}

func TestALostKeysReceiptsVerifyAndItsMoneyIsPaidOnceItIsFound(t *testing.T) {
	t.Parallel()
	b := keyedBoard{servertest.Start(t, secrets(oldSecret))}
	done, cheque, escrow := b.signedDeal(false), b.signedDeal(false), b.signedDeal(true)
	b.finish(done)
	receipt := b.receipt(done)
	b.Restart(secrets(newSecret), replacingLostKey)
	b.wantValid(receipt, true)
	b.wantKeys("current 0/0/0, retired 1/1/0")

	b.Restart(secrets(newSecret, oldSecret))
	b.wantKeys("current 1/0/0, retired 0/1/0")
	b.finish(cheque)
	b.finish(escrow)
}

func TestAReceiptForAGigThatEndedAfterItsKeyWasReplacedIsRejected(t *testing.T) {
	t.Parallel()
	b, copied := keyedBoard{servertest.Start(t, secrets(oldSecret, newSecret))}, keyedBoard{servertest.Start(t, secrets(oldSecret))}
	check(t, b.rotate(""))
	copied.Advance(time.Hour)
	d := copied.signedDeal(false)
	copied.finish(d)
	_, err := client.VerifyReceipt(copied.receipt(d), wire.Marshal(must(b.GetReceiptKeys(b.Ctx, new(pb.GetReceiptKeysRequest)))))
	if err == nil || !strings.Contains(err.Error(), "before the gig ended") {
		t.Errorf("the check gave %v", err)
	}
}
