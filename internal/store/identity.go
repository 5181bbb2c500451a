package store

import (
	"cmp"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
)

// Challenge is a message that a wallet has been asked to sign.
type Challenge struct {
	ID string
	// Purpose keeps a signature for one thing from being used for another.
	Purpose         string
	Wallet, Message string
	// Terms is what signing gets the wallet, in a form that the purpose decides.
	Terms     string
	ExpiresAt time.Time `gorm:"serializer:millis"`
}

// Token is what is kept of a bearer token.
type Token struct {
	ID        string
	Digest    secret.Digest
	Wallet    string
	Scopes    []string `gorm:"serializer:json"`
	Label     string
	CreatedAt time.Time `gorm:"serializer:millis;autoCreateTime:false"`
	ExpiresAt time.Time `gorm:"serializer:millis"`
	RevokedAt time.Time `gorm:"serializer:millis"`

	// Banned is set if a ban revoked the token, or if it was issued under one for the wallet to get its data.
	Banned bool
	// The rest is set only for a token that was issued by OAuth. Its secret lapses at
	// RenewAt, and until ExpiresAt its latest refresh token can get it another.
	Family, Refresh secret.Digest
	RenewAt         time.Time `gorm:"serializer:millis"`
}

// GoodUntil is when the token's present secret lapses.
func (t *Token) GoodUntil() time.Time {
	if t.RenewAt.IsZero() {
		return t.ExpiresAt
	}
	return t.RenewAt
}

// AddChallenge writes a new challenge.
func (tx *Tx) AddChallenge(c *Challenge) error { return tx.insert(c) }

// Challenge gives a challenge that can still be answered, or nil.
func (v View) Challenge(id, purpose string) (*Challenge, error) {
	return first[Challenge](v.rows().Where("id = ? AND purpose = ? AND expires_at > ?", id, purpose, v.Now.UnixMilli()))
}

// UseChallenge removes a challenge, and reports whether it was still there.
func (tx *Tx) UseChallenge(c *Challenge) (bool, error) {
	result := tx.db.Delete(c)
	return result.RowsAffected == 1, failed(result.Error)
}

// AddToken writes a new token. A banned wallet gets only one that is marked as Banned.
func (tx *Tx) AddToken(t *Token) error {
	if ban, err := tx.LockBan(t.Wallet); err != nil || ban != nil && !t.Banned {
		return cmp.Or(err, ban.Refusal())
	}
	return tx.insert(t)
}

// RevokeToken marks a token as revoked now.
func (tx *Tx) RevokeToken(t *Token) error {
	t.RevokedAt, t.Banned = tx.Now, false
	return failed(tx.db.Model(t).Select("revoked_at", "banned").Updates(t).Error)
}

// RenewToken writes a token's new secrets.
func (tx *Tx) RenewToken(t *Token) error {
	return failed(tx.db.Model(t).Select("digest", "refresh", "renew_at").Updates(t).Error)
}

// TokenOfFamily gives the token of a family of refresh tokens, good or not, or nil.
func (v View) TokenOfFamily(family secret.Digest) (*Token, error) {
	return first[Token](v.rows().Where("family = ? AND family <> ''", family))
}

// LiveTokenOfFamily gives the token that a family of refresh tokens can still renew, or nil.
func (v View) LiveTokenOfFamily(family secret.Digest) (*Token, error) {
	token, err := v.TokenOfFamily(family)
	if token == nil || !token.RevokedAt.IsZero() || !token.ExpiresAt.After(v.Now) {
		return nil, err
	}
	return token, err
}

// TokenByDigest gives the token with a secret, good or not, or nil.
func (v View) TokenByDigest(digest secret.Digest) (*Token, error) {
	return first[Token](v.rows().Where("digest = ?", digest))
}

// Token gives one of a wallet's tokens, or nil.
func (v View) Token(wallet, id string) (*Token, error) {
	return first[Token](v.rows().Where("id = ? AND wallet = ?", id, wallet))
}

// Tokens lists a wallet's tokens, newest first.
func (v View) Tokens(wallet string, page Page) ([]*Token, string, error) {
	return paged[Token](v.db.Where("wallet = ?", wallet), "tokens", "seq", page)
}
