package mcpstdio_test

import (
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestBannedHostsFinishTheirGigAndAreToldWhyTheyGetNoOther(t *testing.T) {
	const reason = "Sells stolen data."
	s := servertest.Start(t)
	buyer, worker := start(t, s.URL, t.TempDir(), "--max-spend", "1"), start(t, s.URL, t.TempDir())
	id := buyer.call("post_gig", gig("50000")).Gig.GigID
	this := object{"gig_id": id}
	worker.call("claim_gig", this)
	buyer.call("authorize_reward", this, `"AUTHORIZED"`)

	operator := party.Bearer(s.Ctx, s.SignIn(s.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	for _, address := range []string{s.Gig(id).GetBuyerPubkey(), s.Gig(id).GetWorkerPubkey()} {
		_, err := s.BanWallet(operator, &pb.BanWalletRequest{Address: address, Reason: reason})
		s.OK(err)
	}
	worker.refuses("claim_next_gig", object{"wait_seconds": 0}, "WALLET_BANNED", reason)
	buyer.refuses("post_gig", gig("40000"), "WALLET_BANNED", reason)
	worker.call("deliver_gig", object{"gig_id": id, "result": 3}, "DELIVERED")
	buyer.call("get_result", this, `"result":3`)
	buyer.call("accept_gig", this, "CLOSED", "PAID")
}
