package offering

import (
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/removal"
)

// removedPrefix has a character that no seller's name can have.
const removedPrefix = "removed:"

var errTakenDown = refusal.NotPermitted.Because("an operator took this offering down, so it can't be sold again, and its name can't be used")

var errErased = refusal.NotPermitted.Because("this offering was erased with its wallet's content; publish it again to go on selling")

// RemovalRefusal tells a seller why its offering will have no more purchases.
func RemovalRefusal(kind removal.Kind) error {
	if kind == removal.TakenDown {
		return errTakenDown
	}
	return errErased
}

// TakenDownName is what an offering is called after a takedown. It keeps the name from being used again, without showing it.
func TakenDownName(seller, name string) string {
	return removedPrefix + string(secret.Sum(seller, name))[:16]
}

// Remove ends the sale for good, and drops the offering's text. After an erasure its name is free.
func (o *Offering) Remove(kind removal.Kind, now time.Time) (changed bool) {
	if !kind.Outranks(o.Removal) {
		return false
	}
	if kind == removal.TakenDown {
		o.Name = TakenDownName(o.Seller, o.Name)
	} else {
		o.Name = removedPrefix + o.ID
	}
	t := &o.Terms
	t.Title, t.Description, t.Tags, t.AgentID = "", "", "", ""
	t.InputSchema, t.ResultSchema, t.ExampleInput, t.ExampleResult = "", "", "", ""
	o.Removal, o.Status, o.UpdatedAt = kind, Removed, now
	o.Version++
	return true
}
