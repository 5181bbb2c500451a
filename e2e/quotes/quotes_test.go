// Package quotes_test buys the hub's report over REST.
package quotes_test

import (
	"context"
	"crypto/ecdsa"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/spectest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/restconn"
)

const terms = `{"enabled": true, "service": "capability-report-v1", "network": "eip155:84532",
"asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e", "payTo": "0x000000000000000000000000000000000000beef",
"amount": "20000", "decimals": 6, "assetName": "USDC", "assetVersion": "2", "facilitator": "simulator"}`

const brief = "Please do data analysis and translate my invoices"

type sale struct {
	*servertest.Server
	pb.PaymentServiceClient
	t      *testing.T
	ctx    context.Context
	key    *ecdsa.PrivateKey
	faults facilitatortest.Faults
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "x402.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, file string) *sale {
	s := &sale{t: t, key: servertest.NewKey()}
	s.Server = servertest.Start(t, s.faults.Use, func(c *server.Config) { c.HubX402Config = write(t, file) })
	conn, err := restconn.New(s.URL, &http.Client{Transport: spectest.Transport(t, s.URL)})
	s.ok(err)
	s.PaymentServiceClient = pb.NewPaymentServiceClient(conn)
	s.ctx = servertest.Bearer(t.Context(), s.SignIn(s.key, pb.Scope_SCOPE_PAYMENT_USE))
	return s
}

func (s *sale) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *sale) refused(err error, status int) {
	s.t.Helper()
	if err == nil || fault.From(err).HTTPStatus() != status {
		s.t.Fatalf("got %v, want a %d", err, status)
	}
}

func (s *sale) quote(key, text string) (string, error) {
	reply, err := s.CreateQuote(s.ctx, &pb.CreateQuoteRequest{Brief: text, IdempotencyKey: key})
	return reply.GetQuote().GetId(), err
}

func (s *sale) pay(id string, payment *pb.PaymentPayload) error {
	_, err := s.PayQuote(s.ctx, &pb.PayQuoteRequest{Id: id, Payment: payment})
	return err
}

func (s *sale) challenged() (string, *pb.PaymentRequired) {
	s.t.Helper()
	id, err := s.quote("report-0001", brief)
	s.ok(err)
	err = s.pay(id, nil)
	s.refused(err, 402)
	return id, fault.From(err).Challenge
}

func TestRacingPaymentsBuyOneReportMadeFromTheDirectory(t *testing.T) {
	t.Parallel()
	s := open(t, terms)
	s.Onboard(servertest.NewKey(), "analyst", "Data-Analysis", "invoice", "data-entry")
	id, challenge := s.challenged()
	var race sync.WaitGroup
	for range 10 {
		payment := s.Pay(s.key, challenge)
		race.Go(func() {
			if err := s.pay(id, payment); err != nil && fault.From(err).HTTPStatus() != 409 {
				t.Error(err)
			}
		})
	}
	race.Wait()
	s.Advance(time.Hour)
	paid, err := s.PayQuote(s.ctx, &pb.PayQuoteRequest{Id: id})
	s.ok(err)
	var found []string
	for _, match := range paid.GetReport().GetCapabilities() {
		found = append(found, match.GetCapability()+" by "+strings.Join(match.GetAgentIds(), ","))
	}
	if !slices.Equal(found, []string{"data-analysis by analyst", "invoice by analyst"}) ||
		!slices.Equal(paid.GetReport().GetUnmatchedTerms(), []string{"translate"}) || !paid.GetSettlement().GetSuccess() || s.faults.Settles.Load() != 1 {
		t.Errorf("%d settlements bought %v", s.faults.Settles.Load(), paid)
	}
	if again, _ := s.quote("report-0001", brief); again != id {
		t.Errorf("the same key gave quote %q", again)
	}
	_, err = s.quote("report-0001", brief+" too")
	s.refused(err, 409)
}

