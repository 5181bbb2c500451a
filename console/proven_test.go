package console_test

import (
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

func TestOnlyProvenWalletsAreLinkedToTheirRecords(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	b, payer, worker, named := open(t, s), servertest.NewKey(), servertest.NewKey(), servertest.Address(servertest.NewKey())
	lifecycle, req := pb.NewLifecycleServiceClient(s.Conn), servertest.Gig(named)
	_, challenged := lifecycle.CreateGig(t.Context(), req)
	req.Payment = s.Pay(payer, fault.From(challenged).Challenge)
	id := must(lifecycle.CreateGig(t.Context(), req)).GetGig().GetGigId()
	links := func(path, wallet string, want bool) {
		t.Helper()
		if strings.Contains(b.ok(path), "/wallets/"+wallet) != want {
			t.Errorf("%s links to %s: %v, want %v", path, wallet, !want, want)
		}
	}
	links("/", named, false)
	s.Claim(id, servertest.Address(worker))
	links("/gigs/"+id, named, false)
	links("/gigs/"+id, servertest.Address(worker), false)
	links("/gigs/"+id, servertest.Address(payer), true)

	id = s.Post(payer).GetGig().GetGigId()
	links("/", servertest.Address(payer), true)
	must(lifecycle.ClaimGig(servertest.Bearer(t.Context(), s.SignIn(worker, pb.Scope_SCOPE_GIG_WORK)), &pb.ClaimGigRequest{
		MessageId: "1", Sender: servertest.Address(worker), Type: pb.MessageType_MESSAGE_TYPE_TASK_CLAIM, Payload: &pb.TaskClaim{GigId: id},
	}))
	links("/gigs/"+id, servertest.Address(worker), true)
}
