package store

import (
	"cmp"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/abuse"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// banRow is abuse.Ban with its mapping.
type banRow struct {
	Wallet, Reason, BannedBy string
	Paused                   []string  `gorm:"serializer:json"`
	Suspended                []string  `gorm:"serializer:json"`
	BannedAt                 time.Time `gorm:"serializer:millis"`
}

func (banRow) TableName() string { return "bans" }

func asBan(row *banRow) *abuse.Ban { return (*abuse.Ban)(row) }

// Ban gives the ban of a wallet in EIP-55 form, or nil. It takes no lock, so
// a payment or a claim that is made together with a ban counts as made before it.
func (v View) Ban(wallet string) (*abuse.Ban, error) {
	var rows []*banRow
	err := v.db.Raw("SELECT * FROM bans WHERE wallet = ?", wallet).Scan(&rows).Error
	return asBan(cmp.Or(rows...)), failed(err)
}

// LockBan is Ban, and keeps the wallet from being banned or unbanned until the transaction ends.
func (tx *Tx) LockBan(wallet string) (*abuse.Ban, error) {
	if err := tx.lockKey("ban", wallet).Error; err != nil {
		return nil, failed(err)
	}
	return tx.Ban(wallet)
}

// CheckUnbanned refuses a banned wallet with the reason, so the caller must have proven the wallet.
func (v View) CheckUnbanned(wallet string) error {
	ban, err := v.Ban(wallet)
	return cmp.Or(err, ban.Refusal())
}

// CheckSenderUnbanned refuses a sender that names a banned wallet, and keeps the reason back.
func (v View) CheckSenderUnbanned(sender string) error {
	if !gig.IsAddress(sender) {
		return nil
	}
	ban, err := v.Ban(common.HexToAddress(sender).Hex())
	return cmp.Or(err, ban.RefusalToStranger())
}

// CheckTokenUnbanned gives the reason for a ban to the holder of a token that the ban
// ended or that was issued under it. A token that had ended before proves nothing.
func (v View) CheckTokenUnbanned(t *Token) error {
	if t == nil || !t.Banned || !t.ExpiresAt.After(v.Now) {
		return nil
	}
	return v.CheckUnbanned(t.Wallet)
}

// Bans lists the bans in force, newest first.
func (v View) Bans(page Page) ([]*abuse.Ban, string, error) {
	rows, next, err := paged[banRow](v.db, "bans", "seq", page)
	return each(rows, asBan), next, err
}

// AddBan writes a ban, after LockBan has found none. It revokes the wallet's live tokens and gives their digests.
func (tx *Tx) AddBan(b *abuse.Ban) (revoked []secret.Digest, err error) {
	if err := tx.insert((*banRow)(b)); err != nil {
		return nil, err
	}
	now := tx.Now.UnixMilli()
	err = tx.db.Raw("UPDATE tokens SET revoked_at = ?, banned = TRUE WHERE wallet = ? AND revoked_at = 0 AND expires_at > ? RETURNING digest",
		now, b.Wallet, now).Scan(&revoked).Error
	return revoked, failed(err)
}

// LiftBan removes a wallet's ban, and gives it.
func (tx *Tx) LiftBan(wallet string) (*abuse.Ban, error) {
	ban, err := tx.LockBan(wallet)
	if ban == nil {
		return nil, cmp.Or(err, refusal.WrongState.Because("%s isn't banned", wallet))
	}
	return ban, failed(tx.db.Exec("DELETE FROM bans WHERE wallet = ?", wallet).Error)
}

// GigsStrandedBy gives some of the gigs that a wallet's ban cancels, as they were last saved.
func (v View) GigsStrandedBy(wallet string, limit int) ([]*gig.Gig, error) {
	posted := where(partyIndexes[0].sql, wallet).and("state IN ('DISCOVERABLE', 'TUNNEL_GRANTED', 'IN_PROGRESS')").
		and("CASE WHEN state = 'DISCOVERABLE' OR reward = 'OFFERED' AND cheque_id = '' THEN 1 END = 1")
	gigs, err := v.allGigs(v.rows().Where(posted.sql, posted.args...).Limit(limit))
	if len(gigs) > 0 || err != nil {
		return gigs, err
	}
	var offerings []string
	if err := v.db.Table("offerings").Where("seller = ?", wallet).Pluck("id", &offerings).Error; err != nil || len(offerings) == 0 {
		return nil, failed(err)
	}
	sold := unfinishedPurchases(offerings...).and(unclaimed)
	return v.allGigs(v.rows().Where(sold.sql, sold.args...).Limit(limit))
}

// cancelIfBanned keeps a gig off the board if its buyer or its seller was banned during
// its payment or a claim. A new gig's wallets have just been checked.
func (tx *Tx) cancelIfBanned(g *gig.Gig) error {
	if g.Revision == 0 || !g.JustListed() {
		return nil
	}
	var banned []string
	if err := tx.db.Table("bans").Where("wallet IN (?, ?)", g.Buyer.Wallet, g.Payee()).Pluck("wallet", &banned).Error; err != nil || len(banned) == 0 {
		return failed(err)
	}
	_, err := g.CancelForBan(banned[0], tx.Now)
	return err
}
