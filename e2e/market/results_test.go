package market_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/server"
)

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (p *party) deliverRaw(result string) (int, string) {
	p.m.t.Helper()
	return p.m.raw("POST", "/v1/gigs/"+p.gig+"/lifecycle", p.grant, fmt.Sprintf(
		`{"message_id":"d1","sender":%q,"type":"TaskDelivery","payload":{"gig_id":%q,"result":%s}}`, p.address, p.gig, result))
}

func TestAResultIsKeptDigitForDigit(t *testing.T) {
	m := open(t, free)
	for _, result := range []string{
		`{"z":12345678901234567890123456789,"a":[0.10,1E+2,-0,3.0],"m":null}`,
		`9007199254740993`, `0`, `false`, `null`, `""`, `[]`, `{}`, `"{\"looks\":\"like JSON\"}"`,
		`"<b>&amp;</b> é 😀 \u0000 \r\n"`, `"` + strings.Repeat("x", 1_000_000) + `"`,
	} {
		buyer := m.wallet().post()
		worker := m.wallet().claim(buyer.gig)
		status, body := worker.deliverRaw(result)
		equal(t, body, status, 200)
		for _, p := range []*party{buyer, worker} {
			status, body = m.raw("GET", "/v1/gigs/"+p.gig+"/result", p.grant, "")
			equal(t, "the status", status, 200)
			var got struct {
				Result json.RawMessage
				Digest string
			}
			m.ok(json.Unmarshal([]byte(body), &got))
			equal(t, "the result", string(got.Result), result)
			equal(t, "the digest", got.Digest, digest(result))
		}
	}
}

func TestTheDigestIsOfTheResultAsItIsRead(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post()
	status, body := m.wallet().claim(buyer.gig).deliverRaw("{\r\n  \"b\": 1.50,\r\n  \"a\": \"\\u00e9\\/\"\r\n}")
	equal(t, body, status, 200)
	got, err := buyer.result()
	m.ok(err)
	equal(t, "the digest of "+got.GetResult(), got.GetDigest(), digest(got.GetResult()))
	equal(t, "the digits of "+got.GetResult(), strings.Contains(got.GetResult(), "1.50"), true)
}

func TestOnlyThePartiesReadAResult(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post(attempts(2))
	earlier := m.wallet().claim(buyer.gig)
	earlier.do(abandonment)
	worker := m.wallet().claim(buyer.gig)
	m.refused(errOf(buyer.result()), 404, "NOT_FOUND")
	worker.do(delivery)

	outsider := m.wallet().post()
	outsider.gig = buyer.gig
	m.refused(errOf(outsider.result()), 401, "GRANT_INVALID")
	m.refused(errOf(earlier.result()), 401, "GRANT_INVALID")
	status, _ := m.raw("GET", "/v1/gigs/"+buyer.gig+"/result", "", "")
	equal(t, "the status with no grant", status, 401)
	buyer.do(acceptance)
	for _, path := range []string{"", "/status", "/receipt"} {
		_, body := m.raw("GET", "/v1/gigs/"+buyer.gig+path, "", "")
		equal(t, "the result in "+body, strings.Contains(body, "buyer alone"), false)
	}
	equal(t, "the result in the log", strings.Contains(m.Logs(), "buyer alone"), false)
}

func TestAWorkerThatAbandonsTakesItsResultWithIt(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered(attempts(2))
	worker.do(abandonment)
	m.stands(buyer.gig, onBoard, offered)
	m.refused(errOf(buyer.result()), 404, "NOT_FOUND")
	second := m.wallet().claim(buyer.gig)
	m.refused(errOf(second.result()), 404, "NOT_FOUND")
	buyer.authorize()
	status, body := second.deliverRaw(`"another"`)
	equal(t, body, status, 200)
	buyer.reads(`"another"`)
}

func TestARepeatedDeliveryDoesNotChangeTheResult(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post()
	worker := m.wallet().claim(buyer.gig)
	worker.deliverRaw(`1`)
	status, body := worker.deliverRaw(`1`)
	equal(t, body, status == 200 && strings.Contains(body, `"duplicate":true`), true)
	worker.deliverRaw(`2`)
	m.refused(worker.try(delivery), 409, "WRONG_STATE")
	buyer.reads(`1`)
}

func TestAResultOutlastsItsGigUntilItIsErased(t *testing.T) {
	for retention, tune := range map[time.Duration]func(*server.Config){
		24 * time.Hour: func(*server.Config) {},
		time.Hour:      func(c *server.Config) { c.ResultRetention = time.Hour },
	} {
		t.Run(retention.String(), func(t *testing.T) {
			m := open(t, tune)
			buyer := m.wallet().post()
			worker := m.wallet().claim(buyer.gig)
			worker.do(delivery)
			buyer.do(acceptance)
			m.Restart()
			m.Advance(retention - margin)
			buyer.reads(answer)
			worker.reads(answer)
			m.Advance(margin)
			m.refused(errOf(buyer.result()), 404, "NOT_FOUND")
			m.refused(errOf(worker.result()), 404, "NOT_FOUND")
			equal(t, "the digest on the receipt", m.receipt(buyer.gig).GetResultDigest(), digest(answer))
			m.Restart()
			equal(t, "the result in the data folder", strings.Contains(m.stored(), "buyer alone"), false)
		})
	}
}

func TestAnotherResultUnderTheSameMessageIDIsRefused(t *testing.T) {
	m := open(t)
	buyer, worker := m.authorized()
	deliver := worker.action(delivery)
	m.ok(errOf(m.ActOnGig(worker.withGrant(), deliver)))
	again, err := m.ActOnGig(worker.withGrant(), deliver)
	m.ok(err)
	equal(t, "duplicate", again.GetDuplicate(), true)
	deliver.Payload.Result = new(`"corrected"`)
	m.refused(errOf(m.ActOnGig(worker.withGrant(), deliver)), 409, "IDEMPOTENCY_CONFLICT")
	buyer.reads(answer)
}
