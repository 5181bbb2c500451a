package operator

import (
	"context"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
)

func (s *service) CheckSetup(ctx context.Context, req *pb.CheckSetupRequest) (*pb.CheckSetupResponse, error) {
	reply := s.Diagnose(ctx)
	d := store.Decision{Wallet: caller.From(ctx).Wallet, Action: "check_setup", Subject: "setup", Decision: "passed", Note: strings.TrimSpace(req.GetReason())}
	if !reply.GetOk() {
		d.Decision = "problems_found"
	}
	return reply, s.Store.Update(ctx, func(tx *store.Tx) error { return tx.Audit(d) })
}
