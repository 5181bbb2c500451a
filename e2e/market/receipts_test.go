package market_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/wire"
)

func (m *market) unbase(text string) []byte {
	m.t.Helper()
	data, err := base64.RawURLEncoding.DecodeString(text)
	m.ok(err)
	return data
}

// verifies checks a JWS as RFC 8037 says, with none of the server's libraries.
func (m *market) verifies(jws string) bool {
	m.t.Helper()
	_, body := m.raw("GET", "/.well-known/jwks.json", "", "")
	var set struct {
		Keys []struct{ Kty, Crv, Kid, X, D string }
	}
	m.ok(json.Unmarshal([]byte(body), &set))
	parts := strings.Split(jws, ".")
	var header struct{ Alg, Kid string }
	m.ok(json.Unmarshal(m.unbase(parts[0]), &header))
	equal(m.t, "the algorithm", header.Alg, "EdDSA")
	for _, key := range set.Keys {
		same(m.t, "the key's type, curve and private part", []string{key.Kty, key.Crv, key.D}, "OKP", "Ed25519", "")
		if key.Kid == header.Kid {
			return ed25519.Verify(m.unbase(key.X), []byte(parts[0]+"."+parts[1]), m.unbase(parts[2]))
		}
	}
	return false
}

// receipt gives what the board has signed about a gig.
func (m *market) receipt(gig string) *pb.ReceiptClaims {
	m.t.Helper()
	reply, err := m.GetGigReceipt(m.ctx, &pb.GetGigReceiptRequest{Id: gig})
	m.ok(err)
	equal(m.t, "the receipt verifies", m.verifies(reply.GetReceipt()), true)
	signed := new(pb.ReceiptClaims)
	m.ok(wire.UnmarshalReply(m.unbase(strings.Split(reply.GetReceipt(), ".")[1]), signed))
	if !proto.Equal(signed, reply.GetClaims()) {
		m.t.Fatalf("the receipt says %v, and beside it stands %v", signed, reply.GetClaims())
	}
	return signed
}

func TestAReceiptStatesWhoDidWhatAndWhoWasPaid(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered()
	m.refused(errOf(m.GetGigReceipt(m.ctx, &pb.GetGigReceiptRequest{Id: buyer.gig})), 409, "WRONG_STATE")
	m.refused(errOf(m.GetGigReceipt(m.ctx, &pb.GetGigReceiptRequest{Id: "no-such-gig"})), 404, "GIG_NOT_FOUND")
	buyer.do(acceptance)
	m.comesTo(buyer.gig, closed, paid)

	r := m.receipt(buyer.gig)
	same(t, "the names", []string{r.GetIss(), r.GetGigId(), r.GetBuyer(), r.GetWorker()}, m.URL, buyer.gig, buyer.address, worker.address)
	equal(t, "the brief's digest", r.GetBriefDigest(), digest("Add two numbers\x00Give the sum of a and b.\x00computation\x00"+`{"a":2,"b":3}`+"\x00"))
	equal(t, "the result's digest", r.GetResultDigest(), digest(answer))
	equal(t, "the outcome", r.GetOutcome(), closed)
	equal(t, "the reward's status", r.GetRewardStatus(), paid)
	near(t, "the end", r.GetEndedAt().AsTime(), m.Now())
	p := r.GetReward()
	same(t, "the reward", []string{p.GetPayer(), p.GetPayTo(), p.GetAmount(), p.GetTransaction()},
		buyer.address, worker.address, "50000", m.cheque(buyer).GetTransaction())
	equal(t, "the length of the hash", len(p.GetTransaction()), 66)
	equal(t, "simulated", p.GetSimulated(), true)
	same(t, "the fee", []string{r.GetFee().GetPayer(), r.GetFee().GetAmount()}, buyer.address, "10000")
}

func TestAReceiptVerifiesAfterARestartButNotAfterAChange(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post(rewardOf(reward))
	buyer.do(cancellation)
	r := m.receipt(buyer.gig)
	equal(t, "the outcome", r.GetOutcome(), cancelled)
	equal(t, "a worker, a result or a payment", r.Worker != nil || r.ResultDigest != nil || r.GetReward() != nil, false)

	reply, err := m.GetGigReceipt(m.ctx, &pb.GetGigReceiptRequest{Id: buyer.gig})
	m.ok(err)
	m.Restart()
	equal(t, "the receipt verifies", m.verifies(reply.GetReceipt()), true)
	parts := strings.Split(reply.GetReceipt(), ".")
	parts[1] = base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(m.unbase(parts[1])), "CANCELLED", "CLOSED", 1)))
	equal(t, "the changed receipt verifies", m.verifies(strings.Join(parts, ".")), false)
}

type counts struct{ completed, paid, abandoned, bounced, disputed, counterparties int32 }

func countsOf(c *pb.RecordCounts) counts {
	return counts{c.GetCompleted(), c.GetPaid(), c.GetAbandoned(), c.GetBounced(), c.GetDisputed(), c.GetCounterparties()}
}

func (p *party) record() *pb.GetRecordResponse {
	p.m.t.Helper()
	record, err := p.m.GetRecord(p.m.ctx, &pb.GetRecordRequest{Wallet: strings.ToLower(p.address)})
	p.m.ok(err)
	return record
}

func (p *party) recordIs(asBuyer, asWorker counts) {
	p.m.t.Helper()
	record := p.record()
	equal(p.m.t, "the record as a buyer", countsOf(record.GetAsBuyer()), asBuyer)
	equal(p.m.t, "the record as a worker", countsOf(record.GetAsWorker()), asWorker)
}

func TestARecordCountsGigsAndDistinctCounterparties(t *testing.T) {
	m := open(t)
	buyer, regular, once, unproven := m.wallet(), m.wallet().signedIn(), m.wallet().signedIn(), m.wallet()
	for _, p := range []*party{regular, regular, unproven} {
		b := buyer.post(rewardOf(reward))
		worker := p.claim(b.gig)
		b.authorize()
		worker.do(delivery)
		b.do(acceptance)
		m.comesTo(b.gig, closed, paid)
	}
	b := buyer.post(attempts(2))
	regular.claim(b.gig).do(abandonment)
	once.claim(b.gig).do(delivery)
	b.do(acceptance)

	buyer.recordIs(counts{completed: 4, paid: 3, counterparties: 2}, counts{})
	regular.recordIs(counts{}, counts{completed: 2, paid: 2, abandoned: 1, counterparties: 1})
	once.recordIs(counts{}, counts{completed: 1, counterparties: 1})
	unproven.recordIs(counts{}, counts{})
	m.refused(errOf(m.GetRecord(m.ctx, &pb.GetRecordRequest{Wallet: "adder"})), 400, "INVALID_REQUEST")
}

func TestNobodyMarksARecordByBorrowingItsAddress(t *testing.T) {
	m := open(t, noReviewers)
	victim, payer := m.wallet(), m.wallet()
	impostor := *payer
	impostor.address = victim.address
	impostor.claim(m.wallet().post().gig).do(abandonment)

	buyer := impostor.post(rewardOf(reward))
	worker := m.wallet().signedIn().claim(buyer.gig)
	buyer.authorize()
	worker.do(delivery)
	buyer.do(dispute)
	victim.recordIs(counts{}, counts{})
	payer.recordIs(counts{disputed: 1}, counts{})
}
