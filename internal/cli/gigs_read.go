package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

var gigColumns = []column[*pb.Gig]{
	{"GIG_ID", (*pb.Gig).GetGigId},
	{"STATE", func(g *pb.Gig) string { return wire.Name(g.GetLifecycleState()) }},
	{"USDC", func(g *pb.Gig) string { return inUSDC(g.GetRewardAmount()) }},
	{"REWARD", func(g *pb.Gig) string { return wire.Name(g.GetRewardStatus()) }},
	{"TYPE", func(g *pb.Gig) string { return wire.Name(g.GetTaskType()) }},
	{"EXPIRES_AT", func(g *pb.Gig) string { return utc(g.GetExpiresAt()) }},
	{"ESCROW", func(g *pb.Gig) string {
		if !g.GetEscrow() {
			return "no"
		}
		return cmp.Or(wire.Name(g.GetEscrowState()), "yes")
	}},
	{"COMMISSION", func(g *pb.Gig) string { return inUSDC(g.GetCommissionAmount()) }},
	{"TITLE", (*pb.Gig).GetTitle},
}

func (g *gigs) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the board's open gigs, or your own", Args: cobra.NoArgs,
		Example: `  automata gigs list --min-reward 0.01 --search translate
  automata gigs list --mine`,
	}
	var (
		flags     = cmd.Flags()
		taskType  = addChoiceFlag[pb.TaskType](cmd, "type", "only gigs of this kind")
		search    = flags.String("search", "", "only gigs with all of these `words`")
		tag       = flags.String("tag", "", "only gigs with this tag")
		escrow    = flags.Bool("escrow", false, "only gigs whose reward is escrowed")
		mine      = flags.Bool("mine", false, "the gigs that you posted or bought on this board, in any state, newest first")
		limit     = flags.Int("limit", 50, "the most to list")
		minReward money.Amount
	)
	flags.Var(&minReward, "min-reward", "only gigs that pay this much")
	neverFromVariables(flags, "type", "search", "tag", "escrow", "mine", "min-reward")
	for _, filter := range []string{"type", "search", "tag", "escrow", "min-reward"} {
		cmd.MarkFlagsMutuallyExclusive("mine", filter)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *limit < 1 {
			return errors.New("--limit must be at least 1")
		}
		c, err := client.New(g.url.String(), client.Config{RetryFor: briefRetry})
		if err != nil {
			return err
		}
		filter := &pb.DiscoverGigsRequest{TaskType: taskType.value, Q: *search, Tag: strings.TrimSpace(*tag), Escrow: *escrow, IncludeRestricted: true}
		if minReward > 0 {
			filter.MinRewardAmount = atomicUnits(minReward)
		}
		source := c.Discover(cmd.Context(), filter)
		if *mine {
			source = g.remembered(cmd, c)
		}
		found, err := firstItems(cmd, source, *limit)
		if err != nil {
			return err
		}
		return g.printer(cmd).table(&pb.DiscoverGigsResponse{Count: int32(len(found)), Gigs: found}, listing(gigColumns, found))
	}
	return cmd
}

// remembered yields the user's gigs that the board still knows.
func (g *gigs) remembered(cmd *cobra.Command, c *client.Client) iter.Seq2[*pb.Gig, error] {
	return func(yield func(*pb.Gig, error) bool) {
		book, err := localstate.Open()
		if err != nil {
			yield(nil, err)
			return
		}
		entries, err := book.All()
		if err != nil {
			cmd.PrintErrln("automata: warning:", terminal.Text(err.Error()))
		}
		for _, e := range entries {
			if localstate.BoardKey(e.Board) != localstate.BoardKey(g.url.String()) {
				continue
			}
			gig, err := e.Buying(c).Gig(cmd.Context())
			if client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND && !yield(gig, err) {
				return
			}
		}
	}
}

func (g *gigs) showCommand() *cobra.Command {
	cmd := oneGigCommand("show", "Show a gig, and who may do what by when", "")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, id, err := g.board(args[0], briefRetry)
		if err != nil {
			return err
		}
		gig, err := c.Gig(cmd.Context(), id)
		if err != nil {
			return err
		}
		status, err := pb.NewRegistryServiceClient(c.Conn()).GetGigStatus(cmd.Context(), &pb.GetGigStatusRequest{Id: id})
		if err != nil {
			return err
		}
		reply := &pb.GetGigResponse{Gig: gig}
		rows := amountsInUSDC(facts(reply.ProtoReflect()))
		for _, a := range status.GetNextActions() {
			rows = append(rows, []string{"next", fmt.Sprintf("%s by the %s until %s; otherwise %s, and then %s",
				a.GetAction(), a.GetBy(), utc(a.GetDeadline()), a.GetOtherwise(), wire.Name(a.GetOtherwiseState()))})
		}
		return g.printer(cmd).table(reply, rows)
	}
	return cmd
}

// amountsInUSDC rewrites the facts that count atomic units.
func amountsInUSDC(rows [][]string) [][]string {
	for _, row := range rows {
		if strings.HasSuffix(row[0], "amount") {
			row[1] = inUSDC(row[1]) + " USDC"
		}
	}
	return rows
}

var finalStates = []pb.LifecycleState{
	pb.LifecycleState_LIFECYCLE_STATE_CLOSED, pb.LifecycleState_LIFECYCLE_STATE_CANCELLED,
	pb.LifecycleState_LIFECYCLE_STATE_EXPIRED, pb.LifecycleState_LIFECYCLE_STATE_FAILED,
}

func (g *gigs) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use: "watch [GIG_ID]", Short: "Follow one gig from its start to its end, or the whole board from now",
		Long: `Follow one gig from its start to its end, or the whole board from now.
Watching signs nothing. To authorize a reward, use automata post --resume.`,
		Example: `  automata gigs watch GIG_ID
  automata gigs watch --json`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeGigs,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := g.watch(cmd.Context(), g.printer(cmd), args)
			if cmd.Context().Err() != nil {
				return nil
			}
			return err
		},
	}
}

func (g *gigs) watch(ctx context.Context, p printer, args []string) error {
	c, id, err := g.board(strings.Join(args, ""), 0)
	if err != nil {
		return err
	}
	filter := &pb.WatchEventsRequest{GigId: id}
	if len(args) > 0 {
		// Check that the gig exists, since its stream would otherwise wait forever.
		if _, err := c.Gig(ctx, id); err != nil {
			return err
		}
		filter.After = new(int64)
	}
	for e, err := range c.Events(ctx, filter) {
		if err != nil {
			return err
		}
		row := []string{utc(e.GetAt()), e.GetGigId(), fmt.Sprintf("%-21s", e.GetCause()), describeState(e.GetLifecycleState(), e.GetRewardStatus())}
		if err := p.table(e, [][]string{row}); err != nil || id != "" && slices.Contains(finalStates, e.GetLifecycleState()) {
			return err
		}
	}
	return nil
}
