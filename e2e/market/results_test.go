package market_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
)

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (m *market) deliverRaw(p party.Party, result string) (int, string) {
	m.T.Helper()
	return m.raw("POST", "/v1/gigs/"+p.Gig+"/lifecycle", p.Grant, fmt.Sprintf(
		`{"message_id":"d1","sender":%q,"type":"TaskDelivery","payload":{"gig_id":%q,"result":%s}}`, p.Address, p.Gig, result))
}

func TestAResultIsKeptDigitForDigit(t *testing.T) {
	m := open(t, free)
	for _, result := range []string{
		`{"z":12345678901234567890123456789,"a":[0.10,1E+2,-0,3.0],"m":null}`,
		`9007199254740993`, `0`, `false`, `null`, `""`, `[]`, `{}`, `"{\"looks\":\"like JSON\"}"`,
		`"<b>&amp;</b> é 😀 \u0000 \r\n"`, `"` + strings.Repeat("x", 1_000_000) + `"`,
	} {
		buyer := m.PostAs(wallet())
		worker := m.ClaimAs(wallet(), buyer.Gig)
		status, body := m.deliverRaw(worker, result)
		equal(t, body, status, 200)
		for _, p := range []party.Party{buyer, worker} {
			status, body = m.raw("GET", "/v1/gigs/"+p.Gig+"/result", p.Grant, "")
			equal(t, "the status", status, 200)
			var got struct {
				Result json.RawMessage
				Digest string
			}
			m.OK(json.Unmarshal([]byte(body), &got))
			equal(t, "the result", string(got.Result), result)
			equal(t, "the digest", got.Digest, digest(result))
		}
	}
}

func TestTheDigestIsOfTheResultAsItIsRead(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet())
	status, body := m.deliverRaw(m.ClaimAs(wallet(), buyer.Gig), "{\r\n  \"b\": 1.50,\r\n  \"a\": \"\\u00e9\\/\"\r\n}")
	equal(t, body, status, 200)
	got, err := m.Result(buyer)
	m.OK(err)
	equal(t, "the digest of "+got.GetResult(), got.GetDigest(), digest(got.GetResult()))
	equal(t, "the digits of "+got.GetResult(), strings.Contains(got.GetResult(), "1.50"), true)
}

func TestOnlyThePartiesReadAResult(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet(), attempts(2))
	earlier := m.ClaimAs(wallet(), buyer.Gig)
	m.Act(earlier, abandonment)
	worker := m.ClaimAs(wallet(), buyer.Gig)
	m.refused(errOf(m.Result(buyer)), 404, "NOT_FOUND")
	m.Act(worker, delivery)

	outsider := m.PostAs(wallet())
	outsider.Gig = buyer.Gig
	m.refused(errOf(m.Result(outsider)), 401, "GRANT_INVALID")
	m.refused(errOf(m.Result(earlier)), 401, "GRANT_INVALID")
	status, _ := m.raw("GET", "/v1/gigs/"+buyer.Gig+"/result", "", "")
	equal(t, "the status with no grant", status, 401)
	m.Act(buyer, acceptance)
	for _, path := range []string{"", "/status", "/receipt"} {
		_, body := m.raw("GET", "/v1/gigs/"+buyer.Gig+path, "", "")
		equal(t, "the result in "+body, strings.Contains(body, "buyer alone"), false)
	}
	equal(t, "the result in the log", strings.Contains(m.Logs(), "buyer alone"), false)
}

func TestAWorkerThatAbandonsTakesItsResultWithIt(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered(attempts(2))
	m.Act(worker, abandonment)
	m.stands(buyer.Gig, onBoard, offered)
	m.refused(errOf(m.Result(buyer)), 404, "NOT_FOUND")
	second := m.ClaimAs(wallet(), buyer.Gig)
	m.refused(errOf(m.Result(second)), 404, "NOT_FOUND")
	m.Authorize(buyer)
	status, body := m.deliverRaw(second, `"another"`)
	equal(t, body, status, 200)
	m.reads(buyer, `"another"`)
}

func TestARepeatedDeliveryDoesNotChangeTheResult(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet())
	worker := m.ClaimAs(wallet(), buyer.Gig)
	m.deliverRaw(worker, `1`)
	status, body := m.deliverRaw(worker, `1`)
	equal(t, body, status == 200 && strings.Contains(body, `"duplicate":true`), true)
	m.deliverRaw(worker, `2`)
	m.refused(m.TryAct(worker, delivery), 409, "WRONG_STATE")
	m.reads(buyer, `1`)
}

func TestAResultOutlastsItsGigUntilItIsErased(t *testing.T) {
	for retention, tune := range map[time.Duration]func(*server.Config){
		24 * time.Hour: func(*server.Config) {},
		time.Hour:      func(c *server.Config) { c.ResultRetention = time.Hour },
	} {
		t.Run(retention.String(), func(t *testing.T) {
			m := open(t, tune)
			buyer := m.PostAs(wallet())
			worker := m.ClaimAs(wallet(), buyer.Gig)
			m.Act(worker, delivery)
			m.Act(buyer, acceptance)
			m.Restart()
			m.Advance(retention - margin)
			m.reads(buyer, answer)
			m.reads(worker, answer)
			m.Advance(margin)
			m.refused(errOf(m.Result(buyer)), 404, "NOT_FOUND")
			m.refused(errOf(m.Result(worker)), 404, "NOT_FOUND")
			equal(t, "the digest on the receipt", m.receipt(buyer.Gig).GetResultDigest(), digest(answer))
			m.Restart()
			equal(t, "the result in the data folder", strings.Contains(m.stored(), "buyer alone"), false)
		})
	}
}

func TestAnotherResultUnderTheSameMessageIDIsRefused(t *testing.T) {
	m := open(t)
	buyer, worker := m.authorized()
	deliver := worker.Action(delivery)
	m.OK(errOf(m.ActOnGig(m.WithGrant(worker), deliver)))
	again, err := m.ActOnGig(m.WithGrant(worker), deliver)
	m.OK(err)
	equal(t, "duplicate", again.GetDuplicate(), true)
	deliver.Payload.Result = new(`"corrected"`)
	m.refused(errOf(m.ActOnGig(m.WithGrant(worker), deliver)), 409, "IDEMPOTENCY_CONFLICT")
	m.reads(buyer, answer)
}
