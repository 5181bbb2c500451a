package board

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

func TestRemoteFacilitatorIsAskedOnceWhatItSupportsAndSettlesEachFeeOnce(t *testing.T) {
	b, r := remoteBoard(t)
	key, req := newBuyer()
	created := b.Create(b.Signed(key, req))
	equal(t, "the hash", created.GetSettlement().GetTransaction(), remoteHash)
	r.Next("verify", replying(400, `{"isValid":false,"invalidReason":"invalid_exact_evm_insufficient_balance"}`))
	equal(t, "the gig of a retry from an empty wallet", party.BuyerOf(b.Create(b.Signed(key, req))).Gig, party.BuyerOf(created).Gig)
	r.Next("verify", replying(500, `{"isValid":false,"invalidReason":"unexpected_verify_error"}`))
	equal(t, "the gig of a retry during an outage", party.BuyerOf(b.Create(b.Signed(key, req))).Gig, party.BuyerOf(created).Gig)
	b.post()
	wantSettles(t, r, 2)
	equal(t, "the calls to /supported", len(r.Received("supported")), 1)

	terms, err := b.GetPostingFee(b.Ctx, &pb.GetPostingFeeRequest{})
	b.OK(err)
	equal(t, "simulated", terms.GetSimulated(), false)
	health, err := b.GetHealth(b.Ctx, &pb.GetHealthRequest{})
	b.OK(err)
	equal(t, "whether /health warns", logged(strings.Join(health.GetWarnings(), "\n"), "--chain-rpc"), true)
	equal(t, "whether the start warns", logged(b.server.Logs(), "WARN", "--chain-rpc"), true)
}

func TestRemoteRefusalIsReadWhateverItsStatus(t *testing.T) {
	b, r := remoteBoard(t)
	for _, status := range []int{200, 400, 500} {
		key, req := newBuyer()
		r.Next("verify", replying(status, `{"isValid":false,"invalidReason":"kyt_risk_detected"}`))
		b.wantNewChallenge(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))), "kyt_risk_detected")
		r.Next("settle", replying(status, `{"success":false,"errorReason":"insufficient_funds"}`))
		b.refused(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))), paymentFailed)
		b.Create(b.Signed(key, req))
	}
	wantSettles(t, r, 6)
	b.wantListed(3)
}

func TestRemoteReplyThatLeavesDoubtIsHeldAndEndsAsOneGig(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{
		"confirmation timed out": replying(500, `{"success":false,"errorReason":"settle_exact_evm_transaction_confirmation_timed_out"}`),
		"nonce already used":     replying(400, `{"success":false,"errorReason":"invalid_exact_evm_nonce_already_used"}`),
		"refusal with a hash":    replying(200, `{"success":false,"errorReason":"insufficient_funds","transaction":"`+remoteHash+`"}`),
		"reason but no verdict":  replying(400, `{"errorReason":"insufficient_funds"}`),
		"success with no hash":   replying(200, `{"success":true,"network":"eip155:84532"}`),
		"another network":        replying(200, strings.Replace(remotePaid, "84532", "8453", 1)),
		"proxy's page":           replying(504, `<html>Gateway Timeout</html>`),
		"429 with a hash":        replying(429, `{"success":false,"transaction":"`+remoteHash+`"}`),
		"cut short":              replying(200, remotePaid[:100]),
		"too long":               replying(200, remotePaid+strings.Repeat(" ", 1<<20)),
		"CDP's error":            echoing,
		"reset":                  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"redirect":               http.RedirectHandler("/x402/settle", http.StatusTemporaryRedirect).ServeHTTP,
		"redirect to a GET":      http.RedirectHandler("/x402/settle", http.StatusFound).ServeHTTP,
	} {
		t.Run(name, func(t *testing.T) {
			b, r := remoteBoard(t)
			key, req := newBuyer()
			paid := b.Signed(key, req)
			r.Next("settle", handler)
			b.wantHeld(errOf(b.CreateGig(b.Ctx, paid)))
			b.restart()
			for _, again := range []*pb.CreateGigRequest{paid, b.Signed(key, req), b.Signed(key, gigRequest(req.GetSender()))} {
				b.wantHeld(errOf(b.CreateGig(b.Ctx, again)))
			}
			b.wantListed(0)

			b.resolveOnlyHold(pb.Resolution_RESOLUTION_PAID, remoteHash)
			b.wantListed(0)
			gig := party.BuyerOf(b.Create(b.Signed(key, req))).Gig
			equal(t, "the retry's gig", party.BuyerOf(b.Create(b.Signed(key, req))).Gig, gig)
			b.wantListed(1)
			wantSettles(t, r, 1)
			equal(t, "whether the signature is logged", logged(b.server.Logs(), paid.GetPayment().GetPayload().GetSignature()[2:]), false)
		})
	}
}

