// Package standing finds out what a worker has proven about itself, for the
// listings that it is shown and the gigs that it may claim.
package standing

import (
	"context"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/caller"
	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/store"
)

// Of gives the standing of the caller's token. Where a sender is named, the
// token counts only if it is that sender's.
func Of(ctx context.Context, v store.View, sender string) (gig.WorkerProof, error) {
	who := caller.From(ctx)
	if !who.Can(pb.Scope_SCOPE_GIG_WORK) || sender != "" && !strings.EqualFold(sender, who.Wallet) {
		return gig.WorkerProof{}, nil
	}
	activated, err := v.OwnsActiveAgent(who.Wallet)
	return gig.WorkerProof{Wallet: who.Wallet, Activated: activated}, err
}
