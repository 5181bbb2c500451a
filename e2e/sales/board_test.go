// Package sales_test sells and buys offerings, and posts gigs with chosen workers, private content, files, revisions and escrow.
package sales_test

import (
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402/simulator"
)

const (
	price   = 10_000
	deliver = pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY
	accept  = pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE
	dispute = pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE
	cancel  = pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION
	abandon = pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT
	revise  = pb.MessageType_MESSAGE_TYPE_TASK_REVISION
	decline = pb.MessageType_MESSAGE_TYPE_TASK_DECLINE
)

type terms = pb.PublishOfferingRequest

type board struct {
	*servertest.Server
	t *testing.T
}

func start(t *testing.T, tune ...func(*server.Config)) board {
	t.Parallel()
	return board{servertest.Start(t, tune...), t}
}

func errOf[T any](_ T, err error) error { return err }

// refused checks a refusal's reason, and words of its message.
func (b board) refused(err error, reason string, words ...string) {
	b.t.Helper()
	e := fault.From(err)
	if e == nil || wire.Name(e.Reason) != reason || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(e.Message, w) }) {
		b.t.Fatalf("got %#v, want %s saying %q", e, reason, words)
	}
}

// gained checks how a wallet's balance differs from a new one's.
func (b board) gained(p party.Party, want int) {
	b.t.Helper()
	got, err := b.GetSimulatorBalance(b.Ctx, &pb.GetSimulatorBalanceRequest{Address: party.Address(p.Key)})
	if b.OK(err); got.GetBalance() != strconv.Itoa(simulator.StartingBalance+want) {
		b.t.Errorf("the balance is %s, want a change of %d", got.GetBalance(), want)
	}
}

// seenBy reads a party's gig with its grant.
func (b board) seenBy(p party.Party) *pb.Gig {
	b.t.Helper()
	got, err := b.GetGig(b.WithGrant(p), &pb.GetGigRequest{Id: p.Gig})
	b.OK(err)
	return got.GetGig()
}

// stands checks a party's gig, as "STATE REWARD".
func (b board) stands(p party.Party, want string) {
	b.t.Helper()
	if g := b.seenBy(p); wire.Name(g.GetLifecycleState())+" "+wire.Name(g.GetRewardStatus()) != want {
		b.t.Fatalf("the gig is %v with its reward %v, want %s", g.GetLifecycleState(), g.GetRewardStatus(), want)
	}
}

func (b board) deliver(worker party.Party, result string) {
	b.t.Helper()
	b.OK(b.tryDeliver(worker, result))
}

func (b board) tryDeliver(worker party.Party, result string, files ...string) error {
	req := worker.Action(deliver)
	req.Payload.Result, req.Payload.Files = &result, files
	return errOf(b.ActOnGig(b.WithGrant(worker), req))
}

// claimAny claims a gig as a signed-in worker that supports all that a gig may require.
func (b board) claimAny(gig string) party.Party {
	b.t.Helper()
	worker := b.SignedIn(party.New())
	req := party.ClaimRequest(gig, worker.Address)
	req.Supports = []string{"private", "result_schema", "files", "revisions"}
	claimed, err := b.ClaimGig(b.WithToken(worker), req)
	b.OK(err)
	return worker.In(gig, claimed.GetTunnelGrant())
}

func (b board) offering(s party.Seller) *pb.Offering {
	b.t.Helper()
	got, err := b.GetOffering(b.Ctx, &pb.GetOfferingRequest{Id: s.Offering.GetOfferingId()})
	b.OK(err)
	return got.GetOffering()
}

func (b board) record(p party.Party) *pb.GetRecordResponse {
	b.t.Helper()
	got, err := b.GetRecord(b.Ctx, &pb.GetRecordRequest{Wallet: party.Address(p.Key)})
	b.OK(err)
	return got
}

// post sends a body as it is, and gives the status, the headers and the reply.
func (b board) post(path, body string, header ...string) (int, http.Header, string) {
	b.t.Helper()
	req, err := http.NewRequestWithContext(b.Ctx, http.MethodPost, b.URL+path, strings.NewReader(body))
	b.OK(err)
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	b.OK(err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	b.OK(err)
	return resp.StatusCode, resp.Header, string(reply)
}
