package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// largestPage is the most payments that a board gives at once.
const largestPage = 100

func paymentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "payments",
		Short: "Read a board's payment journal and resolve held payments, as its operator",
		Long: `Read a board's payment journal and resolve held payments. The wallet must be one of the
board's --operators, or the token must have the scope hub:operate.`,
		Example: `  automata payments list --status held
  automata payments resolve ID paid --transaction 0x… --note "seen on the explorer"
  automata payments escrows --at-risk
  automata payments export > payments.csv`,
		Args: cobra.NoArgs,
		RunE: showHelp,
	}
	s := addSessionFlags(cmd.PersistentFlags())
	cmd.AddCommand(listPaymentsCommand(s), listEscrowsCommand(s), showPaymentCommand(s), resolvePaymentCommand(s), exportPaymentsCommand(s))
	return cmd
}

func listPaymentsCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List payments, newest first", Args: cobra.NoArgs}
	filter := addPaymentFilterFlags(cmd.Flags())
	limit := cmd.Flags().Int("limit", 50, "the most to list")
	cmd.RunE = s.run(pb.Scope_SCOPE_HUB_OPERATE, func(ctx context.Context, conn grpc.ClientConnInterface, p printer, _ []string) error {
		found, err := filter.fetch(ctx, conn, *limit)
		if err != nil {
			return err
		}
		if err := p.table(found, listing(paymentSummary, found.GetPayments())); err != nil || found.GetNextPageToken() == "" {
			return err
		}
		_, err = fmt.Fprintln(p.remarks, "There are more: raise --limit, or use `automata payments export`.")
		return err
	})
	return cmd
}

func showPaymentCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "show ID", Short: "Show all that is known of a payment", Args: cobra.ExactArgs(1),
		RunE: s.run(pb.Scope_SCOPE_HUB_OPERATE, func(ctx context.Context, conn grpc.ClientConnInterface, p printer, args []string) error {
			reply, err := pb.NewPaymentServiceClient(conn).GetPayment(ctx, &pb.GetPaymentRequest{Id: args[0]})
			if err != nil {
				return err
			}
			return p.table(reply, details(paymentFacts, reply.GetPayment()))
		}),
	}
}

func resolvePaymentCommand(s *session) *cobra.Command {
	var decision choice[pb.Resolution]
	cmd := &cobra.Command{
		Use:   "resolve ID paid|not-paid|cancelled --note TEXT",
		Short: "Resolve a held payment by what the chain shows",
		Long: `Resolve a held payment by what the chain shows. This can't be undone.

  paid       The transfer was mined. A fee becomes the payer's credit.
  not-paid   The authorization lapsed unused. Refused while it is still valid.
  cancelled  The payer cancelled it, or used its nonce for something else,
             or can't cover a cheque. A cheque then bounces and bars its wallet.

` + escrowsEndByChain,
		Args: cobra.MatchAll(cobra.ExactArgs(2), func(_ *cobra.Command, args []string) error { return decision.Set(args[1]) }),
	}
	note := cmd.Flags().String("note", "", "how this is known; it is required, and kept")
	transaction := cmd.Flags().String("transaction", "", "with paid: the transfer's `hash`, unless the journal has it")
	shared := cmd.Flags().Bool("shared-transaction", false, "with paid: the transaction settled another payment too")
	cmd.RunE = s.run(pb.Scope_SCOPE_HUB_OPERATE, func(ctx context.Context, conn grpc.ClientConnInterface, p printer, args []string) error {
		if *transaction != "" && decision.value != pb.Resolution_RESOLUTION_PAID {
			return errors.New("--transaction goes only with paid; put any other hash in the --note")
		}
		reply, err := pb.NewPaymentServiceClient(conn).ResolvePayment(ctx,
			&pb.ResolvePaymentRequest{Id: args[0], Decision: decision.value, Transaction: strings.TrimSpace(*transaction), Note: *note, SharedTransaction: *shared})
		if err != nil {
			return err
		}
		return p.table(reply, details(paymentFacts, reply.GetPayment()))
	})
	return cmd
}

func exportPaymentsCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the whole journal as CSV",
		Long: `Print the whole journal as CSV, newest first. A cell that a spreadsheet might
run or round starts with an apostrophe; --json gives the exact values.`,
		Args: cobra.NoArgs,
	}
	filter := addPaymentFilterFlags(cmd.Flags())
	cmd.RunE = s.run(pb.Scope_SCOPE_HUB_OPERATE, func(ctx context.Context, conn grpc.ClientConnInterface, p printer, _ []string) error {
		// All is fetched first, so that a failure leaves no file that looks whole.
		found, err := filter.fetch(ctx, conn, math.MaxInt)
		if err != nil {
			return err
		}
		return p.csv(found, listing(paymentFacts, found.GetPayments()))
	})
	return cmd
}

type paymentFilter struct {
	status choice[pb.PaymentStatus]
	payer  string
}

