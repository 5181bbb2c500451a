package soak

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/restconn"
)

// market is a good seller and a good buyer.
type market struct {
	*party.Client
	transport *http.Transport
	seller    party.Seller
	buyer     party.Party
}

func openMarket(t *testing.T, url string, transport *http.Transport) market {
	conn, err := restconn.New(url, &http.Client{Transport: transport})
	if err != nil {
		t.Fatal(err)
	}
	m := market{Client: party.NewClient(t.Context(), t, conn, time.Now), transport: transport, buyer: party.New()}
	m.seller = m.Sell(func(o *pb.PublishOfferingRequest) {
		o.PriceAmount, o.AutoAccept, o.MaxRevisions = "100", new(false), new(int32(1))
	})
	m.buyer.Token = m.SignIn(m.buyer.Key, pb.Scope_SCOPE_GIG_MANAGE)
	return m
}

// trade must never be refused. Every other purchase is escrowed.
func (m market) trade(ctx context.Context, sales *atomic.Int64) {
	defer m.transport.CloseIdleConnections()
	for ; ctx.Err() == nil; pause(ctx, 250*time.Millisecond) {
		if err := m.purchase(sales.Add(1)%2 == 0); err != nil {
			m.T.Errorf("a good buyer or seller: %v", err)
			return
		}
	}
}

// purchase sends a file in and gets it back, has it done again, and accepts.
func (m market) purchase(escrow bool) error {
	content := strings.Repeat(uuid.NewString(), 400)
	_, found := m.SearchOfferings(m.Ctx, &pb.SearchOfferingsRequest{Q: "capitals"})
	input, err := m.TryUpload(m.WithToken(m.buyer), "in.txt", content)
	if err := errors.Join(found, err); err != nil {
		return err
	}
	req := m.seller.Purchase("1")
	req.MessageId, req.Escrow, req.Files = uuid.NewString(), &escrow, []string{input.GetFileId()}
	bought, err := m.TryBuy(m.buyer, req)
	if err != nil {
		return fmt.Errorf("buying: %w", err)
	}
	buyer := m.buyer.In(bought.GetGig().GetGigId(), bought.GetTunnelGrant())
	claim, err := m.ClaimNextGig(m.WithToken(m.seller.Party), &pb.ClaimNextGigRequest{
		MessageId: uuid.NewString(), Sender: m.seller.Address, OfferingIds: []string{m.seller.Offering.GetOfferingId()},
		Supports: []string{"files", "revisions"}, WaitSeconds: 30,
	})
	if err != nil {
		return fmt.Errorf("claiming: %w", err)
	}
	worker := m.seller.In(claim.GetGigId(), claim.GetTunnelGrant())
	for _, answer := range []pb.MessageType{pb.MessageType_MESSAGE_TYPE_TASK_REVISION, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE} {
		output, err := m.deliverCopy(worker, input.GetFileId())
		if err != nil {
			return fmt.Errorf("delivering: %w", err)
		}
		_, read := m.Result(buyer)
		if got, err := m.Download(m.WithGrant(buyer), output); read != nil || err != nil || got != content {
			return errors.Join(errors.New("the file didn't come back"), read, err)
		}
		action := buyer.Action(answer)
		if answer == pb.MessageType_MESSAGE_TYPE_TASK_REVISION {
			action.Payload.Reason = new("Once more.")
		}
		if _, err := m.ActOnGig(m.WithGrant(buyer), action); err != nil {
			return fmt.Errorf("%s: %w", answer, err)
		}
	}
	_, err = m.GetStatement(m.WithToken(m.buyer), &pb.GetStatementRequest{})
	return err
}

func (m market) deliverCopy(worker party.Party, input string) (output string, _ error) {
	content, err := m.Download(m.WithGrant(worker), input)
	if err != nil {
		return "", err
	}
	file, err := m.TryUpload(m.WithGrant(worker), "out.txt", content)
	if err != nil {
		return "", err
	}
	delivery := worker.Action(pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	delivery.Payload.Files = []string{file.GetFileId()}
	_, err = m.ActOnGig(m.WithGrant(worker), delivery)
	return file.GetFileId(), err
}
