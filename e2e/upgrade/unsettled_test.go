package upgrade

import (
	"encoding/json"
	"net/http/httptest"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

func TestMoneyOnItsWayIsPaidOnceAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, s *sample) {
		facilitator := facilitatortest.Start(t, httptest.NewServer)
		board := s.serve(remoteFolder, s.stopped, facilitator.Use)
		operator := party.Bearer(board.Ctx, s.Remote.OperatorToken)
		posts := map[string]json.RawMessage{buyerHome: s.Remote.Held, workerHome: s.Remote.InFlight}
		repeat := func(home string) error {
			req := new(pb.CreateGigRequest)
			board.OK(wire.Unmarshal(posts[home], req))
			_, err := board.CreateGig(board.Ctx, board.Signed(s.key(home), req))
			return err
		}
		for home := range posts {
			wantHeld(t, repeat(home))
		}
		holds, err := board.ListPayments(operator, &pb.ListPaymentsRequest{Status: pb.PaymentStatus_PAYMENT_STATUS_HELD})
		board.OK(err)
		for _, hold := range holds.GetPayments() {
			_, err := board.ResolvePayment(operator, &pb.ResolvePaymentRequest{
				Id: hold.GetId(), Decision: pb.Resolution_RESOLUTION_PAID, Transaction: hold.GetNonce(), Note: "Seen on the chain.",
			})
			board.OK(err)
		}
		for home := range posts {
			board.OK(repeat(home))
		}

		buyer, _ := s.Remote.Delivered.parties(party.Of(s.key(buyerHome)), party.Party{})
		board.Act(buyer, acceptance)
		status, settled := board.Gig(buyer.Gig).GetRewardStatus(), facilitator.Received("settle")
		if status != pb.RewardStatus_REWARD_STATUS_PAID || len(settled) != 1 {
			t.Errorf("the reward is %s, and the facilitator should have settled nothing but its cheque: %v", status, settled)
		}
	})
}

func wantHeld(t *testing.T, err error) {
	t.Helper()
	if !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD) {
		t.Fatalf("got %v, want a hold", err)
	}
}
