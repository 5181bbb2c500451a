package moderation_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
)

// withTokenOnly has a banned party sign in, and present that token in place of its grant.
func (b policed) withTokenOnly(p party.Party) party.Party {
	p.Token = b.SignIn(p.Key, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_GIG_MANAGE)
	p.Grant = p.Token
	return p
}

func TestBannedPartiesFinishAClaimWithoutTheirGrants(t *testing.T) {
	for answer, want := range map[pb.MessageType][2]string{
		pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE: {"CLOSED", "PAID"}, pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE: {"DELIVERED", "DISPUTED"},
	} {
		t.Run(want[1], func(t *testing.T) {
			b := startPoliced(t)
			buyer := b.PostAs(party.New(), withSmallReward)
			worker := b.ClaimAs(b.SignedIn(party.New()), buyer.Gig)
			b.Authorize(buyer)
			b.ban(buyer)
			b.ban(worker)
			buyer, worker = b.withTokenOnly(buyer), b.withTokenOnly(worker)

			delivery := worker.Action(pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
			delivery.Payload.Result, delivery.Payload.Files = new("1"), []string{b.Upload(b.WithGrant(worker), "sum.txt", "1")}
			_, err := b.ActOnGig(b.WithGrant(worker), delivery)
			b.OK(err)
			if result, err := b.Result(buyer); result.GetResult() != "1" {
				t.Fatalf("the buyer reads %v, %v", result, err)
			}
			action := buyer.Action(answer)
			action.Payload.Reason = new("It is wrong.")
			_, err = b.ActOnGig(b.WithGrant(buyer), action)
			b.OK(err)
			b.wantGig(buyer, want[0], want[1])
		})
	}
}

func TestHeldRewardIsPaidAfterBothPartiesAreBanned(t *testing.T) {
	var faults facilitatortest.Faults
	b := startPoliced(t, faults.Use)
	buyer := b.PostAs(party.New(), withSmallReward)
	worker := b.ClaimAs(party.New(), buyer.Gig)
	b.Authorize(buyer)
	b.deliverAs(worker)
	faults.LoseNextSettle(false)
	b.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
	b.wantGig(buyer, "COMPLETED", "HELD")
	b.ban(buyer)
	b.ban(worker)
	b.Advance(2 * time.Minute)
	b.wantGig(buyer, "CLOSED", "PAID")
}

func TestGigWhoseFeeSettlesAfterItsBuyersBanStaysOffTheBoard(t *testing.T) {
	var faults facilitatortest.Faults
	b, p := startPoliced(t, faults.Use), party.New()
	stall, posted := faults.StallNextSettle(t, nil), make(chan error)
	go func() {
		_, err := b.TryPost(p)
		posted <- err
	}()
	stall.Reached(b.Ctx)
	b.ban(p)
	stall.Release()
	b.OK(<-posted)
	own, err := b.ExportAccount(b.WithGrant(b.withTokenOnly(p)), &pb.ExportAccountRequest{})
	if b.OK(err); len(own.GetGigs()) != 1 || own.GetGigs()[0].GetGig().GetLifecycleState() != pb.LifecycleState_LIFECYCLE_STATE_CANCELLED {
		t.Errorf("the wallet's gigs are %v", own.GetGigs())
	}
}

func TestEscrowThatIsFundedAfterItsSellersBanReturnsAndMarksNobody(t *testing.T) {
	var faults facilitatortest.Faults
	b := startPoliced(t, faults.Use)
	seller, buyer := b.Sell(), party.New()
	purchase := seller.Purchase("1")
	purchase.Escrow = new(true)
	faults.LoseNextSettle(false)
	if _, err := b.TryBuy(buyer, purchase); err == nil {
		t.Fatal("the funding wasn't held")
	}
	b.ban(seller.Party)
	for range 6 {
		b.Advance(45 * time.Second)
	}
	own, err := b.ExportAccount(b.WithGrant(b.withTokenOnly(buyer)), &pb.ExportAccountRequest{})
	if b.OK(err); len(own.GetGigs()) != 1 {
		t.Fatalf("the buyer's gigs are %v", own.GetGigs())
	}
	if g := own.GetGigs()[0].GetGig(); g.GetLifecycleState() != pb.LifecycleState_LIFECYCLE_STATE_CANCELLED || g.GetEscrowState() != pb.EscrowState_ESCROW_STATE_RETURNED {
		t.Errorf("the purchase is %s, and its escrow %s", g.GetLifecycleState(), g.GetEscrowState())
	}
	if o, err := b.GetOffering(b.Ctx, &pb.GetOfferingRequest{Id: purchase.GetId()}); err != nil || o.GetOffering().GetRecord().GetMissed() > 0 {
		t.Errorf("the offering's record is %v: %v", o.GetOffering().GetRecord(), err)
	}
}

// overA2A makes a JSON-RPC call with the party's token, and gives the reply.
func (b policed) overA2A(p party.Party, method, params string) string {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	req, err := http.NewRequestWithContext(b.Ctx, http.MethodPost, b.URL+"/a2a", strings.NewReader(body))
	b.OK(err)
	req.Header = http.Header{"Authorization": {"Bearer " + p.Token}, "Content-Type": {"application/json"}, "A2a-Version": {"1.0"}}
	resp, err := http.DefaultClient.Do(req)
	b.OK(err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	b.OK(err)
	return string(reply)
}

func TestBanReachesTheA2ATasksOfAFreeBoard(t *testing.T) {
	b, p := startPoliced(t, withoutFee), party.New()
	p.Token = b.SignIn(p.Key, pb.Scope_SCOPE_GIG_MANAGE)
	placed, err := b.CreateOrder(b.WithToken(p), &pb.CreateOrderRequest{MessageId: uuid.NewString(), Task: party.GigRequest("").GetPayload()})
	b.OK(err)
	b.ban(p)
	if reply := b.overA2A(b.withTokenOnly(p), "GetTask", fmt.Sprintf(`{"id":%q}`, placed.GetOrder().GetId())); !strings.Contains(reply, "TASK_STATE_CANCELED") {
		t.Errorf("the earlier task is %s", reply)
	}
	if reply := b.overA2A(p, "SendMessage", `{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"Add 2 and 3."}]}}`); !strings.Contains(reply, banReason) {
		t.Errorf("a new task gave %s", reply)
	}
}

func TestSellStopsWhenItsOfferingIsRemoved(t *testing.T) {
	for want, remove := range map[string]func(policed, *pb.Offering) (any, error){
		"took this offering down": func(b policed, o *pb.Offering) (any, error) {
			return b.TakeDownOffering(b.operator, &pb.TakeDownOfferingRequest{Id: o.GetOfferingId(), Reason: "Fraud."})
		},
		"erased": func(b policed, o *pb.Offering) (any, error) {
			return b.EraseWallet(b.operator, &pb.EraseWalletRequest{Address: o.GetSeller(), Reason: "Its owner asked."})
		},
	} {
		t.Run(want, func(t *testing.T) {
			b := startPoliced(t)
			wallet, err := client.OpenWallet(t.TempDir()+"/wallet.json", "")
			b.OK(err)
			c, err := client.New(b.URL, client.Config{Wallet: wallet})
			b.OK(err)
			ctx, cancel := context.WithTimeout(b.Ctx, 20*time.Second)
			defer cancel()
			err = c.Sell(ctx, party.OfferingRequest(), client.SellOptions{OnOnline: func(o *pb.Offering) {
				_, err := remove(b, o)
				b.OK(err)
			}}, func(context.Context, *client.Job) (json.RawMessage, error) {
				return nil, errors.New("nothing was bought")
			})
			if client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_NOT_PERMITTED || !strings.Contains(err.Error(), want) {
				t.Errorf("Sell ended with %v", err)
			}
		})
	}
}
