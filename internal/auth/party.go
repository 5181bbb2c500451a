package auth

import (
	"context"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
)

// WorkerProof gives what the caller's token proves of a worker. Where a sender is
// named, the token counts only if it is that sender's.
func WorkerProof(ctx context.Context, v store.View, sender string, ledger gig.Ledger) (gig.WorkerProof, error) {
	who := caller.From(ctx)
	if !who.Can(pb.Scope_SCOPE_GIG_WORK) || sender != "" && !strings.EqualFold(sender, who.Wallet) {
		return gig.WorkerProof{}, nil
	}
	activated, err := v.OwnsActiveAgent(who.Wallet)
	if err != nil {
		return gig.WorkerProof{}, err
	}
	totals, err := v.Totals(ledger, who.Wallet)
	return gig.WorkerProof{Wallet: who.Wallet, Activated: activated, Buyers: totals[who.Wallet].Buyers}, err
}

// Credential gives what the caller presents to a gig. sender is empty where the request names none.
func Credential(ctx context.Context, sender string) gig.Credential {
	who := caller.From(ctx)
	return gig.Credential{
		Grant: secret.Sum(who.Bearer), Sender: sender,
		Wallet: who.Wallet, Manages: who.Can(pb.Scope_SCOPE_GIG_MANAGE), Reviews: who.Can(pb.Scope_SCOPE_HUB_REVIEW),
	}
}

// Manager gives the wallet of the caller's gig:manage token, or "".
func Manager(ctx context.Context) string {
	if who := caller.From(ctx); who.Can(pb.Scope_SCOPE_GIG_MANAGE) {
		return who.Wallet
	}
	return ""
}

// An Uploader is whose files a caller's are.
type Uploader struct {
	// Owner is empty if the caller has neither a token nor a current grant.
	Owner file.Owner
	// Gig and Role are set for a grant.
	Gig  *gig.Gig
	Role gig.Role
}

// UploaderOf goes by the wallet of the caller's token, or else by its grant.
func UploaderOf(ctx context.Context, v store.View) (Uploader, error) {
	c := Credential(ctx, "")
	if c.Wallet != "" || caller.From(ctx).Bearer == "" {
		return Uploader{Owner: file.Owner(c.Wallet)}, nil
	}
	g, err := v.GigByGrant(c.Grant)
	if g == nil {
		return Uploader{}, err
	}
	if role, _ := g.Holder(c); role != "" {
		return Uploader{Owner: g.FileOwner(role), Gig: g, Role: role}, nil
	}
	return Uploader{}, nil
}
