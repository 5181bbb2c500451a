package auth

import (
	"context"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
)

// WorkerProof gives what the caller's token proves of a worker. Where a sender is
// named, the token counts only if it is that sender's.
func WorkerProof(ctx context.Context, v store.View, sender string) (gig.WorkerProof, error) {
	who := caller.From(ctx)
	if !who.Can(pb.Scope_SCOPE_GIG_WORK) || sender != "" && !strings.EqualFold(sender, who.Wallet) {
		return gig.WorkerProof{}, nil
	}
	activated, err := v.OwnsActiveAgent(who.Wallet)
	return gig.WorkerProof{Wallet: who.Wallet, Activated: activated}, err
}
