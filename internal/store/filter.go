package store

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

// BoardFilter narrows the open gigs. Its zero value lets all of them through.
//
// A new filter needs a line in conditions and, if claim-next has it, in Admits.
// If it can rule out most of the board, it also needs an index and a line in scans.
type BoardFilter struct {
	TaskType      string
	MinBountySats int32
	// Words must all be in the title, description or tags.
	Words     string
	MinReward money.Amount
	// Worker, where set, must be allowed to claim the gig.
	Worker *gig.Claimant
	// Viewer is the wallet, if any, whose hidden gigs a filter without a Worker lets through.
	Viewer       string
	Tag          string
	Arbiter      gig.Role
	MinBuyerPaid int32
	Escrow       bool
}

// Admits is conditions for one gig in memory. It doesn't look at bounty or words.
func (f BoardFilter) Admits(l gig.Listing) bool {
	return (f.TaskType == "" || f.TaskType == l.TaskType) && l.Terms.RewardAmount >= f.MinReward && (f.Tag == "" || l.Terms.Tags.Has(f.Tag)) &&
		(f.Arbiter == "" || f.Arbiter == l.Terms.Arbiter) && l.BuyerPaid >= f.MinBuyerPaid && (!f.Escrow || l.Terms.Escrow) && l.Refuses(*f.Worker) == nil
}

// unpaidOnly reports whether the claimant has no address that a reward could go to.
func (f BoardFilter) unpaidOnly() bool { return f.Worker != nil && !f.Worker.CanBePaid() }

// conditions gives all of the filter but its words.
func (f BoardFilter) conditions() condition {
	if f.sellerOnly() {
		return unfinishedPurchases(f.Worker.Offerings...).and("allowed_workers = ?", f.Worker.Proof.Wallet)
	}
	c := f.openTo()
	if f.Tag != "" {
		c = c.and("' ' || tags || ' ' LIKE ?", "% "+f.Tag+" %")
	}
	if f.Arbiter != "" {
		c = c.and("arbiter = ?", f.Arbiter)
	}
	if f.MinBuyerPaid > 0 {
		c = c.and("buyer_paid >= ?", f.MinBuyerPaid)
	}
	if f.Escrow {
		c = c.and("escrow")
	}
	if f.TaskType != "" {
		c = c.and("task_type = ?", f.TaskType)
	}
	if f.MinBountySats > 0 {
		c = c.and("bounty_sats >= ?", f.MinBountySats)
	}
	if f.MinReward > 0 {
		c = c.and("reward_amount >= ?", int64(f.MinReward))
	}
	if f.Worker != nil {
		c = c.and("worker_policy IN ?", f.Worker.Proof.Policies())
	}
	if f.Worker != nil && f.Worker.Queued {
		c = c.and("buyer_key <> ? AND replace(abandoners, ?, '') = abandoners", gig.Canonical(f.Worker.Sender), gig.AbandonerKey(f.Worker.Sender))
	}
	if f.unpaidOnly() {
		c = c.and("reward_amount = 0")
	}
	return c
}

// sellerOnly reports whether the filter is a seller's, which wants its purchases and has no other part.
func (f BoardFilter) sellerOnly() bool { return f.Worker != nil && len(f.Worker.Offerings) > 0 }

// reach lists the values of the column open_to that may suit the filter.
func (f BoardFilter) reach() []string {
	switch {
	case f.Viewer != "" || f.Worker != nil && f.Worker.Proof.Wallet != "":
		return []string{"all", "some", "hidden"}
	case f.Worker == nil || len(f.Worker.Supports) > 0:
		return []string{"all", "some"}
	}
	return []string{"all"}
}

// openTo is the condition on the buyer's choice of workers, and on what a gig
// requires. A plain gig passes on open_to alone, which the indexes hold.
func (f BoardFilter) openTo() condition {
	const allowed = "replace(allowed_workers, ?, '') <> allowed_workers"
	c, w := where("open_to IN ?", f.reach()), f.Worker
	if w == nil && f.Viewer == "" || len(f.reach()) == 1 {
		return c
	} else if w == nil {
		return c.and("(open_to <> 'hidden' OR "+allowed+")", f.Viewer)
	}
	return c.and("(open_to = 'all' OR (allowed_workers = '' OR "+allowed+") AND replace(blocked_workers, ?, '') = blocked_workers"+
		" AND min_worker_buyers <= ? AND requirements IN ?)", w.Proof.Wallet, w.Proof.Wallet, w.Proof.Buyers, supported(w))
}

// supported lists the values of the column requirements that a worker meets.
func supported(w *gig.Claimant) []int {
	met := []int{0}
	for bit, feature := range gig.Requirements {
		if slices.Contains(w.Supports, feature) {
			for _, others := range met {
				met = append(met, others|1<<bit)
			}
		}
	}
	return met
}

