package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/terminal"
)

// briefRetry is for a person who is only looking, and would rather hear soon that the board is down.
const briefRetry = 3 * time.Second

// gigs is the flags that the gigs commands share.
type gigs struct {
	url  *boardURL
	json bool
}

func gigsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gigs",
		Short: "List and watch gigs, and answer a delivery",
		Long: `List and watch gigs, and answer a delivery.

The gigs that you post are remembered with their board and grant, in automata/gigs
in the user's configuration folder. Commands on such a gig go to that board.`,
		Example: `  automata gigs list --mine
  automata gigs result GIG_ID
  automata gigs accept GIG_ID`,
		Args: cobra.NoArgs,
		RunE: showHelp,
	}
	g := &gigs{url: addURLFlag(cmd.PersistentFlags())}
	cmd.PersistentFlags().BoolVar(&g.json, "json", false, "print the API's JSON")
	cmd.AddCommand(g.listCommand(), g.showCommand(), g.watchCommand(), g.resultCommand(), g.receiptCommand(),
		g.acceptCommand(), g.reviseCommand(), g.disputeCommand(), g.cancelCommand())
	return cmd
}

func (g *gigs) printer(cmd *cobra.Command) printer {
	return printer{cmd.OutOrStdout(), cmd.ErrOrStderr(), g.json}
}

func oneGigCommand(name, short, example string) *cobra.Command {
	return &cobra.Command{
		Use: name + " GIG_ID", Short: short, Example: strings.TrimRight("  automata gigs "+name+" GIG_ID "+example, " "),
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeGigs,
	}
}

// board gives a client for reads of a gig, with the user's grant if it has one, and the gig's id as boards write it.
func (g *gigs) board(gigID string, retryFor time.Duration) (*client.Client, string, error) {
	url, grant := g.url.String(), ""
	if book, err := localstate.Open(); err == nil {
		if entry, err := book.Find(gigID); err == nil {
			url, grant = entry.Board, entry.Grant
		}
	}
	c, err := client.New(url, client.Config{RetryFor: retryFor, Token: grant})
	return c, strings.ToLower(strings.TrimSpace(gigID)), err
}

// asBuyer makes a command of a function that needs the grant of one of the user's gigs.
func asBuyer(do func(*cobra.Command, *client.Party) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		book, err := localstate.Open()
		if err != nil {
			return err
		}
		entry, err := book.Find(args[0])
		if err != nil {
			return err
		}
		say := newStepLog(cmd.ErrOrStderr()).speaker("buyer")
		party, err := (&ownGig{book: book, say: say, entry: entry}).resume(narrated(client.Config{}, say))
		if err != nil {
			return err
		}
		return do(cmd, party)
	}
}

// act makes a command of an action, which prints where the gig then stands.
func (g *gigs) act(action func(context.Context, *client.Party) (pb.LifecycleState, error)) func(*cobra.Command, []string) error {
	return asBuyer(func(cmd *cobra.Command, party *client.Party) error {
		if _, err := action(cmd.Context(), party); err != nil {
			return err
		}
		s, err := party.Status(cmd.Context())
		if err != nil {
			return err
		}
		return errors.Join(g.printer(cmd).table(s, [][]string{{describeState(s.GetLifecycleState(), s.GetRewardStatus())}}), bounced(s))
	})
}

func (g *gigs) acceptCommand() *cobra.Command {
	cmd := oneGigCommand("accept", "Accept the delivery of your gig, which pays its reward", "")
	cmd.RunE = g.act(func(ctx context.Context, p *client.Party) (pb.LifecycleState, error) { return p.Accept(ctx) })
	return cmd
}

func (g *gigs) reviseCommand() *cobra.Command {
	cmd := oneGigCommand("revise", "Send the delivery of your gig back to its worker, while revisions are left", `--reason "The totals are missing."`)
	reason := addReasonFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("reason"))
	cmd.RunE = g.act(func(ctx context.Context, p *client.Party) (pb.LifecycleState, error) { return p.Revise(ctx, *reason) })
	return cmd
}

func (g *gigs) disputeCommand() *cobra.Command {
	cmd := oneGigCommand("dispute", "Contest the delivery of your gig, before its review time ends", `--reason "The answer is empty."`)
	reason := addReasonFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("reason"))
	cmd.RunE = g.act(func(ctx context.Context, p *client.Party) (pb.LifecycleState, error) { return p.Dispute(ctx, *reason) })
	return cmd
}

func (g *gigs) cancelCommand() *cobra.Command {
	cmd := oneGigCommand("cancel", "Call off your gig before its reward is authorized, or your purchase before its seller begins", `--reason "No longer needed."`)
	reason := addReasonFlag(cmd)
	cmd.Long = cmd.Short + `.

If the gig's post was interrupted before it learned the id, the wallet signs for the
fee again to prove that the gig is yours. The board doesn't charge it twice.`
	payer := addPayerFlags(cmd.Flags())
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		book, err := localstate.Open()
		if err == nil {
			_, err = findOrRecover(cmd.Context(), book, args[0], payer, newStepLog(cmd.ErrOrStderr()).speaker("buyer"))
		}
		return err
	}
	cmd.RunE = g.act(func(ctx context.Context, p *client.Party) (pb.LifecycleState, error) {
		state, err := p.Cancel(ctx, *reason)
		if err != nil {
			return state, err
		}
		return state, forgetPurchase(p.GigID())
	})
	return cmd
}

// forgetPurchase has the next equal buy make a new purchase, in place of finding this one.
func forgetPurchase(gigID string) error {
	book, err := localstate.Open()
	if err != nil {
		return err
	}
	entry, err := book.Find(gigID)
	if err != nil {
		return err
	}
	return book.DiscardDraft(entry.DraftID)
}

func addReasonFlag(cmd *cobra.Command) *string {
	reason := cmd.Flags().String("reason", "", "why, in up to 500 characters")
	neverFromVariables(cmd.Flags(), "reason")
	return reason
}

func (g *gigs) resultCommand() *cobra.Command {
	cmd := oneGigCommand("result", "Print what was delivered for your gig", "> answer.txt")
	out := addOutFlag(cmd)
	cmd.RunE = asBuyer(func(cmd *cobra.Command, party *client.Party) error {
		reply, err := party.FullResult(cmd.Context())
		if err == nil {
			err = out.save(cmd.Context(), party, reply.GetFiles())
		}
		if err != nil {
			return err
		}
		if g.json {
			return g.printer(cmd).message(reply)
		}
		return writeResult(cmd.OutOrStdout(), json.RawMessage(reply.GetResult()))
	})
	return cmd
}

func (g *gigs) receiptCommand() *cobra.Command {
	cmd := oneGigCommand("receipt", "Print a finished gig's signed receipt, for automata verify", "> receipt.jws")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, id, err := g.board(args[0], briefRetry)
		if err != nil {
			return err
		}
		reply, err := pb.NewRegistryServiceClient(c.Conn()).GetGigReceipt(cmd.Context(), &pb.GetGigReceiptRequest{Id: id})
		if err != nil {
			return err
		}
		if g.json {
			return g.printer(cmd).message(reply)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), terminal.Line(reply.GetReceipt()))
		return err
	}
	return cmd
}
