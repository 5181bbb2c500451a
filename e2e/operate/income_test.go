package operate

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

// reportTerms sells the hub's report in USDC.
const reportTerms = `{"enabled": true, "service": "capability-report-v1", "network": "eip155:84532",
"asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e", "payTo": "0x000000000000000000000000000000000000beef",
"amount": "20000", "decimals": 6, "assetName": "USDC", "assetVersion": "2", "facilitator": "simulator"}`

func sellingReports(t *testing.T, terms string) func(*server.Config) {
	path := filepath.Join(t.TempDir(), "x402.json")
	if err := os.WriteFile(path, []byte(terms), 0o600); err != nil {
		t.Fatal(err)
	}
	return func(c *server.Config) { c.HubX402Config = path }
}

// earningBoard takes a commission of 2.5%, and its clock starts at noon.
type earningBoard struct {
	*servertest.Server
	t *testing.T
}

func startEarning(t *testing.T, tune ...func(*server.Config)) earningBoard {
	s := servertest.Start(t, append([]func(*server.Config){sellingReports(t, reportTerms), func(c *server.Config) { c.CommissionBps = 250 }}, tune...)...)
	s.Advance(s.Now().Truncate(24 * time.Hour).Add(36 * time.Hour).Sub(s.Now()))
	return earningBoard{s, t}
}

func asOperator(s *servertest.Server) context.Context {
	return servertest.Bearer(s.Ctx, s.SignIn(s.Operator, pb.Scope_SCOPE_HUB_OPERATE))
}

func (b earningBoard) income(req *pb.GetIncomeRequest) *pb.GetIncomeResponse {
	b.t.Helper()
	reply, err := pb.NewOperatorServiceClient(b.Conn).GetIncome(asOperator(b.Server), req)
	b.OK(err)
	return reply
}

// completeEscrow earns a fee of 10000 and a commission of 25000.
func (b earningBoard) completeEscrow() {
	buyer := b.PostAs(party.New(), func(g *pb.TaskDelegation) { g.RewardAmount, g.Escrow = new("1000000"), new(true) })
	worker := b.ClaimAs(party.Party{Address: party.New().Address, Result: new("1")}, buyer.Gig)
	b.Authorize(buyer)
	b.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	b.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
	b.Advance(0)
}

func (b earningBoard) sellReport() {
	key, payments := party.NewKey(), pb.NewPaymentServiceClient(b.Conn)
	ctx := servertest.Bearer(b.Ctx, b.SignIn(key, pb.Scope_SCOPE_PAYMENT_USE))
	quote, err := payments.CreateQuote(ctx, &pb.CreateQuoteRequest{Brief: "Please translate my invoices", IdempotencyKey: "report-0001"})
	b.OK(err)
	req := &pb.PayQuoteRequest{Id: quote.GetQuote().GetId()}
	req.Payment = b.Pay(key, b.Challenge(payments.PayQuote(ctx, req)))
	_, err = payments.PayQuote(ctx, req)
	b.OK(err)
}

