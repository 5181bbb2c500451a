package store

import (
	"context"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/gig"
)

// gigRow is gig.Gig with its mapping. The two convert, so the compiler keeps
// them alike. Read and write it through gigColumns, which stores its times.
type gigRow struct {
	ID       string
	Revision int64
	Brief    gig.Brief `gorm:"embedded"`
	Terms    gig.Terms `gorm:"embedded"`
	gig.Posting
	Purchase gig.Purchase `gorm:"embedded;embeddedPrefix:purchase_"`
	gig.Progress
	Buyer  gig.Party `gorm:"embedded;embeddedPrefix:buyer_"`
	Worker gig.Party `gorm:"embedded;embeddedPrefix:worker_"`
	gig.Tunnel
	gig.Setbacks
	Cheque gig.Cheque `gorm:"embedded;embeddedPrefix:cheque_"`
	gig.Outcome
	gig.Revisions
	gig.Times
	Changes []gig.Change `gorm:"-"`
	Effects gig.Effects  `gorm:"-"`
}

func (gigRow) TableName() string { return "gigs" }

// terms are stored with a new gig, whose text changes only by being removed. No search finds a purchase.
func (row *gigRow) terms() string {
	if (*gig.Gig)(row).Bought() {
		return ""
	}
	return gigTerms(row.Brief.Title, row.Brief.Description, string(row.Terms.Tags))
}

func (v View) current(row *gigRow) *gig.Gig {
	g := (*gig.Gig)(row)
	if g != nil {
		remember(v.tx, row)
		g.Advance(v.Now)
	}
	return g
}

func (v View) firstGig(query *gorm.DB) (*gig.Gig, error) {
	row, err := gigColumns().first(query)
	return v.current(row), err
}

func (v View) allGigs(query *gorm.DB) ([]*gig.Gig, error) {
	rows, err := gigColumns().all(query)
	return each(rows, v.current), err
}

// Gig gives a gig that has been on the board.
func (v View) Gig(id string) (*gig.Gig, error) {
	g, err := v.AnyGig(id)
	if err == nil && (g == nil || !g.Public) {
		return nil, gig.ErrUnknown
	}
	return g, err
}

// AnyGig gives a gig even if it was never paid for, or nil.
func (v View) AnyGig(id string) (*gig.Gig, error) {
	id = strings.ToLower(id)
	if v.tx != nil {
		if row, err := v.tx.recentGig(id); row != nil || err != nil {
			return v.current(row), err
		}
	}
	return v.firstGig(v.rows().Where("id = ?", id))
}

// GigByGrant gives the gig of which this is a current grant, or nil.
func (v View) GigByGrant(grant secret.Digest) (*gig.Gig, error) {
	g, err := v.firstGig(v.db.Where("worker_grant <> '' AND worker_grant = ?", grant))
	if g != nil || err != nil {
		return g, err
	}
	return v.firstGig(v.db.Where("buyer_grant = ? AND public", grant))
}

// FreeGig gives the gig that was posted without a fee under the key, or nil.
func (v View) FreeGig(key secret.Digest) (*gig.Gig, error) {
	return v.firstGig(v.lockKey("free gig", string(key)).Where("free_key = ? AND free_key <> ''", key))
}

// DueGigs gives gigs with a timer that has fired and isn't saved. A
// transaction passes over those that another is working on.
func (v View) DueGigs(limit int) ([]*gig.Gig, error) {
	return v.allGigs(v.unlocked().Where("due_at > 0 AND due_at <= ?", v.Now.UnixMilli()).Order("due_at").Limit(limit))
}

// QueuedClaim gives the gig that the same claim-next took before, or nil.
func (v View) QueuedClaim(r gig.Request) (*gig.Gig, error) {
	gigs, err := v.allGigs(v.lockKey("claim", r.MessageID).Where("worker_queued AND worker_message_id = ?", secret.Sum(r.MessageID)))
	for _, g := range gigs {
		if gig.Canonical(g.Worker.Identity) == gig.Canonical(r.Sender) {
			return g, nil
		}
	}
	return nil, err
}

// Disputes lists the gigs that wait for a ruling, newest first.
func (v View) Disputes(page Page) ([]*gig.Gig, string, error) {
	rows, next, err := gigColumns().page(v.db.Where("reward = 'DISPUTED'"), page)
	return each(rows, v.current), next, err
}

// OpenClaims counts the gigs claimed from a network address and not delivered. Purchases have their own limit.
func (v View) OpenClaims(address string) (n int64, err error) {
	if err := v.lockKey("claims", address).Error; err != nil {
		return 0, failed(err)
	}
	err = v.db.Model(&gigRow{}).
		Where("state IN ('TUNNEL_GRANTED', 'IN_PROGRESS') AND worker_address = ? AND due_at > ? AND purchase_offering = ''", address, v.Now.UnixMilli()).
		Count(&n).Error
	return n, failed(err)
}

// SaveGig writes a gig that is new, or that the transaction has read, with the events of its transitions.
func (tx *Tx) SaveGig(g *gig.Gig) error {
	if err := tx.cancelIfBanned(g); err != nil {
		return err
	}
	tx.changesBoard(g)
	if g.Effects.DropResult {
		tx.erasesResult()
	}
	if err := gigColumns().save(tx, (*gigRow)(g), g.ID, &g.Revision); err != nil {
		return err
	}
	tx.keepRecent(g)
	notice, changes := g.Notice(), g.Changes
	g.Changes = nil
	tx.After(func(ctx context.Context) { tx.store.options.GigSaved(ctx, notice, changes) })
	tx.addEvents(g, changes)
	if err := tx.indexTags(g, changes); err != nil {
		return err
	}
	return tx.saveEffects(g, len(changes) > 0 && g.State.Final())
}

// indexTags keeps gig_tags to the tags and allowed workers of the gigs that are on the board.
func (tx *Tx) indexTags(g *gig.Gig, changes []gig.Change) error {
	if g.Bought() || g.Terms.Tags == "" && g.Terms.AllowedWorkers == "" || !slices.ContainsFunc(changes, func(c gig.Change) bool { return c.From == gig.Discoverable || c.To == gig.Discoverable }) {
		return nil
	}
	tags := g.Terms.Tags.List()
	for _, wallet := range g.Terms.AllowedWorkers.List() {
		tags = append(tags, allowedMark+wallet)
	}
	err := tx.run(where("DELETE FROM gig_tags WHERE tag IN ? AND tagged_seq = (SELECT seq FROM gigs WHERE id = ?)", tags, g.ID))
	for i := 0; err == nil && g.State == gig.Discoverable && i < len(tags); i++ {
		err = tx.write("INSERT INTO gig_tags SELECT ?, seq, position FROM gigs WHERE id = ?", tags[i], g.ID)
	}
	return err
}

// ChangeGig applies a command to a gig and saves it, all in one transaction.
func (s *Store) ChangeGig(ctx context.Context, id string, command func(*Tx, *gig.Gig) error) (g *gig.Gig, err error) {
	err = s.Update(ctx, func(tx *Tx) error {
		if g, err = tx.Gig(id); err != nil {
			return err
		}
		if err := command(tx, g); err != nil {
			return err
		}
		return tx.SaveGig(g)
	})
	return g, err
}
