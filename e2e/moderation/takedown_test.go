package moderation_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/abuse"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/removal"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// manyGigs is more than one transaction of a takedown or an erasure changes.
const manyGigs = 70

func withoutFee(c *server.Config) { c.PostFee = "0" }

func (b policed) managing() party.Party {
	p := party.New()
	p.Token = b.SignIn(p.Key, pb.Scope_SCOPE_GIG_MANAGE, pb.Scope_SCOPE_ACCOUNT_MANAGE)
	return p
}

func (b policed) postWithFile(owner party.Party, file string, terms ...party.Term) party.Party {
	posted, err := b.CreateGig(b.WithToken(owner), party.GigRequest(owner.Address, append(terms, func(task *pb.TaskDelegation) { task.Files = []string{file} })...))
	b.OK(err)
	return owner.In(posted.GetGig().GetGigId(), posted.GetTunnelGrant())
}

// wantRemoved checks each party's gig for its state and its title.
func (b policed) wantRemoved(state pb.LifecycleState, parties ...party.Party) {
	b.T.Helper()
	for _, p := range parties {
		got, err := b.GetGig(b.WithGrant(p), &pb.GetGigRequest{Id: p.Gig})
		if b.OK(err); got.GetGig().GetLifecycleState() != state || got.GetGig().GetTitle() != removal.Placeholder {
			b.T.Fatalf("the gig is %v", got.GetGig())
		}
	}
}

func TestTakedownsAndErasureReachEveryGig(t *testing.T) {
	b := startPoliced(t, withoutFee)
	owner, seller := b.managing(), b.Sell(func(o *pb.PublishOfferingRequest) { o.PriceAmount, o.MaxOpen = "0", new(int32(4*manyGigs)) })
	file := b.Upload(b.WithToken(owner), "in.txt", "1")
	var posted, bought []party.Party
	for i := range manyGigs {
		posted, bought = append(posted, b.postWithFile(owner, file)), append(bought, b.BuyAs(owner, seller.Purchase(strconv.Itoa(i))))
	}
	_, err := b.TakeDownOffering(b.operator, &pb.TakeDownOfferingRequest{Id: seller.Offering.GetOfferingId(), Reason: "Fraud."})
	b.OK(err)
	b.wantRemoved(pb.LifecycleState_LIFECYCLE_STATE_FAILED, bought...)
	if taken, err := b.TakeDownFile(b.operator, &pb.TakeDownFileRequest{Id: file, Reason: "Malware."}); len(taken.GetGigIds()) != manyGigs {
		t.Errorf("the file was taken from %d gigs: %v", len(taken.GetGigIds()), err)
	}
	b.refusal("NOT_FOUND")(b.Download(b.WithToken(owner), file))
	if erased, err := b.EraseAccount(b.WithToken(owner), &pb.EraseAccountRequest{Address: owner.Address}); erased.GetErasure().GetGigs() != 2*manyGigs {
		t.Errorf("the erasure gave %v, %v", erased, err)
	}
	b.wantRemoved(pb.LifecycleState_LIFECYCLE_STATE_FAILED, posted...)
}

func TestBoardFinishesTheDecisionsThatACrashCutOff(t *testing.T) {
	b := startPoliced(t, withoutFee, servertest.OnSQLite)
	owner, spammer, seller := b.managing(), b.managing(), b.Sell()
	file := b.Upload(b.WithToken(owner), "in.txt", "1")
	needing, bought := b.postWithFile(owner, file), b.BuyAs(party.New(), seller.Purchase("1"))
	spam := b.postWithFile(spammer, b.Upload(b.WithToken(spammer), "spam.txt", "2"))

	// This is what each decision has written after its first transaction.
	b.Stop()
	data, err := store.Open(b.Ctx, store.Options{Folder: b.Config().Data, Now: b.Now, GigSaved: func(context.Context, gig.Notice, []gig.Change) {}})
	b.OK(err)
	b.OK(data.Update(b.Ctx, func(tx *store.Tx) error {
		o, err := tx.Offering(seller.Offering.GetOfferingId())
		b.OK(err)
		o.Remove(removal.TakenDown, tx.Now)
		_, err = tx.AddBan(&abuse.Ban{Wallet: spammer.Address, Reason: banReason, BannedAt: tx.Now})
		b.OK(err)
		for action, subject := range map[string]string{"take_down_offering": o.ID, "take_down_file": file, "ban_wallet": spammer.Address} {
			b.OK(tx.Audit(store.Decision{Wallet: party.Address(b.Operator), Action: action, Subject: subject}))
		}
		return tx.SaveOffering(o)
	}))
	b.OK(data.Close())
	b.Restart()
	b.Advance(time.Second)

	b.wantRemoved(pb.LifecycleState_LIFECYCLE_STATE_FAILED, bought)
	b.refusal("NOT_FOUND")(b.Download(b.WithToken(owner), file))
	if failed, cancelled := b.Status(needing.Gig), b.Status(spam.Gig); failed.GetLifecycleState() != pb.LifecycleState_LIFECYCLE_STATE_FAILED ||
		cancelled.GetLifecycleState() != pb.LifecycleState_LIFECYCLE_STATE_CANCELLED {
		t.Errorf("the gig with the file is %s, and the banned wallet's %s", failed.GetLifecycleState(), cancelled.GetLifecycleState())
	}
}

func TestWorkerThatHasDeliveredIsPaidThoughTheInputIsTakenDown(t *testing.T) {
	b := startPoliced(t, withoutFee)
	owner := b.managing()
	file := b.Upload(b.WithToken(owner), "in.txt", "1")
	delivered := func() (buyer, worker party.Party) {
		buyer, worker = b.postWithFile(owner, file, withSmallReward, func(task *pb.TaskDelegation) { task.MaxAttempts = new(int32(3)) }), party.New()
		claim := party.ClaimRequest(buyer.Gig, worker.Address)
		claim.Supports = []string{"files"}
		claimed, err := b.ClaimGig(b.Ctx, claim)
		b.OK(err)
		worker = worker.In(buyer.Gig, claimed.GetTunnelGrant())
		b.Authorize(buyer)
		b.deliverAs(worker)
		return buyer, worker
	}
	buyer, _ := delivered()
	_, err := b.Result(buyer)
	b.OK(err)
	withdrawn, quitter := delivered()
	_, err = b.TakeDownFile(b.operator, &pb.TakeDownFileRequest{Id: file, Reason: "Malware."})
	b.OK(err)

	b.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
	b.wantGig(buyer, "CLOSED", "PAID")
	// No other worker is given the gig without its input.
	b.Act(quitter, pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT)
	b.wantGig(withdrawn, "FAILED", "VOID")
}

func TestRemovalNeedsAReasonThatIsNotBlank(t *testing.T) {
	b, blank := startPoliced(t, withoutFee), " \n"
	owner, invalid := b.managing(), b.refusal("INVALID_REQUEST")
	file := b.Upload(b.WithToken(owner), "in.txt", "1")
	invalid(b.TakeDownGig(b.operator, &pb.TakeDownGigRequest{Id: b.postWithFile(owner, file).Gig, Reason: blank}))
	invalid(b.TakeDownOffering(b.operator, &pb.TakeDownOfferingRequest{Id: b.Sell().Offering.GetOfferingId(), Reason: blank}))
	invalid(b.TakeDownFile(b.operator, &pb.TakeDownFileRequest{Id: file, Reason: blank}))
	invalid(b.EraseWallet(b.operator, &pb.EraseWalletRequest{Address: owner.Address, Reason: blank}))
}
