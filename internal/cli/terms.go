package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

// terms is the flags that say what a gig offers.
type terms struct {
	reward      money.Amount
	title       string
	attempts    int32
	ttl, review time.Duration
	taskType    *choice[pb.TaskType]
	policy      *choice[pb.WorkerPolicy]
}

var termFlags = []string{"reward", "title", "attempts", "ttl", "review", "type", "worker-policy"}

func addTermFlags(cmd *cobra.Command) *terms {
	flags := cmd.Flags()
	t := &terms{
		taskType: addChoiceFlag[pb.TaskType](cmd, "type", "the kind of work, custom by default"),
		policy:   addChoiceFlag[pb.WorkerPolicy](cmd, "worker-policy", "who may claim, any by default"),
	}
	flags.Var(&t.reward, "reward", "what the worker is paid on acceptance")
	flags.StringVar(&t.title, "title", "", "a short name (default: the start of the text)")
	flags.Int32Var(&t.attempts, "attempts", 3, "how many workers may try, from 1 to 5")
	flags.DurationVar(&t.ttl, "ttl", 30*time.Minute, "how long the gig lasts, from 1m to 2h")
	flags.DurationVar(&t.review, "review", 0, "a delivery left unanswered this long is accepted, from 1m to 1h (default 10m with a reward)")
	neverFromVariables(flags, termFlags...)
	return t
}

// task checks the gig as the board would, so a mistake is found before anything is signed.
func (t *terms) task(text string) (*pb.TaskDelegation, error) {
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
		if *task.ReviewMinutes, err = wholeMinutes("review", t.review, 60); err != nil {
			return nil, err
		}
	}
	if t.reward > 0 {
		task.RewardAmount = new(strconv.FormatUint(uint64(t.reward), 10))
	}
	if t.title != "" {
		task.Title = t.title
	}
	if t.taskType.value != 0 {
		task.TaskType = t.taskType.value
	}
	if err := wire.Validate(task); err != nil {
		return nil, fmt.Errorf("the gig can't be posted: %w", err)
	}
	return task, nil
}

func wholeMinutes(flag string, d time.Duration, most int) (int32, error) {
	if d%time.Minute != 0 || d < time.Minute || d.Minutes() > float64(most) {
		return 0, fmt.Errorf("--%s must be whole minutes from 1m to %dm, not %s", flag, most, d)
	}
	return int32(d / time.Minute), nil
}