// edit changes the database behind the board's back.
func edit(t *testing.T, c server.Config, statement string) {
	t.Helper()
	driver, source := "pgx", c.Database
	if source == "" {
		driver, source = "sqlite", filepath.Join(c.Data, store.File)+"?_pragma=busy_timeout(30000)"
	}
	db, err := sql.Open(driver, source)
	if err == nil {
		defer db.Close()
		_, err = db.ExecContext(t.Context(), statement)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func wantIncome(t *testing.T, d *pb.IncomeDay, want string) {
	t.Helper()
	if got := fmt.Sprintf("%s+%s+%s=%s in %d", d.GetFeeAmount(), d.GetCommissionAmount(), d.GetReportAmount(), d.GetTotalAmount(), d.GetPayments()); got != want {
		t.Errorf("the income of %q is %s, want %s", d.GetDate(), got, want)
	}
}

func TestIncomeCountsEachKindOnItsDayWhateverItWasPaidTo(t *testing.T) {
	t.Parallel()
	b := startEarning(t)
	b.completeEscrow()
	b.sellReport()
	b.Advance(8 * 24 * time.Hour)
	b.Restart(func(c *server.Config) { c.PayTo = party.New().Address })
	b.PostAs(party.New())

	in := b.income(&pb.GetIncomeRequest{})
	if days := in.GetDays(); len(days) != 30 || days[29].GetDate() != b.Now().UTC().Format(time.DateOnly) || !in.GetReconciled() || !in.GetSimulated() {
		t.Fatalf("got %v", in)
	}
	wantIncome(t, in.GetDays()[21], "10000+25000+20000=55000 in 3")
	wantIncome(t, in.GetDays()[29], "10000+0+0=10000 in 1")
	wantIncome(t, in.GetTotal(), "20000+25000+20000=65000 in 4")
	wantIncome(t, b.income(&pb.GetIncomeRequest{From: "365 days ago", To: "Yesterday"}).GetTotal(), "10000+25000+20000=55000 in 3")
	wantIncome(t, b.income(&pb.GetIncomeRequest{From: "7 days ago", To: "now"}).GetTotal(), "10000+0+0=10000 in 1")
	for _, bad := range []*pb.GetIncomeRequest{{From: "366 days ago"}, {From: "today", To: "yesterday"}, {From: "9999"}, {To: "3/4/2026"}} {
		if _, err := pb.NewOperatorServiceClient(b.Conn).GetIncome(asOperator(b.Server), bad); fault.From(err).HTTPStatus() != http.StatusBadRequest {
			t.Errorf("%v: got %v", bad, err)
		}
	}

	// Simulated money is no income of a board that has gone live.
	b.Restart(facilitatortest.Start(t, httptest.NewServer).Use, func(c *server.Config) { c.CommissionBps = 0 })
	b.PostAs(party.New())
	wantIncome(t, b.income(&pb.GetIncomeRequest{}).GetTotal(), "10000+0+0=10000 in 1")
}

func TestAReportInAnotherTokenIsPaidAndLeftOutOfIncome(t *testing.T) {
	t.Parallel()
	terms := strings.NewReplacer("0x036CbD53842c5426634e7929541eC2318f3dCF7e", facilitatortest.PayTo, `"20000"`, `"50000000000000000000"`,
		"simulator", facilitatortest.Start(t, httptest.NewServer).URL+"/x402").Replace(reportTerms)
	b := startEarning(t, sellingReports(t, terms), facilitatortest.Start(t, httptest.NewServer).Use, func(c *server.Config) { c.CommissionBps = 0 })
	b.sellReport()
	in := b.income(&pb.GetIncomeRequest{})
	if wantIncome(t, in.GetTotal(), "0+0+0=0 in 0"); !in.GetReconciled() {
		t.Error(in.GetDifferences())
	}
}

func TestAHeldFeeIsIncomeOnceItIsKnownToBePaid(t *testing.T) {
	t.Parallel()
	var faults facilitatortest.Faults
	b := startEarning(t, faults.Use)
	buyer := party.New()
	faults.LoseNextSettle(true)
	if _, err := b.TryPost(buyer); !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD) {
		t.Fatal(err)
	}
	for _, step := range []struct {
		want string
		then func()
	}{
		{"income 0, credit 0, held 10000", func() { b.Advance(10 * time.Minute) }},
		{"income 10000, credit 10000, held 0", func() { b.Advance(24 * time.Hour); b.PostAs(buyer) }},
		{"income 10000, credit 0, held 0", func() {}},
	} {
		in := b.income(&pb.GetIncomeRequest{})
		if got := fmt.Sprintf("income %s, credit %s, held %s", in.GetTotal().GetTotalAmount(), in.GetCreditAmount(), in.GetHeldAmount()); got != step.want || !in.GetReconciled() {
			t.Fatalf("got %s %v, want %s", got, in.GetDifferences(), step.want)
		}
		step.then()
	}
}

func TestATamperedRowIsNoticed(t *testing.T) {
	t.Parallel()
	b := startEarning(t)
	// Each case has a day of its own, and changes only that day's rows.
	for statement, want := range map[string]string{
		"UPDATE payments SET amount = '9999' WHERE purpose = 'fee'":                    "fees: the board counted 0.01 USDC in 1 payment, but the journal has 0.009999 USDC",
		"DELETE FROM payments WHERE purpose = 'fee'":                                   "but the journal has 0 USDC in 0 payments",
		"UPDATE payments SET status = 'FAILED' WHERE purpose = 'commission'":           "commission: the board counted 0.025 USDC in 1 payment, but the journal has 0 USDC",
		"UPDATE payments SET escrow_commission = 1 WHERE purpose = 'reward'":           "but the captured escrows have 0.000001 USDC",
		"UPDATE payments SET amount = '1' WHERE purpose = 'quote'":                     "reports: the board counted 0.02 USDC",
		"UPDATE payments SET settled_at = settled_at - 86400000 WHERE purpose = 'fee'": "fees: the board counted 0.01 USDC",
	} {
		b.Advance(24 * time.Hour)
		since := b.Now().UnixMilli()
		b.completeEscrow()
		b.sellReport()
		today := &pb.GetIncomeRequest{From: "today"}
		if in := b.income(today); !in.GetReconciled() {
			t.Fatal(in.GetDifferences())
		}
		edit(t, b.Config(), fmt.Sprintf("%s AND created_at >= %d", statement, since))
		if in := b.income(today); in.GetReconciled() || len(in.GetDifferences()) != 1 || !strings.Contains(in.GetDifferences()[0], want) {
			t.Errorf("%s: got %q, want %q", statement, in.GetDifferences(), want)
		}
	}
}

func TestIncomeIsAuditedAsAnExportOrWithAReason(t *testing.T) {
	t.Parallel()
	b := startEarning(t)
	b.completeEscrow()
	token, today := "Bearer "+b.SignIn(b.Operator, pb.Scope_SCOPE_HUB_OPERATE), b.Now().UTC().Format(time.DateOnly)
	file := "\ufeffdate,fees_usdc,commission_usdc,reports_usdc,total_usdc,payments,simulated,reconciled\r\n" +
		today + ",0.01,0.025,0,0.035,2,true,true\r\ntotal,0.01,0.025,0,0.035,2,true,true\r\n"
	for _, c := range []struct{ query, accept, want string }{
		{"", "*/*", `"reconciled":true`}, {"&reason=Tax", "*/*", `"reconciled":true`}, {"&format=CSV", "*/*", file}, {"&reason=Books", "text/csv", file},
	} {
		status, body := get(t, http.DefaultClient, b.URL+"/api/hub/v1/operator/income?from=today"+c.query, "Authorization", token, "Accept", c.accept)
		if status != http.StatusOK || !strings.Contains(body, c.want) {
			t.Errorf("%s: %d %q", c.query, status, body)
		}
	}
	trail, err := b.ListAudit(asOperator(b.Server), &pb.ListAuditRequest{Action: new("read_income")})
	b.OK(err)
	var notes []string
	for _, e := range trail.GetEntries() {
		notes = append(notes, e.GetNote())
	}
	if got := strings.Join(notes, "|"); got != "Books|Exported as CSV.|Tax" {
		t.Errorf("the trail has %s", got)
	}
}