// tagged gives a sorted scan of the gigs with the filter's tag, if it has one.
func (f BoardFilter) tagged(order string, within condition) []scan {
	if f.Tag == "" {
		return nil
	}
	return []scan{{index: tagIndex, order: order, sorted: true, ranges: []condition{within.and("tag = ? AND gigs.seq = tagged_seq", f.Tag)}}}
}

// scans gives the index ranges that each hold every gig that the filter admits.
func (f BoardFilter) scans() []scan {
	kinds := where("kind IN ?", f.kinds(f.reach()...))
	scans := []scan{f.byReward(f.reach()...)}
	if f.Arbiter != "" || f.MinBuyerPaid > 0 {
		arbiters := []gig.Role{f.Arbiter}
		if f.Arbiter == "" {
			arbiters = append(arbiters, gig.Buyer, gig.Reviewer)
		}
		within := where("arbiter IN ? AND buyer_paid >= ?", arbiters, f.MinBuyerPaid)
		scans = append(scans, scan{index: "gigs_by_arbiter", order: "arbiter, buyer_paid", ranges: []condition{within}})
	}
	if f.Escrow {
		scans = append(scans, scan{index: "gigs_escrowed", order: "open_to", ranges: []condition{where("escrow AND open_to IN ?", f.reach())}})
	}
	if f.MinBountySats > 0 {
		scans = append(scans, scan{index: "gigs_by_bounty", order: "kind, bounty_sats", ranges: []condition{kinds.and("bounty_sats >= ?", f.MinBountySats)}})
	}
	if f.Worker != nil && f.Worker.Queued {
		claimant := gig.Canonical(f.Worker.Sender)
		others := []condition{kinds.and("buyer_key < ?", claimant), kinds.and("buyer_key > ?", claimant)}
		scans = append(scans, scan{index: "gigs_by_buyer", order: "kind, buyer_key", ranges: others})
	}
	if f.Viewer != "" || f.Worker != nil && len(f.reach()) > 1 {
		scans = append(scans, f.byReach())
	}
	return scans
}

func (f BoardFilter) byReward(reach ...string) scan {
	within := where("kind IN ? AND reward_amount >= ?", f.kinds(reach...), int64(f.MinReward))
	return scan{index: "gigs_by_reward", order: "kind, reward_amount", ranges: []condition{within}}
}

// allowedMark comes before a wallet in gig_tags, where the gig names it as an allowed worker.
const allowedMark = ">"

// byReach gives a scan that leaves out the gigs that are for other workers, or
// require what this one doesn't support. It still holds those that block it.
func (f BoardFilter) byReach() scan {
	allowing := func(wallet string) scan {
		return scan{index: tagIndex, order: "tagged_seq", ranges: []condition{where("tag = ? AND gigs.seq = tagged_seq", allowedMark+wallet)}}
	}
	if f.Worker == nil {
		s := f.byReward("all", "some")
		s.also = []scan{allowing(f.Viewer)}
		return s
	}
	within := where("open_to = 'some' AND allowed_workers = '' AND requirements IN ? AND min_worker_buyers <= ?", supported(f.Worker), f.Worker.Proof.Buyers)
	s := f.byReward("all")
	s.also = []scan{{index: "gigs_by_requirement", order: "requirements, min_worker_buyers", ranges: []condition{within}}, allowing(f.Worker.Proof.Wallet)}
	return s
}

var (
	allTaskTypes = names[pb.TaskType](pb.TaskType_name)
	allPolicies  = names[pb.WorkerPolicy](pb.WorkerPolicy_name)
)

// names gives the stored names of an enum's values, without the unspecified one.
func names[E interface {
	pb.TaskType | pb.WorkerPolicy
	protoreflect.Enum
}](values map[int32]string) (names []string) {
	for _, number := range slices.Sorted(maps.Keys(values))[1:] {
		names = append(names, wire.Name(E(number)))
	}
	return names
}

// kinds lists the values of the column kind that the filter admits, among those of some values of open_to.
func (f BoardFilter) kinds(reaches ...string) (kinds []string) {
	for _, taskType := range allTaskTypes {
		for _, policy := range allPolicies {
			if f.TaskType != "" && f.TaskType != taskType || f.Worker != nil && !slices.Contains(f.Worker.Proof.Policies(), gig.Policy(policy)) {
				continue
			}
			for _, reach := range reaches {
				if !f.unpaidOnly() {
					kinds = append(kinds, taskType+" "+policy+" "+reach+" paid")
				}
				if f.MinReward == 0 {
					kinds = append(kinds, taskType+" "+policy+" "+reach+" unpaid")
				}
			}
		}
	}
	return kinds
}