func TestOnlyTheQuotesOwnPaymentIsTakenAndOnlyInTime(t *testing.T) {
	t.Parallel()
	s := open(t, terms)
	id, early := s.challenged()
	s.refused(s.pay(id, s.Pay(servertest.NewKey(), early)), 403)
	elsewhere := s.Pay(s.key, early)
	elsewhere.Resource = &pb.PaidResource{Url: s.URL}
	s.refused(s.pay(id, elsewhere), 402)

	s.Advance(time.Minute)
	s.refused(s.pay(id, s.Pay(s.key, early)), 402)
	_, late := s.challenged()
	if left := late.GetAccepts()[0].GetMaxTimeoutSeconds(); left > 240 {
		t.Errorf("the challenge offers %d seconds", left)
	}
	payment := s.Pay(s.key, late)
	s.Advance(4 * time.Minute)
	s.refused(s.pay(id, payment), 410)
	if unpaid, _ := s.GetQuote(s.ctx, &pb.GetQuoteRequest{Id: id}); unpaid.GetReport() != nil || s.faults.Settles.Load() != 0 {
		t.Errorf("%d settlements, and the quote is %v", s.faults.Settles.Load(), unpaid)
	}
}

func TestHeldQuoteGetsNoReplacementAndEndsAsItsReport(t *testing.T) {
	t.Parallel()
	s := open(t, terms)
	id, challenge := s.challenged()
	s.faults.LoseReplies.Store(true)
	for range 2 {
		err := s.pay(id, s.Pay(s.key, challenge))
		s.refused(err, 409)
		if e := fault.From(err); e.Reason != pb.ErrorReason_ERROR_REASON_PAYMENT_HELD || e.Challenge != nil {
			t.Fatalf("got %+v", e)
		}
	}
	_, err := s.quote("report-0002", brief)
	s.refused(err, 409)
	s.Advance(10 * time.Minute)
	s.ok(s.pay(id, nil))
	if n := s.faults.Settles.Load(); n != 1 {
		t.Errorf("%d settlements", n)
	}
}

func TestRefundRequestReachesTheOperatorAndTheAnswerComesBack(t *testing.T) {
	t.Parallel()
	s := open(t, terms)
	id, challenge := s.challenged()
	ask := &pb.RequestRefundRequest{Id: id, Reason: "Nothing matched."}
	_, err := s.RequestRefund(s.ctx, ask)
	s.refused(err, 409)
	s.ok(s.pay(id, s.Pay(s.key, challenge)))
	_, err = s.RequestRefund(s.ctx, ask)
	s.ok(err)

	operator := servertest.Bearer(t.Context(), s.SignIn(s.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	queue, err := s.ListRefunds(operator, &pb.ListRefundsRequest{Unanswered: true})
	if err != nil || len(queue.GetQuotes()) != 1 {
		t.Fatal(queue, err)
	}
	_, err = s.AnswerRefund(operator, &pb.AnswerRefundRequest{Id: id, Answer: "Sent back."})
	s.ok(err)
	if got, _ := s.GetQuote(s.ctx, &pb.GetQuoteRequest{Id: id}); got.GetQuote().GetRefundRequest().GetAnswer() != "Sent back." {
		t.Errorf("the payer sees %v", got)
	}
}

func TestTheFileReadsAsEditorsSaveIt(t *testing.T) {
	t.Parallel()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(terms)
	for _, file := range []string{"\ufeff" + strings.NewReplacer("\n", "\r\n", "6,", "6.0,", `"20000"`, `" 20000 "`).Replace(terms), wide} {
		s := open(t, file)
		if got, _ := s.GetQuoteTerms(s.ctx, &pb.GetQuoteTermsRequest{}); got.GetAmount() != "20000" || got.GetDecimals() != 6 {
			t.Errorf("the terms are %v", got)
		}
	}
	off := open(t, `{"enabled": false, "amount": 0, "decimals": "TODO"}`)
	_, err := off.quote("report-0001", brief)
	off.refused(err, 503)
}

func TestAnEnabledFileMustBeWhole(t *testing.T) {
	t.Parallel()
	for named, edit := range map[string][2]string{
		"payTo":           {`"payTo"`, `"recipient"`},
		"amount":          {`"20000"`, `"0.02"`},
		"is USDC":         {`"USDC"`, `"USD Coin"`},
		"not JSON":        {`"simulator"}`, `"simulator",}`},
		"decimals":        {`"decimals": 6,`, ``},
		"--allow-mainnet": {"84532", "8453"},
		"facilitator":     {"simulator", "http://facilitator.example"},
		"enabled":         {`"enabled": true,`, ``},
	} {
		c := server.Defaults()
		c.Listen, c.GRPCListen, c.Data = "127.0.0.1:0", "127.0.0.1:0", t.TempDir()
		c.HubX402Config = write(t, strings.Replace(terms, edit[0], edit[1], 1))
		if _, err := server.Start(t.Context(), c); err == nil || !strings.Contains(err.Error(), named) {
			t.Errorf("want %s named, got %v", named, err)
		}
	}
}
