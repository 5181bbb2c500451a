package sales_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// reads checks what a caller gets for a file: its bytes, or the reason of a refusal.
func (b board) reads(ctx context.Context, id, want string) {
	b.t.Helper()
	got, err := b.Download(ctx, id)
	if err != nil {
		got = wire.Name(fault.From(err).Reason)
	}
	if got != want {
		b.t.Errorf("the download gave %q (%v), want %q", got, err, want)
	}
}

func TestOnlyItsOwnerAttachesAFileAndOnlyThePartiesReadIt(t *testing.T) {
	b := start(t, func(c *server.Config) { c.ResultRetention = 2 * time.Hour })
	seller, buyer, stranger := b.Sell(), b.managing(party.New()), b.managing(party.New())
	input := b.Upload(b.WithToken(buyer), "in.txt", "in")
	b.reads(b.WithToken(buyer), input, "in")
	b.reads(b.WithToken(seller.Party), input, "NOT_FOUND")

	req := seller.Purchase("null")
	req.Files = []string{input}
	b.refused(errOf(b.TryBuy(stranger, req)), "INVALID_REQUEST", "files")
	buyer = b.BuyAs(party.Of(buyer.Key), req) // its payment alone proves that the file is its own
	worker := b.Take(seller)
	b.reads(b.WithGrant(worker), input, "in")

	output := b.Upload(b.WithGrant(worker), "out.txt", "out")
	b.reads(b.WithGrant(buyer), output, "NOT_FOUND")
	b.refused(b.tryDeliver(worker, "1", b.Upload(b.WithToken(stranger), "other.txt", "other")), "INVALID_REQUEST", "payload.files")
	b.OK(b.tryDeliver(worker, "1", output))
	b.gained(worker, price)
	b.gained(stranger, 0)

	b.Advance(119 * time.Minute)
	for id, content := range map[string]string{input: "in", output: "out"} {
		b.reads(b.WithGrant(buyer), id, content)
		b.reads(b.WithToken(stranger), id, "NOT_FOUND")
		b.reads(b.Ctx, id, "GRANT_INVALID")
	}
	b.Advance(2 * time.Minute)
	b.reads(b.WithGrant(buyer), input, "NOT_FOUND")
	b.reads(b.WithGrant(buyer), output, "NOT_FOUND")
}

func TestAGigWithAFileThatIsGoneCostsNoFee(t *testing.T) {
	b := start(t)
	buyer := b.managing(party.New())
	id := b.Upload(b.WithToken(buyer), "a.txt", "A")
	b.Advance(61 * time.Minute)
	b.refused(errOf(b.TryPost(buyer, func(g *task) { g.Files = []string{id} })), "INVALID_REQUEST", "payload.files", "an hour")
	b.gained(buyer, 0)
}

func TestAWorkerThatLeavesLosesTheInputAndTakesItsFilesWithIt(t *testing.T) {
	b := start(t)
	buyer := b.managing(party.New())
	input := b.Upload(b.WithToken(buyer), "in.txt", "in")
	buyer = b.PostAs(buyer, func(g *task) { g.Files, g.MaxAttempts = []string{input}, new(int32(2)) })
	if shown := b.Gig(buyer.Gig); len(shown.GetFiles()) > 0 || !slices.Equal(shown.GetRequires(), []string{"files"}) {
		t.Errorf("the public sees %v", shown)
	}
	first := b.claimAny(buyer.Gig)
	output := b.Upload(b.WithGrant(first), "out.txt", "first")
	b.OK(b.tryDeliver(first, "1", output))
	b.Act(first, abandon)
	b.reads(b.WithToken(first), input, "NOT_FOUND")
	b.reads(b.WithGrant(buyer), output, "NOT_FOUND")

	second := b.claimAny(buyer.Gig)
	b.reads(b.WithGrant(second), input, "in")
	b.OK(b.tryDeliver(second, "2", b.Upload(b.WithGrant(second), "out.txt", "second")))
	b.Act(buyer, accept)
	receipt, err := b.GetGigReceipt(b.Ctx, &pb.GetGigReceiptRequest{Id: buyer.Gig})
	b.OK(err)
	for content, want := range map[string]bool{"in": true, "first": false, "second": true} {
		if digest := fmt.Sprintf("%x", sha256.Sum256([]byte(content))); strings.Contains(receipt.GetClaims().String(), digest) != want {
			t.Errorf("the digest of %q is in the receipt: want %v, in %v", content, want, receipt.GetClaims())
		}
	}
}