func TestPendingSettlementKeepsItsHashForTheReceipt(t *testing.T) {
	b, r := remoteBoard(t)
	key, req := newBuyer()
	r.Next("settle", replying(200, `{"success":false,"errorReason":"settlement_pending","network":"eip155:84532","transaction":"`+remoteHash+`"}`))
	b.wantHeld(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))))
	equal(t, "the hold's hash", b.resolveOnlyHold(pb.Resolution_RESOLUTION_PAID, "").GetTransaction(), remoteHash)
	equal(t, "the receipt's hash", b.Create(b.Signed(key, req)).GetSettlement().GetTransaction(), remoteHash)
	wantSettles(t, r, 1)
}

func TestHoldThatWasNotPaidLetsTheRequestPayAgain(t *testing.T) {
	b, r := remoteBoard(t)
	key, req := newBuyer()
	r.Next("settle", replying(504, ""))
	b.wantHeld(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))))
	b.server.Advance(10 * time.Minute)
	b.resolveOnlyHold(pb.Resolution_RESOLUTION_NOT_PAID, "")
	b.Create(b.Signed(key, req))
	wantSettles(t, r, 2)
}

func TestRemoteLateAnswerIsACreditForOneOfManyCreates(t *testing.T) {
	b, r := remoteBoard(t, shortFacilitatorTimeout)
	key, req := newBuyer()
	stall := r.StallNextSettle(t)
	b.wantHeld(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))))
	b.wantHeld(errOf(b.CreateGig(b.Ctx, b.Signed(key, gigRequest(req.GetSender())))))
	stall.Release()
	b.eventually("the answer is journalled", func() bool { return logged(b.server.Logs(), `"payment"`, remoteHash) })
	b.wantListed(0)

	b.server.Restart(func(c *server.Config) { c.FacilitatorTimeout = longestFacilitatorTimeout })
	b.client = b.through(t, "grpc")
	creates, errs := make([]*pb.CreateGigRequest, 5), make([]error, 5)
	for i := range creates {
		creates[i] = b.Signed(key, gigRequest(req.GetSender()))
	}
	atOnce(len(creates), func(i int) { errs[i] = errOf(b.CreateGig(b.Ctx, creates[i])) })
	for _, err := range errs {
		b.OK(err)
	}
	b.wantListed(5)
	wantSettles(t, r, 5)
}

func TestHangUpDoesNotCutOffARemoteSettlement(t *testing.T) {
	b, r := remoteBoard(t)
	key, req := newBuyer()
	stall, leaving := r.StallNextSettle(t), *b.client
	ctx, hangUp := context.WithCancel(b.Ctx)
	leaving.Ctx = ctx
	answer := leaving.createInBackground(b.Signed(key, req))
	stall.Reached(b.Ctx)
	hangUp()
	if <-answer == nil {
		t.Fatal("the request that was cut off succeeded")
	}
	b.wantHeld(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))))
	stall.Release()
	b.createAfterHold(key, req)
	b.wantListed(1)
	wantSettles(t, r, 1)
}

func TestKillDuringASettlementLeavesAHoldAndNoSecondPayment(t *testing.T) {
	t.Parallel()
	r, data := facilitatortest.Start(t, httptest.NewServer), t.TempDir()
	flags := append(r.Flags(), "--facilitator-timeout-ms=30000")
	s := binarytest.Serve(t, data, flags...)
	c, stall := connect(t, s, "grpc"), r.StallNextSettle(t)
	key, req := newBuyer()
	paid := c.Signed(key, req)
	answer := c.createInBackground(paid)
	stall.Reached(c.Ctx)
	s.Kill()
	if <-answer == nil {
		t.Fatal("the request that was cut off succeeded")
	}
	stall.Release()

	c = connect(t, binarytest.Serve(t, data, flags...), "rest")
	for _, again := range []*pb.CreateGigRequest{paid, c.Signed(key, req), c.Signed(key, gigRequest(req.GetSender()))} {
		c.wantHeld(errOf(c.CreateGig(c.Ctx, again)))
	}
	c.wantListed(0)
	wantSettles(t, r, 1)
}

func TestCDPErrorAtVerifyIsLoggedAsTheFacilitatorsAndQuotesNoSecret(t *testing.T) {
	const token = "token-of-the-board"
	b, r := remoteBoard(t, func(c *server.Config) { c.FacilitatorAuth, c.Credentials.Token = "Bearer", token })
	key, req := newBuyer()
	paid := b.Signed(key, req)
	r.Next("verify", echoing)
	b.refused(errOf(b.CreateGig(b.Ctx, paid)), paymentUnverified)
	wantSettles(t, r, 0)
	equal(t, "Authorization", r.Received("verify")[0].Authorization, "Bearer "+token)
	logs := b.server.Logs()
	equal(t, "whether the problem is logged", logged(logs, "facilitator", "400", "invalid_request"), true)
	equal(t, "whether a secret is logged", logged(logs, token) || logged(logs, paid.GetPayment().GetPayload().GetSignature()[2:]), false)
}

