package faults

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

// signIn gives the operator's token, which outlives the kills.
func (r *run) signIn(ctx context.Context) string {
	identity := pb.NewIdentityServiceClient(r.board)
	challenge, err := identity.CreateChallenge(ctx, &pb.CreateChallengeRequest{
		Wallet: servertest.Address(r.board.operator), Scopes: []pb.Scope{pb.Scope_SCOPE_HUB_OPERATE}, TtlSeconds: 3600,
	})
	must(r.t, err)
	signature, err := x402.SignHash(r.board.operator, common.BytesToHash(accounts.TextHash([]byte(challenge.GetMessage()))))
	must(r.t, err)
	token, err := identity.CreateToken(ctx, &pb.CreateTokenRequest{ChallengeId: challenge.GetChallengeId(), Signature: hexutil.Encode(signature)})
	must(r.t, err)
	return token.GetToken()
}

// journal reads every page of the payments with a status, or with any if that is 0.
func (r *run) journal(ctx context.Context, status pb.PaymentStatus) (payments []*pb.Payment, err error) {
	for req := (&pb.ListPaymentsRequest{Status: status, Limit: new(int32(100))}); ; {
		page, err := pb.NewPaymentServiceClient(r.board).ListPayments(servertest.Bearer(ctx, r.token), req)
		if err != nil {
			return nil, err
		}
		payments = append(payments, page.GetPayments()...)
		if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
			return payments, nil
		}
	}
}

func isReward(p *pb.Payment) bool { return p.GetPurpose() == pb.PaymentPurpose_PAYMENT_PURPOSE_REWARD }

// resolveHolds ends each hold as the ledger says, and reports whether any may be
// left to end. A cheque that moved no money stays held: it is owed to its worker,
// and cancelling it would hide that.
func (r *run) resolveHolds(ctx context.Context) bool {
	holds, err := r.journal(ctx, pb.PaymentStatus_PAYMENT_STATUS_HELD)
	r.tolerate(ctx, "listing the holds", err)
	r.noteHolds(holds)
	holds = slices.DeleteFunc(holds, func(p *pb.Payment) bool {
		t := r.facilitator.ledger.read(p.GetNonce())
		return p.GetSimulated() || isReward(p) && !t.busy && !t.paid()
	})
	for _, p := range holds {
		// A young hold is left for buyers to run into.
		if time.Since(p.GetUpdatedAt().AsTime()) < boardPatience/2 {
			continue
		}
		req := &pb.ResolvePaymentRequest{Id: p.GetId(), Note: "Read from the facilitator's ledger."}
		look := r.facilitator.ledger.cancel
		if isReward(p) {
			look = r.facilitator.ledger.read
		}
		switch t := look(p.GetNonce()); {
		case t.busy, isReward(p) && !t.paid():
			continue
		case t.paid():
			req.Decision, req.Transaction = pb.Resolution_RESOLUTION_PAID, transactionOf(t.nonce)
		default:
			req.Decision = pb.Resolution_RESOLUTION_CANCELLED
		}
		_, err := pb.NewPaymentServiceClient(r.board).ResolvePayment(servertest.Bearer(ctx, r.token), req)
		// A conflict means that a late answer came first.
		if err != nil && fault.From(err).HTTPStatus() != http.StatusConflict {
			r.tolerate(ctx, "resolving a hold", err)
		}
	}
	return err != nil || len(holds) > 0
}

// watch looks at the newest page of the listing, and asks for each gig whose fee is open by its id.
func (r *run) watch(ctx context.Context) {
	registry := pb.NewRegistryServiceClient(r.board)
	page, err := registry.DiscoverGigs(ctx, &pb.DiscoverGigsRequest{IncludeRestricted: true})
	if r.tolerate(ctx, "reading the listing", err); err == nil {
		r.tally.add("watcher: listings read")
		r.saw(page.GetGigs()...)
	}
	for _, status := range []pb.PaymentStatus{pb.PaymentStatus_PAYMENT_STATUS_PENDING, pb.PaymentStatus_PAYMENT_STATUS_HELD} {
		open, err := r.journal(ctx, status)
		r.tolerate(ctx, "listing open payments", err)
		for _, p := range slices.DeleteFunc(open, isReward) {
			switch reply, err := registry.GetGig(ctx, &pb.GetGigRequest{Id: p.GetSubject()}); {
			case err == nil:
				r.saw(reply.GetGig())
			case fault.From(err).HTTPStatus() == http.StatusNotFound:
				r.tally.add("watcher: open fees whose gig was hidden")
			default:
				r.tolerate(ctx, "asking for a gig", err)
			}
		}
	}
}
