package moderation_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/natstest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

const banReason = "Sells stolen data."

// policed is a board with the context of its operator's calls.
type policed struct {
	*servertest.Server
	operator context.Context
}

func startPoliced(t *testing.T, tune ...func(*server.Config)) policed {
	t.Parallel()
	s := servertest.Start(t, tune...)
	return policed{s, party.Bearer(s.Ctx, s.SignIn(s.Operator, pb.Scope_SCOPE_HUB_OPERATE))}
}

func (b policed) ban(p party.Party) {
	b.T.Helper()
	_, err := b.BanWallet(b.operator, &pb.BanWalletRequest{Address: strings.ToLower(p.Address), Reason: banReason})
	b.OK(err)
}

func (b policed) unban(p party.Party) {
	b.T.Helper()
	_, err := b.UnbanWallet(b.operator, &pb.UnbanWalletRequest{Address: p.Address, Reason: "A mistake."})
	b.OK(err)
}

// refusal gives a check that a call was refused for a reason.
func (b policed) refusal(reason string) func(any, error) {
	return func(_ any, err error) {
		b.T.Helper()
		if err == nil || wire.Name(fault.From(err).Reason) != reason {
			b.T.Errorf("got %v, want %s", err, reason)
		}
	}
}

func (b policed) toldWhy(_ any, err error) {
	b.T.Helper()
	if b.refusal("WALLET_BANNED")(nil, err); err != nil && !strings.Contains(err.Error(), banReason) {
		b.T.Errorf("%q lacks the ban's reason", err)
	}
}

func (b policed) notToldWhy(_ any, err error) {
	b.T.Helper()
	if b.refusal("WALLET_BANNED")(nil, err); err != nil && strings.Contains(err.Error(), banReason) {
		b.T.Errorf("%q tells a stranger the ban's reason", err)
	}
}

func (b policed) trySignIn(p party.Party, scopes ...pb.Scope) (*pb.CreateTokenResponse, error) {
	challenge, err := b.CreateChallenge(b.Ctx, &pb.CreateChallengeRequest{Wallet: p.Address, Scopes: scopes, TtlSeconds: 300})
	b.OK(err)
	return b.CreateToken(b.Ctx, &pb.CreateTokenRequest{ChallengeId: challenge.GetChallengeId(), Signature: b.Sign(p.Key, challenge.GetMessage())})
}

func (b policed) wantGig(p party.Party, state, reward string) {
	b.T.Helper()
	status, err := b.GetGigStatus(b.WithGrant(p), &pb.GetGigStatusRequest{Id: p.Gig})
	if b.OK(err); wire.Name(status.GetLifecycleState()) != state || wire.Name(status.GetRewardStatus()) != reward {
		b.T.Errorf("the gig is %s and its reward %s, want %s and %s", status.GetLifecycleState(), status.GetRewardStatus(), state, reward)
	}
}

func (b policed) deliverAs(worker party.Party) {
	b.T.Helper()
	worker.Result = new("1")
	b.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
}

func (b policed) isListed(s party.Seller) bool {
	found, err := b.SearchOfferings(b.Ctx, &pb.SearchOfferingsRequest{})
	b.OK(err)
	return slices.ContainsFunc(found.GetOfferings(), func(o *pb.Offering) bool { return o.GetOfferingId() == s.Offering.GetOfferingId() })
}

func withSmallReward(task *pb.TaskDelegation) { task.RewardAmount = new("10000") }

