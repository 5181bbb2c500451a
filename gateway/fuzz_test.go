package gateway

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// checker stands in for the services, and keeps a request that is valid.
type checker struct {
	grpc.ClientConnInterface
	got *pb.CreateGigRequest
}

func (c *checker) Invoke(_ context.Context, _ string, req, _ any, _ ...grpc.CallOption) error {
	if err := wire.Validate(req.(proto.Message)); err != nil {
		return fault.Invalid(err)
	}
	c.got = req.(*pb.CreateGigRequest)
	return nil
}

const (
	task     = `{"title":"Add","description":"Two é numbers","task_type":"computation","task_params":{"a":[1.50,null]},"bounty_sats":1e2,"ttl_minutes":"30"}`
	envelope = `{"message_id":"1","sender":"me","type":"TaskDelegation","payload":` + task + `}`
)

// creator posts a gig, and gives the request if it was let through.
func creator(tb testing.TB) func(t testing.TB, body []byte, payment string) *pb.CreateGigRequest {
	services := new(checker)
	handler, err := New(services, Config{})
	if err != nil {
		tb.Fatal(err)
	}
	return func(t testing.TB, body []byte, payment string) *pb.CreateGigRequest {
		services.got = nil
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/gigs/create", bytes.NewReader(body))
		r.Header.Set(x402.HeaderSignature, payment)
		handler.ServeHTTP(w, r)
		if w.Code >= 500 || !json.Valid(w.Body.Bytes()) || (w.Code < 300) != (services.got != nil) {
			t.Fatalf("got %d %s", w.Code, w.Body)
		}
		return services.got
	}
}

func FuzzEnvelope(f *testing.F) {
	f.Add([]byte(envelope))
	f.Add([]byte("\ufeff" + `{"messageId":"1","role":"ROLE_USER","parts":[{"mediaType":"application/json","data":` + envelope + `}]}`))
	create := creator(f)
	f.Fuzz(func(t *testing.T, body []byte) {
		if first := create(t, body, ""); first != nil {
			if again := create(t, wire.Marshal(first), ""); !proto.Equal(first, again) {
				t.Fatalf("%v, written and read again, is %v", first, again)
			}
		}
	})
}

func signedPayment(tb testing.TB) (header string, offer *pb.PaymentRequirements) {
	key, _ := crypto.ToECDSA(bytes.Repeat([]byte{1}, 32))
	usdc, _ := x402.USDC(x402.BaseSepolia)
	offer = usdc.Offer("10000", usdc.Address, time.Minute)
	a, err := x402.Authorize(crypto.PubkeyToAddress(key.PublicKey), offer, time.Unix(1e9, 0))
	if err != nil {
		tb.Fatal(err)
	}
	payment, err := a.Sign(key, &pb.PaymentRequired{}, offer)
	if err != nil {
		tb.Fatal(err)
	}
	return x402.EncodeHeader(payment), offer
}

func FuzzPaymentHeader(f *testing.F) {
	header, offer := signedPayment(f)
	text, _ := base64.StdEncoding.DecodeString(header)
	f.Add(string(text), true)
	f.Add(header, false)
	create := creator(f)
	f.Fuzz(func(t *testing.T, header string, encode bool) {
		if encode {
			header = base64.StdEncoding.EncodeToString([]byte(header))
		}
		payment := create(t, []byte(envelope), header).GetPayment()
		a, err := x402.Decode(payment)
		if err != nil || x402.Mismatch(payment, a, offer, time.Unix(1e9, 0)) != "" || !a.SignedByKey(offer) {
			return
		}
		if a.Value.Int64() != 10_000 || a.To.Hex() != offer.GetPayTo() || a.From.Hex() != "0x1a642f0E3c3aF545E7AcBD38b07251B3990914F1" {
			t.Fatalf("a payment that nobody signed passes: %+v", a)
		}
	})
}

func BenchmarkReadPaidPost(b *testing.B) {
	create := creator(b)
	header, offer := signedPayment(b)
	for b.Loop() {
		if a, err := x402.Decode(create(b, []byte(envelope), header).GetPayment()); err != nil || !a.SignedByKey(offer) {
			b.Fatal(err)
		}
	}
}
