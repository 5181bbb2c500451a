package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

// terms is the flags that say what a gig offers.
type terms struct {
	reward                 money.Amount
	title                  string
	attempts, revisions    int32
	ttl, review, work      time.Duration
	tags, allowed, blocked []string
	minBuyers              int32
	private, autoAccept    bool
	escrow                 bool
	resultSchema           string
	taskType               *choice[pb.TaskType]
	policy                 *choice[pb.WorkerPolicy]
}

var termFlags = []string{
	"reward", "title", "attempts", "ttl", "review", "type", "worker-policy",
	"tags", "allowed-workers", "blocked-workers", "min-worker-buyers", "private", "work", "result-schema", "auto-accept", "max-revisions", "escrow",
}

func addTermFlags(cmd *cobra.Command) *terms {
	flags := cmd.Flags()
	t := &terms{
		taskType: addChoiceFlag[pb.TaskType](cmd, "type", "the kind of work, custom by default"),
		policy:   addChoiceFlag[pb.WorkerPolicy](cmd, "worker-policy", "who may claim, any by default"),
	}
	flags.Var(&t.reward, "reward", "what the worker is paid on acceptance")
	flags.StringVar(&t.title, "title", "", "a short name (default: the start of the text, unless that is private)")
	flags.Int32Var(&t.attempts, "attempts", 3, "how many workers may try, from 1 to 5")
	flags.DurationVar(&t.ttl, "ttl", 30*time.Minute, "how long the gig lasts, from 1m to 2h")
	flags.DurationVar(&t.review, "review", 0, "a delivery left unanswered this long is accepted, from 1m to 72h (default 10m with a reward)")
	flags.DurationVar(&t.work, "work", 0, "how long a worker has from its claim, from 1m to 168h (default: until --ttl ends)")
	flags.StringSliceVar(&t.tags, "tags", nil, "up to 5 `words` for workers to filter by, comma-separated")
	flags.StringSliceVar(&t.allowed, "allowed-workers", nil, "the only `wallets` that may claim, comma-separated")
	flags.StringSliceVar(&t.blocked, "blocked-workers", nil, "`wallets` that may not claim, comma-separated")
	flags.Int32Var(&t.minBuyers, "min-worker-buyers", 0, "how many distinct buyers must have paid the worker")
	flags.BoolVar(&t.private, "private", false, "show the text only to a worker that claims; with --allowed-workers, hide the whole gig from others")
	flags.StringVar(&t.resultSchema, "result-schema", "", "a JSON Schema, or a `file` with one, that the result must fit")
	flags.BoolVar(&t.autoAccept, "auto-accept", false, "pay on delivery, with no review; with a reward it needs --allowed-workers")
	flags.Int32Var(&t.revisions, "max-revisions", 0, "how often you may send a delivery back to its worker, up to 3")
	flags.BoolVar(&t.escrow, "escrow", false, "lock the reward on the chain before work begins; the board's commission comes on top")
	neverFromVariables(flags, termFlags...)
	return t
}

// task checks the gig as the board would, so a mistake is found before anything is signed.
func (t *terms) task(ctx context.Context, text string) (*pb.TaskDelegation, error) {
	task := client.TextTask(text)
	if t.attempts < 1 || t.attempts > 5 {
		return nil, fmt.Errorf("--attempts must be from 1 to 5, not %d", t.attempts)
	}
	task.MaxAttempts, task.WorkerPolicy = &t.attempts, t.policy.value
	var err error
	if task.TtlMinutes, err = wholeMinutes("ttl", t.ttl, 120); err != nil {
		return nil, err
	}
	if t.review != 0 {
		task.ReviewMinutes = new(int32)
		if *task.ReviewMinutes, err = wholeMinutes("review", t.review, longestReview); err != nil {
			return nil, err
		}
	}
	if t.reward > 0 {
		task.RewardAmount = new(atomicUnits(t.reward))
	}
	if t.escrow {
		if t.reward == 0 {
			return nil, errors.New("--escrow needs a --reward to lock")
		}
		task.Escrow = &t.escrow
	}
	if t.title != "" {
		task.Title = t.title
	}
	if t.taskType.value != 0 {
		task.TaskType = t.taskType.value
	}
	if err := t.restrict(ctx, task); err != nil {
		return nil, err
	}
	if err := wire.Validate(task); err != nil {
		return nil, fmt.Errorf("the gig can't be posted: %w", err)
	}
	return task, nil
}

// restrict sets the terms that limit who may work, and how. Those that weren't given stay
// unset, so that a board without them can take the gig.
func (t *terms) restrict(ctx context.Context, task *pb.TaskDelegation) (err error) {
	task.Tags, task.AllowedWorkers, task.BlockedWorkers = trimmed(t.tags), trimmed(t.allowed), trimmed(t.blocked)
	if t.allowed != nil && len(task.GetAllowedWorkers()) == 0 {
		return errors.New("--allowed-workers names no wallet; leave it out to let any worker claim")
	}
	if t.minBuyers != 0 {
		task.MinWorkerBuyers = &t.minBuyers
	}
	if t.revisions != 0 {
		task.MaxRevisions = &t.revisions
	}
	if t.private {
		task.Private = &t.private
	}
	if t.autoAccept {
		task.AutoAccept = &t.autoAccept
	}
	if t.work != 0 {
		task.WorkMinutes = new(int32)
		*task.WorkMinutes, err = wholeMinutes("work", t.work, longestWork)
	}
	if t.resultSchema != "" && err == nil {
		task.ResultSchema, err = readSchema(ctx, "result-schema", t.resultSchema)
	}
	return err
}

// trimmed gives a flag's items without the spaces and the empty ones that commas leave.
func trimmed(items []string) []string {
	return slices.DeleteFunc(each(items, strings.TrimSpace), func(item string) bool { return item == "" })
}

func wholeMinutes(flag string, d time.Duration, most int) (int32, error) {
	if d%time.Minute != 0 || d < time.Minute || d.Minutes() > float64(most) {
		return 0, fmt.Errorf("--%s must be whole minutes from 1m to %dm, not %s", flag, most, d)
	}
	return int32(d / time.Minute), nil
}
