package gig

import (
	"crypto/sha256"
	"fmt"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/reward"
)

// Content is what only a private gig's parties may read.
type Content struct {
	Description, Params string
	// Salt keeps a stranger from testing guesses against the public receipt.
	Salt string
}

// Digest gives the SHA-256, in hex, of a salt followed by a text.
func Digest(salt, text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(salt+text))) }

func (b Brief) digest(salt string) string {
	return Digest(salt, b.Title+"\x00"+b.Description+"\x00"+b.TaskType+"\x00"+b.Params+"\x00")
}

// conceal takes the content out of the brief, so that nothing which shows or indexes a gig can have it.
func (g *Gig) conceal() {
	c := &Content{Description: g.Brief.Description, Params: g.Brief.Params, Salt: secret.New("")}
	g.Effects.Content, g.SaltedBrief = c, g.Brief.digest(c.Salt)
	g.Brief.Description, g.Brief.Params = "", "{}"
}

// PublicDigests gives the digests that anyone may see. The result's is empty if there is none.
func (g *Gig) PublicDigests() (brief, result string) {
	if g.Terms.Private {
		return g.SaltedBrief, g.SaltedResult
	}
	if g.Removal != "" {
		return g.SaltedBrief, g.ResultDigest
	}
	return g.Brief.digest(""), g.ResultDigest
}

// ErrUnknown is the one answer for a gig that doesn't exist and for one that is hidden.
var ErrUnknown = ErrNotFound.Because("no gig has this id")

func (g *Gig) hiddenFrom(wallet string) bool {
	return g.Terms.Hidden() && !g.Terms.AllowedWorkers.Has(wallet)
}

// Viewer gives the role in which a caller sees the gig, which is "" for the public.
func (g *Gig) Viewer(c Credential) (Role, error) {
	switch role, err := g.Holder(c); {
	case err == nil:
		return role, nil
	case c.Reviews && g.Reward == reward.Disputed && !g.Involves(c.Wallet):
		return Reviewer, nil
	case g.hiddenFrom(c.Wallet):
		return "", ErrUnknown
	}
	return "", nil
}