func TestBanEndsSignInsUntilItIsLifted(t *testing.T) {
	b, p := startPoliced(t), party.New()
	p.Token = b.SignIn(p.Key, pb.Scope_SCOPE_ACCOUNT_MANAGE)
	link, err := b.CreateSignInLink(b.WithToken(p), &pb.CreateSignInLinkRequest{})
	b.OK(err)
	_, code, _ := strings.Cut(link.GetUrl(), "#code=")
	stolen := party.Bearer(b.Ctx, b.SignIn(p.Key, pb.Scope_SCOPE_GIG_WORK))
	session, err := b.GetSession(stolen, &pb.GetSessionRequest{})
	b.OK(err)
	_, err = b.RevokeToken(b.WithToken(p), &pb.RevokeTokenRequest{Id: session.GetToken().GetTokenId()})
	b.OK(err)

	b.ban(p)
	b.toldWhy(b.GetSession(b.WithToken(p), &pb.GetSessionRequest{}))
	b.toldWhy(b.RedeemSignInLink(b.Ctx, &pb.RedeemSignInLinkRequest{Code: code}))
	b.toldWhy(b.trySignIn(p, pb.Scope_SCOPE_GIG_WORK))
	b.toldWhy(b.trySignIn(p, pb.Scope_SCOPE_GIG_MANAGE))
	b.toldWhy(b.trySignIn(p, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_GIG_SELL))
	b.refusal("TOKEN_INVALID")(b.GetSession(stolen, &pb.GetSessionRequest{}))
	b.refusal("SIGNATURE_INVALID")(b.trySignIn(party.Party{Address: p.Address, Key: party.NewKey()}, pb.Scope_SCOPE_GIG_WORK))
	b.refusal("WRONG_STATE")(b.BanWallet(b.operator, &pb.BanWalletRequest{Address: p.Address, Reason: "Again."}))
	b.refusal("NOT_PERMITTED")(b.BanWallet(b.operator, &pb.BanWalletRequest{Address: party.Address(b.Operator), Reason: "Oops."}))
	b.refusal("INVALID_REQUEST")(b.BanWallet(b.operator, &pb.BanWalletRequest{Address: party.New().Address, Reason: " \n"}))

	b.unban(p)
	b.SignIn(p.Key, pb.Scope_SCOPE_GIG_WORK)
	b.refusal("TOKEN_INVALID")(b.GetSession(b.WithToken(p), &pb.GetSessionRequest{}))
	b.refusal("WRONG_STATE")(b.UnbanWallet(b.operator, &pb.UnbanWalletRequest{Address: p.Address, Reason: "Again."}))
	trail, err := b.ListAudit(b.operator, &pb.ListAuditRequest{Subject: p.Address})
	if b.OK(err); len(trail.GetEntries()) != 2 || trail.GetEntries()[1].GetNote() != banReason {
		t.Errorf("the audit trail is %v", trail)
	}
}