func addPaymentFilterFlags(flags *pflag.FlagSet) *paymentFilter {
	f := new(paymentFilter)
	flags.Var(&f.status, "status", "only payments with this status: "+f.status.names())
	flags.StringVar(&f.payer, "payer", "", "only payments from this `address`")
	return f
}

// fetch gives up to limit payments.
func (f *paymentFilter) fetch(ctx context.Context, conn grpc.ClientConnInterface, limit int) (*pb.ListPaymentsResponse, error) {
	return fetchPayments(ctx, conn, &pb.ListPaymentsRequest{Status: f.status.value, Payer: strings.TrimSpace(f.payer)}, limit)
}

func fetchPayments(ctx context.Context, conn grpc.ClientConnInterface, req *pb.ListPaymentsRequest, limit int) (*pb.ListPaymentsResponse, error) {
	reply, err := (&pager{limit: limit, all: true}).fetch(req, func() (proto.Message, error) {
		return pb.NewPaymentServiceClient(conn).ListPayments(ctx, req)
	})
	found, _ := reply.(*pb.ListPaymentsResponse)
	return found, err
}

var paymentSummary = []column[*pb.Payment]{
	{"ID", (*pb.Payment).GetId},
	{"CREATED", func(p *pb.Payment) string { return utc(p.GetCreatedAt()) }},
	{"STATUS", func(p *pb.Payment) string { return wire.Name(p.GetStatus()) }},
	{"CREDIT", func(p *pb.Payment) string { return wire.Name(p.GetCredit()) }},
	{"AMOUNT", func(p *pb.Payment) string { return price(p, p.GetAmount()) }},
	{"PAYER", (*pb.Payment).GetPayer},
	{"ESCROW", escrowStateOf},
}

var paymentFacts = []column[*pb.Payment]{
	{"id", (*pb.Payment).GetId},
	{"created_at", func(p *pb.Payment) string { return utc(p.GetCreatedAt()) }},
	{"updated_at", func(p *pb.Payment) string { return utc(p.GetUpdatedAt()) }},
	{"purpose", func(p *pb.Payment) string { return wire.Name(p.GetPurpose()) }},
	{"subject", (*pb.Payment).GetSubject},
	{"status", func(p *pb.Payment) string { return wire.Name(p.GetStatus()) }},
	{"credit", func(p *pb.Payment) string { return wire.Name(p.GetCredit()) }},
	{"simulated", func(p *pb.Payment) string { return strconv.FormatBool(p.GetSimulated()) }},
	{"amount_usdc", func(p *pb.Payment) string { return paymentInUSDC(p, p.GetAmount()) }},
	{"amount_atomic", (*pb.Payment).GetAmount},
	{"network", (*pb.Payment).GetNetwork},
	{"asset", (*pb.Payment).GetAsset},
	{"payer", (*pb.Payment).GetPayer},
	{"pay_to", (*pb.Payment).GetPayTo},
	{"nonce", (*pb.Payment).GetNonce},
	{"valid_before", func(p *pb.Payment) string { return utc(p.GetValidBefore()) }},
	{"transaction", (*pb.Payment).GetTransaction},
	{"reason", (*pb.Payment).GetReason},
	{"decided_by", (*pb.Payment).GetDecidedBy},
	{"note", (*pb.Payment).GetNote},
	{"escrow_state", escrowStateOf},
	{"escrow_since", func(p *pb.Payment) string { return utc(p.GetEscrow().GetSince()) }},
	{"escrow_risk", escrowRisk},
	{"commission_usdc", func(p *pb.Payment) string { return paymentInUSDC(p, p.GetEscrow().GetCommissionAmount()) }},
	{"commission_atomic", func(p *pb.Payment) string { return p.GetEscrow().GetCommissionAmount() }},
	{"capture_deadline", func(p *pb.Payment) string { return utc(p.GetEscrow().GetCaptureDeadline()) }},
	{"payment_info_hash", func(p *pb.Payment) string { return p.GetEscrow().GetPaymentInfoHash() }},
	{"funding_transaction", func(p *pb.Payment) string { return p.GetEscrow().GetFundingTransaction() }},
}

// paymentInUSDC converts units of a payment's token. It is empty for another token, whose decimals the journal doesn't tell.
func paymentInUSDC(p *pb.Payment, units string) string {
	asset, known := x402.USDC(p.GetNetwork())
	atomic, err := strconv.ParseUint(units, 10, 64)
	if !known || err != nil || !strings.EqualFold(p.GetAsset(), asset.Address.Hex()) {
		return ""
	}
	return money.Amount(atomic).String()
}

func price(p *pb.Payment, units string) string {
	amount := units + " atomic units"
	if usdc := paymentInUSDC(p, units); usdc != "" {
		amount = usdc + " USDC"
	}
	if p.GetSimulated() {
		amount += " (simulated)"
	}
	return amount
}
