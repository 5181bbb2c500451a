package market_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/wire"
)

func (m *market) unbase(text string) []byte {
	m.T.Helper()
	data, err := base64.RawURLEncoding.DecodeString(text)
	m.OK(err)
	return data
}

// verifies checks a JWS as RFC 8037 says, with none of the server's libraries.
func (m *market) verifies(jws string) bool {
	m.T.Helper()
	_, body := m.raw("GET", "/.well-known/jwks.json", "", "")
	var set struct {
		Keys []struct{ Kty, Crv, Kid, X, D string }
	}
	m.OK(json.Unmarshal([]byte(body), &set))
	parts := strings.Split(jws, ".")
	var header struct{ Alg, Kid string }
	m.OK(json.Unmarshal(m.unbase(parts[0]), &header))
	equal(m.T, "the algorithm", header.Alg, "EdDSA")
	for _, key := range set.Keys {
		same(m.T, "the key's type, curve and private part", []string{key.Kty, key.Crv, key.D}, "OKP", "Ed25519", "")
		if key.Kid == header.Kid {
			return ed25519.Verify(m.unbase(key.X), []byte(parts[0]+"."+parts[1]), m.unbase(parts[2]))
		}
	}
	return false
}

// receipt gives what the board has signed about a gig.
func (m *market) receipt(gig string) *pb.ReceiptClaims {
	m.T.Helper()
	reply, err := m.GetGigReceipt(m.Ctx, &pb.GetGigReceiptRequest{Id: gig})
	m.OK(err)
	equal(m.T, "the receipt verifies", m.verifies(reply.GetReceipt()), true)
	signed := new(pb.ReceiptClaims)
	m.OK(wire.UnmarshalReply(m.unbase(strings.Split(reply.GetReceipt(), ".")[1]), signed))
	if !proto.Equal(signed, reply.GetClaims()) {
		m.T.Fatalf("the receipt says %v, and beside it stands %v", signed, reply.GetClaims())
	}
	return signed
}

func TestAReceiptStatesWhoDidWhatAndWhoWasPaid(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered()
	m.refused(errOf(m.GetGigReceipt(m.Ctx, &pb.GetGigReceiptRequest{Id: buyer.Gig})), 409, "WRONG_STATE")
	m.refused(errOf(m.GetGigReceipt(m.Ctx, &pb.GetGigReceiptRequest{Id: "no-such-gig"})), 404, "GIG_NOT_FOUND")
	m.Act(buyer, acceptance)
	m.comesTo(buyer.Gig, closed, paid)

	r := m.receipt(buyer.Gig)
	same(t, "the names", []string{r.GetIss(), r.GetGigId(), r.GetBuyer(), r.GetWorker()}, m.URL, buyer.Gig, buyer.Address, worker.Address)
	equal(t, "the brief's digest", r.GetBriefDigest(), digest("Add two numbers\x00Give the sum of a and b.\x00computation\x00"+`{"a":2,"b":3}`+"\x00"))
	equal(t, "the result's digest", r.GetResultDigest(), digest(answer))
	equal(t, "the outcome", r.GetOutcome(), closed)
	equal(t, "the reward's status", r.GetRewardStatus(), paid)
	near(t, "the end", r.GetEndedAt().AsTime(), m.Now())
	p := r.GetReward()
	same(t, "the reward", []string{p.GetPayer(), p.GetPayTo(), p.GetAmount(), p.GetTransaction()},
		buyer.Address, worker.Address, "50000", m.cheque(buyer).GetTransaction())
	equal(t, "the length of the hash", len(p.GetTransaction()), 66)
	equal(t, "simulated", p.GetSimulated(), true)
	same(t, "the fee", []string{r.GetFee().GetPayer(), r.GetFee().GetAmount()}, buyer.Address, "10000")
}

func TestAReceiptVerifiesAfterARestartButNotAfterAChange(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet(), rewardOf(reward))
	m.Act(buyer, cancellation)
	r := m.receipt(buyer.Gig)
	equal(t, "the outcome", r.GetOutcome(), cancelled)
	equal(t, "a worker, a result or a payment", r.Worker != nil || r.ResultDigest != nil || r.GetReward() != nil, false)

	reply, err := m.GetGigReceipt(m.Ctx, &pb.GetGigReceiptRequest{Id: buyer.Gig})
	m.OK(err)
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

func (m *market) record(p party.Party) *pb.GetRecordResponse {
	m.T.Helper()
	record, err := m.GetRecord(m.Ctx, &pb.GetRecordRequest{Wallet: strings.ToLower(p.Address)})
	m.OK(err)
	return record
}

func (m *market) recordIs(p party.Party, asBuyer, asWorker counts) {
	m.T.Helper()
	record := m.record(p)
	equal(m.T, "the record as a buyer", countsOf(record.GetAsBuyer()), asBuyer)
	equal(m.T, "the record as a worker", countsOf(record.GetAsWorker()), asWorker)
}

func TestARecordCountsGigsAndDistinctCounterparties(t *testing.T) {
	m := open(t)
	buyer, regular, once, unproven := wallet(), m.SignedIn(wallet()), m.SignedIn(wallet()), wallet()
	for _, p := range []party.Party{regular, regular, unproven} {
		b := m.PostAs(buyer, rewardOf(reward))
		worker := m.ClaimAs(p, b.Gig)
		m.Authorize(b)
		m.Act(worker, delivery)
		m.Act(b, acceptance)
		m.comesTo(b.Gig, closed, paid)
	}
	b := m.PostAs(buyer, attempts(2))
	m.Act(m.ClaimAs(regular, b.Gig), abandonment)
	m.Act(m.ClaimAs(once, b.Gig), delivery)
	m.Act(b, acceptance)

	m.recordIs(buyer, counts{completed: 4, paid: 3, counterparties: 2}, counts{})
	m.recordIs(regular, counts{}, counts{completed: 2, paid: 2, abandoned: 1, counterparties: 1})
	m.recordIs(once, counts{}, counts{completed: 1, counterparties: 1})
	m.recordIs(unproven, counts{}, counts{})
	m.refused(errOf(m.GetRecord(m.Ctx, &pb.GetRecordRequest{Wallet: "adder"})), 400, "INVALID_REQUEST")
}

func TestNobodyMarksARecordByBorrowingItsAddress(t *testing.T) {
	m := open(t, noReviewers)
	victim, payer := wallet(), wallet()
	impostor := payer
	impostor.Address = victim.Address
	m.Act(m.ClaimAs(impostor, m.PostAs(wallet()).Gig), abandonment)

	buyer := m.PostAs(impostor, rewardOf(reward))
	worker := m.ClaimAs(m.SignedIn(wallet()), buyer.Gig)
	m.Authorize(buyer)
	m.Act(worker, delivery)
	m.Act(buyer, dispute)
	m.recordIs(victim, counts{}, counts{})
	m.recordIs(payer, counts{disputed: 1}, counts{})
}