func TestTokenFromUnderABanOpensOnlyTheWalletsDataAndGigs(t *testing.T) {
	b, p := startPoliced(t), party.New()
	b.ban(p)
	p.Token = b.SignIn(p.Key, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_GIG_MANAGE, pb.Scope_SCOPE_PAYMENT_USE)
	open := []string{"GetSession", "RevokeToken", "ExportAccount", "EraseAccount", "GetQuote"}
	open = append(open, "ListAccountGigs", "ListOrders", "GetOrder", "AnswerOrder", "ActOnGig", "GetGigResult", "Reconnect", "SendMessage", "ReceiveMessages")
	for name, method := range wire.Methods() {
		access := method.Rule.GetAccess()
		if access == pb.Access_ACCESS_OPEN || method.IsStreamingServer() || method.IsStreamingClient() {
			continue
		}
		err := b.Conn.Invoke(b.WithToken(p), name, wire.New(method.Input()), wire.New(method.Output()))
		if fault.Is(err, pb.ErrorReason_ERROR_REASON_WALLET_BANNED) == slices.Contains(open, string(method.Name())) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestBanEndsAWaitingCallOnAnotherNode(t *testing.T) {
	database, nats := pgtest.Database(t), natstest.Start(t).URL
	b := startPoliced(t, func(c *server.Config) { c.Database, c.SecretKey, c.NATS = database, servertest.SecretKey, nats })
	there, p := b.Twin(), b.SignedIn(party.New())
	stream, err := there.WatchEvents(there.WithToken(p), &pb.WatchEventsRequest{})
	b.OK(err)
	_, err = stream.Header()
	b.OK(err)
	b.ban(p)
	for err == nil {
		_, err = stream.Recv()
	}
	b.toldWhy(nil, err)
}

func TestBannedWalletPaysNothingAndKeepsWhatItHadPaidFor(t *testing.T) {
	b, p := startPoliced(t), party.New()
	posting, seller := party.GigRequest(p.Address), b.Sell()
	posted := b.Create(b.Signed(p.Key, posting)).GetGig().GetGigId()
	purchase := seller.Purchase("1")
	purchase.MessageId = uuid.NewString()
	b.BuyAs(p, purchase)
	b.deliverAs(b.Take(seller))
	front := b.PostAs(party.New(), withSmallReward)
	b.ClaimAs(party.New(), front.Gig)
	p.Token = b.SignIn(p.Key, pb.Scope_SCOPE_GIG_MANAGE)
	before, err := b.GetSimulatorBalance(b.Ctx, &pb.GetSimulatorBalanceRequest{Address: p.Address})
	b.OK(err)

	b.ban(p)
	b.toldWhy(b.TryPost(p))
	b.toldWhy(b.TryBuy(p, seller.Purchase("2")))
	escrowed := seller.Purchase("3")
	escrowed.Escrow = new(true)
	b.toldWhy(b.TryBuy(p, escrowed))
	b.toldWhy(b.TryAuthorize(front, b.Pay(p.Key, b.Challenge(b.TryAuthorize(front, nil)))))

	if again := b.Create(b.Signed(p.Key, posting)).GetGig().GetGigId(); again != posted {
		t.Errorf("the retry gave the gig %s, want %s", again, posted)
	}
	if again, err := b.TryBuy(p, purchase); again.GetResult() != "1" {
		t.Errorf("the retry of a purchase gave %v, %v", again, err)
	}
	after, err := b.GetSimulatorBalance(b.Ctx, &pb.GetSimulatorBalanceRequest{Address: p.Address})
	if b.OK(err); after.String() != before.String() {
		t.Errorf("the balance went from %v to %v", before, after)
	}
}

func TestBannedWorkerIsPaidForItsClaimAndGetsNoOther(t *testing.T) {
	b, p := startPoliced(t), party.New()
	buyer, other := b.PostAs(party.New(), withSmallReward), b.PostAs(party.New(), withSmallReward)
	claim := party.ClaimRequest(buyer.Gig, p.Address)
	_, err := b.ClaimGig(b.Ctx, claim)
	b.OK(err)

	b.ban(p)
	b.notToldWhy(b.TryClaim(party.Party{Address: strings.ToUpper(p.Address)}, other.Gig))
	b.notToldWhy(b.ClaimNextGig(b.Ctx, &pb.ClaimNextGigRequest{MessageId: uuid.NewString(), Sender: p.Address}))
	retried, err := b.ClaimGig(b.Ctx, claim)
	b.OK(err)
	b.Authorize(buyer)
	b.deliverAs(p.In(buyer.Gig, retried.GetTunnelGrant()))
	b.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
	b.wantGig(buyer, "CLOSED", "PAID")
}

func TestNoWorkerIsLeftWithABannedBuyer(t *testing.T) {
	b, p := startPoliced(t), party.New()
	retried := func(task *pb.TaskDelegation) { task.MaxAttempts = new(int32(3)) }
	open, unsigned := b.PostAs(p, withSmallReward), b.PostAs(p, withSmallReward)
	signed, dropped := b.PostAs(p, withSmallReward), b.PostAs(p, withSmallReward, retried)
	b.ClaimAs(party.New(), unsigned.Gig)
	worker, quitter := b.ClaimAs(party.New(), signed.Gig), b.ClaimAs(party.New(), dropped.Gig)
	b.Authorize(signed)
	b.Authorize(dropped)
	bought := b.BuyAs(p, b.Sell().Purchase("1"))

	b.ban(p)
	b.Act(quitter, pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT)
	for _, ended := range []party.Party{open, unsigned, bought, dropped} {
		b.wantGig(ended, "CANCELLED", "VOID")
	}
	b.deliverAs(worker)
	b.Act(signed, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
	b.wantGig(signed, "CLOSED", "PAID")
}

func TestBanOnAFreeBoardCancelsEveryOpenGig(t *testing.T) {
	b, p := startPoliced(t, func(c *server.Config) { c.PostFee = "0" }), party.New()
	proven := party.Bearer(b.Ctx, b.SignIn(p.Key, pb.Scope_SCOPE_GIG_MANAGE))
	for range 70 {
		_, err := b.CreateGig(proven, party.GigRequest(p.Address))
		b.OK(err)
	}
	b.ban(p)
	b.notToldWhy(b.TryPost(p))
	if listed, err := b.DiscoverGigs(b.Ctx, &pb.DiscoverGigsRequest{}); err != nil || len(listed.GetGigs()) > 0 {
		t.Errorf("%d gigs are left: %v", len(listed.GetGigs()), err)
	}
}

func TestBannedSellerFinishesItsSalesAndSellsAgainOnceUnbanned(t *testing.T) {
	b := startPoliced(t)
	seller := b.Sell()
	paused := b.Publish(seller.Party, func(o *pb.PublishOfferingRequest) { o.Name = "resting" })
	_, err := b.PauseOffering(b.WithToken(seller.Party), &pb.PauseOfferingRequest{Id: paused.Offering.GetOfferingId()})
	b.OK(err)
	b.Onboard(seller.Key, "scout")
	taken := b.BuyAs(party.New(), seller.Purchase("1"))
	worker, escrowed := b.Take(seller), seller.Purchase("2")
	escrowed.Escrow = new(true)
	waiting := b.BuyAs(party.New(), escrowed)

	b.ban(seller.Party)
	b.refusal("OFFERING_UNAVAILABLE")(b.TryBuy(party.New(), seller.Purchase("3")))
	b.refusal("NOT_FOUND")(b.GetAgent(b.Ctx, &pb.GetAgentRequest{Id: "scout"}))
	b.wantGig(waiting, "CANCELLED", "VOID")
	b.deliverAs(worker)
	b.wantGig(taken, "CLOSED", "PAID")
	b.Advance(time.Second)
	if g, err := b.GetGig(b.WithGrant(waiting), &pb.GetGigRequest{Id: waiting.Gig}); g.GetGig().GetEscrowState() != pb.EscrowState_ESCROW_STATE_RETURNED {
		t.Errorf("the escrow is %s: %v", g.GetGig().GetEscrowState(), err)
	}
	if b.isListed(seller) {
		t.Error("the offering is still listed")
	}

	b.unban(seller.Party)
	if !b.isListed(seller) || b.isListed(paused) {
		t.Error("the unban must resume what the ban paused, and only that")
	}
	_, err = b.ActivateAgent(party.Bearer(b.Ctx, b.SignIn(seller.Key, pb.Scope_SCOPE_ACCOUNT_MANAGE)), &pb.ActivateAgentRequest{Id: "scout"})
	b.OK(err)
}

func TestWorkAndSellStopWithTheBansReason(t *testing.T) {
	b := startPoliced(t)
	wallet, err := client.OpenWallet(t.TempDir()+"/wallet.json", "")
	b.OK(err)
	c, err := client.New(b.URL, client.Config{Wallet: wallet})
	b.OK(err)
	handle := func(context.Context, *client.Job) (json.RawMessage, error) {
		return nil, errors.New("nothing is to be claimed")
	}
	ban := func(*pb.Offering) { b.ban(party.Party{Address: wallet.Address()}) }
	for _, err := range []error{
		c.Sell(b.Ctx, party.OfferingRequest(), client.SellOptions{OnOnline: ban}, handle), c.Work(b.Ctx, client.WorkOptions{}, handle),
	} {
		if client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_WALLET_BANNED || !strings.Contains(err.Error(), banReason) {
			t.Errorf("the loop ended with %v", err)
		}
	}
}

func TestBannedWalletErasesItsDataAndStaysBanned(t *testing.T) {
	b := startPoliced(t)
	seller := b.Sell()
	b.Onboard(seller.Key, "scout")
	b.PostAs(seller.Party)
	b.ban(seller.Party)
	erased, err := b.EraseAccount(party.Bearer(b.Ctx, b.SignIn(seller.Key, pb.Scope_SCOPE_ACCOUNT_MANAGE)), &pb.EraseAccountRequest{Address: seller.Address})
	if e := erased.GetErasure(); e.GetGigs() != 1 || e.GetOfferings() != 1 {
		t.Errorf("the erasure gave %v, %v", e, err)
	}
	b.toldWhy(b.trySignIn(seller.Party, pb.Scope_SCOPE_GIG_SELL))
	if b.unban(seller.Party); b.isListed(seller) {
		t.Error("the unban brought an erased offering back")
	}
}
