package present

import (
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Token describes a token, without its secret.
func Token(t *store.Token, now time.Time) *pb.Token {
	return &pb.Token{
		TokenId: t.ID, Wallet: t.Wallet, Scopes: All(t.Scopes, wire.Known[pb.Scope, string]), Label: t.Label,
		CreatedAt: Time(t.CreatedAt), ExpiresAt: Time(t.ExpiresAt), RevokedAt: Time(t.RevokedAt),
		Expired: Optional(!now.Before(t.ExpiresAt)),
	}
}
