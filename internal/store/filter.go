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
	// Words must all be in the title or description.
	Words     string
	MinReward money.Amount
	// Worker, where set, must be allowed to claim the gig.
	Worker *gig.Claimant
}

// Admits is conditions for one gig in memory. It doesn't look at bounty or words.
func (f BoardFilter) Admits(l gig.Listing) bool {
	return (f.TaskType == "" || f.TaskType == l.TaskType) && l.Terms.RewardAmount >= f.MinReward && l.Refuses(*f.Worker) == nil
}

// unpaidOnly reports whether the claimant has no address that a reward could go to.
func (f BoardFilter) unpaidOnly() bool { return f.Worker != nil && !f.Worker.CanBePaid() }

// conditions gives all of the filter but its words.
func (f BoardFilter) conditions() (c condition) {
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

// scans gives the index ranges that each hold every gig that the filter admits.
func (f BoardFilter) scans() []scan {
	kinds := where("kind IN ?", f.kinds())
	scans := []scan{{index: "gigs_by_reward", order: "kind, reward_amount", ranges: []condition{kinds.and("reward_amount >= ?", int64(f.MinReward))}}}
	if f.MinBountySats > 0 {
		scans = append(scans, scan{index: "gigs_by_bounty", order: "kind, bounty_sats", ranges: []condition{kinds.and("bounty_sats >= ?", f.MinBountySats)}})
	}
	if f.Worker != nil && f.Worker.Queued {
		claimant := gig.Canonical(f.Worker.Sender)
		others := []condition{kinds.and("buyer_key < ?", claimant), kinds.and("buyer_key > ?", claimant)}
		scans = append(scans, scan{index: "gigs_by_buyer", order: "kind, buyer_key", ranges: others})
	}
	return scans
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

// kinds lists the values of the column kind that the filter admits.
func (f BoardFilter) kinds() (kinds []string) {
	for _, taskType := range allTaskTypes {
		for _, policy := range allPolicies {
			if f.TaskType != "" && f.TaskType != taskType || f.Worker != nil && !slices.Contains(f.Worker.Proof.Policies(), gig.Policy(policy)) {
				continue
			}
			if !f.unpaidOnly() {
				kinds = append(kinds, taskType+" "+policy+" paid")
			}
			if f.MinReward == 0 {
				kinds = append(kinds, taskType+" "+policy+" unpaid")
			}
		}
	}
	return kinds
}