func (b *board) createOverHTTP(req *pb.CreateGigRequest, signature string) (int, http.Header) {
	b.T.Helper()
	call, err := http.NewRequestWithContext(b.Ctx, http.MethodPost, b.server.URL+"/v1/gigs/create", strings.NewReader(string(wire.Marshal(req))))
	b.OK(err)
	call.Header.Set("Content-Type", "application/json")
	if signature != "" {
		call.Header.Set(x402.HeaderSignature, signature)
	}
	res, err := http.DefaultClient.Do(call)
	b.OK(err)
	defer res.Body.Close()
	return res.StatusCode, res.Header
}

func TestChallengeForALongGigFitsAProxyAndCDP(t *testing.T) {
	b, r := remoteBoard(t)
	key, req := newBuyer()
	req.Payload.Title, req.Payload.Description = strings.Repeat("語", 80), strings.Repeat("語", 500)
	// A refused settlement has the most headers: a challenge and a receipt.
	r.Next("settle", replying(400, `{"success":false,"errorReason":"insufficient_funds"}`))
	status, header := b.createOverHTTP(req, x402.EncodeHeader(b.Signed(key, req).GetPayment()))
	equal(t, "the status", status, 402)
	var text strings.Builder
	b.OK(header.Write(&text))
	var challenge pb.PaymentRequired
	b.OK(x402.DecodeHeader(header.Get(x402.HeaderRequired), &challenge))
	if description := challenge.GetResource().GetDescription(); text.Len() > 4000 || len(description) > 500 {
		t.Errorf("the headers take %d bytes and the description %d", text.Len(), len(description))
	}
}

func TestWholeFloatsInAPaymentReachTheFacilitatorAsIntegers(t *testing.T) {
	b, r := remoteBoard(t)
	key, req := newBuyer()
	payment := strings.NewReplacer(`"x402Version":2`, `"x402Version":2.0`, `"maxTimeoutSeconds":300`, `"maxTimeoutSeconds":300.0`).
		Replace(string(wire.Marshal(b.Signed(key, req).GetPayment())))
	equal(t, "the floats sent", strings.Count(payment, ".0,"), 2)
	status, _ := b.createOverHTTP(req, base64.StdEncoding.EncodeToString([]byte(payment)))
	equal(t, "the status", status, 201)
	body := r.Received("settle")[0].Body
	equal(t, "the integer versions", strings.Count(body, `"x402Version":2,`), 2)
	equal(t, "the integer timeouts", strings.Count(body, `"maxTimeoutSeconds":300,`), 2)
}

func TestAnOutageOfVerifyHasItsOwnReasonAndTheSamePaymentWorksAfterIt(t *testing.T) {
	b, r := remoteBoard(t)
	for _, status := range []int{500, 503, 429, 401} {
		key, req := newBuyer()
		paid := b.Signed(key, req)
		r.Next("verify", replying(status, `{"isValid":false,"invalidReason":"Something went wrong"}`))
		if e := b.refusal(errOf(b.CreateGig(b.Ctx, paid)), paymentUnverified); e.RetryAfter <= 0 || e.Challenge == nil {
			t.Errorf("HTTP %d gave Retry-After %v and the challenge %v", status, e.RetryAfter, e.Challenge)
		}
		b.Create(paid)
	}
	wantSettles(t, r, 4)
}

func TestAFeeThatWasNeverSubmittedIsNotHeld(t *testing.T) {
	b, r := remoteBoard(t)
	for _, answer := range []http.HandlerFunc{
		replying(401, "Unauthorized"), replying(402, `{"errorType":"payment_method_required"}`), replying(429, `{"success":false}`),
		replying(400, `{"success":false,"errorReason":"invalid_exact_evm_insufficient_funds"}`),
	} {
		key, req := newBuyer()
		r.Next("settle", answer)
		b.refused(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))), paymentFailed)
		gig := party.BuyerOf(b.Create(b.Signed(key, req))).Gig
		for _, words := range []string{"invalid_exact_evm_insufficient_funds", "Insufficient funds for this transfer"} {
			r.Next("verify", replying(400, `{"isValid":false,"invalidReason":"`+words+`"}`))
			equal(t, "the gig of a retry from an emptied wallet", party.BuyerOf(b.Create(b.Signed(key, req))).Gig, gig)
		}
	}
	b.wantListed(4)
}

func TestARemoteSettlementIsWaitedForLongerThanASimulatedOne(t *testing.T) {
	b, r := remoteBoard(t, func(c *server.Config) { c.FacilitatorTimeout = server.Defaults().FacilitatorTimeout })
	r.Next("settle", func(w http.ResponseWriter, req *http.Request) {
		time.Sleep(3500 * time.Millisecond)
		replying(200, remotePaid)(w, req)
	})
	b.post()
}
