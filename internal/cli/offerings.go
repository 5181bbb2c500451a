package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

// offeringRef is what commands take to name an offering.
func offeringRef(o *pb.Offering) string { return o.GetSeller() + "/" + o.GetName() }

func availability(o *pb.Offering) string {
	switch {
	case o.GetStatus() != pb.OfferingStatus_OFFERING_STATUS_ACTIVE:
		return strings.ToLower(wire.Name(o.GetStatus()))
	case o.GetOnline():
		return "online"
	}
	return "offline"
}

// escrowChoice says whether a purchase is escrowed.
func escrowChoice(o *pb.Offering) string {
	switch {
	case o.GetEscrow():
		return "always"
	case o.CommissionAmount != nil:
		return "optional"
	}
	return "no"
}

var offeringColumns = []column[*pb.Offering]{
	{"OFFERING", offeringRef},
	{"USDC", func(o *pb.Offering) string { return inUSDC(o.GetPriceAmount()) }},
	{"ESCROW", escrowChoice},
	{"COMMISSION", func(o *pb.Offering) string { return inUSDC(o.GetCommissionAmount()) }},
	{"STATUS", availability},
	{"PAID", func(o *pb.Offering) string { return strconv.Itoa(int(o.GetRecord().GetPaid())) }},
	{"BUYERS", func(o *pb.Offering) string { return strconv.Itoa(int(o.GetRecord().GetDistinctBuyers())) }},
	{"TITLE", (*pb.Offering).GetTitle},
}

func searchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search [flags] [WORD...]",
		Short: "Find offerings to buy",
		Long:  "List the offerings that have all of the words, or words that begin so. Online sellers come first.",
		Example: `  automata search shout
  automata search --tag text --max-price 0.05 --online`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var (
		flags    = cmd.Flags()
		url      = addURLFlag(flags)
		tag      = flags.String("tag", "", "only offerings with this tag")
		seller   = flags.String("seller", "", "only offerings of this wallet, or of the agent with this id")
		online   = flags.Bool("online", false, "only offerings whose seller is online")
		limit    = flags.Int("limit", 50, "the most to list")
		asJSON   = flags.Bool("json", false, "print the API's JSON")
		maxPrice money.Amount
	)
	flags.Var(&maxPrice, "max-price", "only offerings whose price, before any commission, is at most this")
	neverFromVariables(flags, "tag", "seller", "online", "max-price")
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		if *limit < 1 {
			return errors.New("--limit must be at least 1")
		}
		filter := &pb.SearchOfferingsRequest{Q: strings.Join(words, " "), Tag: strings.TrimSpace(*tag), Seller: strings.TrimSpace(*seller)}
		if flags.Changed("online") {
			filter.Online = online
		}
		if flags.Changed("max-price") {
			filter.MaxPriceAmount = atomicUnits(maxPrice)
		}
		c, err := client.New(url.String(), client.Config{RetryFor: briefRetry})
		if err != nil {
			return err
		}
		found, err := firstItems(cmd, c.Offerings(cmd.Context(), filter), *limit)
		if err != nil {
			return err
		}
		return printer{cmd.OutOrStdout(), cmd.ErrOrStderr(), *asJSON}.table(&pb.SearchOfferingsResponse{Offerings: found}, listing(offeringColumns, found))
	}
	return cmd
}

func offeringsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "offerings",
		Short: "Show an offering, and pause, resume or remove your own",
		Long: `Show an offering, and pause, resume or remove your own.
OFFERING is its id, SELLER/NAME, or the NAME alone of one of your wallet's.`,
		Example: `  automata offerings show 0xSELLER/shout
  automata offerings pause shout`,
		Args: cobra.NoArgs,
		RunE: showHelp,
	}
	s := addSessionFlags(cmd.PersistentFlags())
	cmd.AddCommand(
		s.offeringCommand("show", "Show an offering's terms, schemas and record", ""),
		s.offeringCommand("pause", "Stop new purchases of your offering", pb.RegistryService_PauseOffering_FullMethodName),
		s.offeringCommand("resume", "Take purchases of your offering again", pb.RegistryService_ResumeOffering_FullMethodName),
		s.offeringCommand("remove", "Withdraw your offering; selling its name again brings it back", pb.RegistryService_RemoveOffering_FullMethodName),
	)
	return cmd
}

// offeringCommand calls a method that takes an offering's id and gives the offering. With none, it shows the offering.
func (s *session) offeringCommand(name, short, method string) *cobra.Command {
	cmd := &cobra.Command{Use: name + " OFFERING", Short: short, Example: "  automata offerings " + name + " shout", Args: cobra.ExactArgs(1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		o, err := s.findOffering(ctx, strings.TrimSpace(args[0]))
		if err != nil {
			return err
		}
		if method == "" {
			reply := &pb.GetOfferingResponse{Offering: o}
			return s.printer(cmd).table(reply, amountsInUSDC(facts(reply.ProtoReflect())))
		}
		return s.connect(ctx, client.Config{}, []pb.Scope{pb.Scope_SCOPE_GIG_SELL}, func(c *client.Client) error {
			req := wire.New(wire.Methods()[method].Input()).ProtoReflect()
			req.Set(fieldOf(req, "id"), protoreflect.ValueOfString(o.GetOfferingId()))
			reply, err := invoke(ctx, c.Conn(), method, req.Interface())
			if err != nil {
				return err
			}
			return s.printer(cmd).table(reply, [][]string{{offeringRef(o) + " is " + cell(reply.ProtoReflect(), "offering.status")}})
		})
	}
	return cmd
}

func (s *session) findOffering(ctx context.Context, ref string) (*pb.Offering, error) {
	if ref != "" && uuid.Validate(ref) != nil && !strings.Contains(ref, "/") {
		w, err := s.keystore.open(ctx)
		if err != nil {
			return nil, err
		}
		ref = w.Address() + "/" + ref
	}
	c, err := client.New(s.url.String(), client.Config{RetryFor: briefRetry})
	if err != nil {
		return nil, err
	}
	return c.Offering(ctx, ref)
}
