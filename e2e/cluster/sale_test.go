package cluster

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/restconn"
)

func clientOf(t *testing.T, node *binarytest.Server) *party.Client {
	conn, err := restconn.New(node.URL, nil)
	must(t, err)
	return party.NewClient(bounded(t), t, conn, time.Now)
}

func TestAnOfferingSoldOnOneNodeIsBoughtOnAnotherAndPaidOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	sellersNode := c.startNode()
	here, there := clientOf(t, sellersNode), clientOf(t, c.startNode())
	seller, buyer := here.Sell(), party.New()
	req := seller.Purchase(`"hello"`)
	req.MessageId, req.WaitSeconds = uuid.NewString(), new(int32(30))

	// The seller waits on its node, and the buyer's call races its own retries on both.
	var calls errgroup.Group
	calls.Go(func() error {
		worker, _, err := here.TryTake(seller, 30)
		if worker.Result = new(`"HELLO"`); err == nil {
			err = here.TryAct(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
		}
		return err
	})
	replies := make([]*pb.BuyOfferingResponse, 4)
	for i, node := range []*party.Client{there, there, here} {
		calls.Go(func() (err error) {
			replies[i], err = node.TryBuy(buyer, req)
			return err
		})
	}
	must(t, calls.Wait())
	sellersNode.Kill()
	var err error
	replies[3], err = there.TryBuy(buyer, req)
	must(t, err)

	for _, got := range replies {
		if got.GetResult() != `"HELLO"` || !got.GetSettlement().GetSuccess() || got.GetGig().GetGigId() != replies[0].GetGig().GetGigId() {
			t.Errorf("got %v", got)
		}
	}
	if paid := c.facilitator.transfers(); len(paid) != 1 || paid[0].payer != buyer.Address || paid[0].payee != seller.Address {
		t.Errorf("the ledger has %v", paid)
	}
	statement, err := there.GetStatement(party.Bearer(there.Ctx, there.SignIn(seller.Key, pb.Scope_SCOPE_GIG_MANAGE)), &pb.GetStatementRequest{})
	if must(t, err); statement.GetSimulated() || statement.GetTotals().GetReceivedAmount() != seller.Offering.GetPriceAmount() {
		t.Errorf("the seller's statement is %v", statement)
	}
}
