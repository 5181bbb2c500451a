package store

import (
	"slices"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
)

func TestCatchingUpFindsRevokedAndReplacedSecrets(t *testing.T) {
	s, err := Open(t.Context(), Options{Folder: t.TempDir(), Now: time.Now})
	check(t, err)
	defer s.Close()
	live, revoked, renewed := &Token{ID: "1", Digest: "live"}, &Token{ID: "2", Digest: "revoked"}, &Token{ID: "3", Digest: "replaced"}
	for _, token := range []*Token{live, revoked, renewed} {
		token.Scopes = []string{"work:read"}
		check(t, s.Update(t.Context(), func(tx *Tx) error { return tx.AddToken(token) }))
	}
	renewed.Digest = "new"
	check(t, s.Update(t.Context(), func(tx *Tx) error { return tx.RenewToken(renewed) }))
	check(t, s.Update(t.Context(), func(tx *Tx) error { return tx.RevokeToken(revoked) }))

	ended, err := s.View(t.Context()).Revoked([]string{"live", "revoked", "replaced", "new"})
	check(t, err)
	if !slices.Equal(ended, []secret.Digest{"revoked", "replaced"}) {
		t.Errorf("the secrets that have ended are %v", ended)
	}
}
