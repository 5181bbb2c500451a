package gateway_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

func TestChallengeIsBothHeaderAndBody(t *testing.T) {
	s := servertest.Start(t)
	for _, body := range []string{gigBody(), "", "{}", " {\r\n} "} {
		r := call(t, "POST", s.URL+create, body).want(t, 402, "x402Version", "2", "reason", "PAYMENT_REQUIRED", "resource.url", s.URL+create)
		if header := r.decoded(t, "PAYMENT-REQUIRED").body; !bytes.Equal(header, r.body) || r.at("message") == nil {
			t.Errorf("header %s\nbody %s", header, r.body)
		}
		r.wantHeader(t, "Cache-Control", "no-store")
	}
}

func TestNobodyIsAskedToSignForAGigWithoutItsEnvelope(t *testing.T) {
	s := servertest.Start(t)
	call(t, "POST", s.URL+create, task).wantFields(t, "details", "message_id", "sender", "type", "payload")
}

func TestPaymentIsTakenInAnyBase64UnderEitherName(t *testing.T) {
	s := servertest.Start(t)
	for _, header := range []string{"PAYMENT-SIGNATURE", "X-PAYMENT"} {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding} {
			paid := payment(t, s)
			paid.Resource.Description = new("???>>>~~~é")
			data := wire.Marshal(paid)
			for len(data)%3 != 1 { // so that there is padding to leave out
				data = append(data, ' ')
			}
			r := call(t, "POST", s.URL+create, gigBody(), header, encoding.EncodeToString(data)).want(t, 201, "settlement", "<nil>")
			r.decoded(t, "PAYMENT-RESPONSE").want(t, 201, "success", "true", "network", x402.BaseSepolia)
		}
	}
}

func TestUndecodablePaymentIs400(t *testing.T) {
	s := servertest.Start(t)
	for _, value := range []string{"%%%", "bnVsbA==", base64.StdEncoding.EncodeToString([]byte(`{"payload":7}`))} {
		call(t, "POST", s.URL+create, gigBody(), "PAYMENT-SIGNATURE", value).want(t, 400, "reason", "PAYMENT_MALFORMED")
	}
}

func TestInvalidPaymentGetsANewChallengeThatSaysWhy(t *testing.T) {
	s := servertest.Start(t)
	paid := payment(t, s)
	paid.Payload.Authorization.Value = "1"
	r := call(t, "POST", s.URL+create, gigBody(), "PAYMENT-SIGNATURE", x402.EncodeHeader(paid)).want(t, 402, "reason", "PAYMENT_INVALID")
	if why := r.decoded(t, "PAYMENT-REQUIRED").text("error"); !strings.Contains(why, x402.ReasonValue) {
		t.Errorf("error is %q", why)
	}
}

func TestBrowsersMayPayAndReadTheChallenge(t *testing.T) {
	s := servertest.Start(t)
	const asked = "access-control-expose-headers,content-type,payment-signature"
	preflight := call(t, "OPTIONS", s.URL+create, "", "Origin", "https://app.example",
		"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", asked).want(t, 204)
	preflight.wantHeader(t, "Access-Control-Allow-Headers", asked)
	r := call(t, "POST", s.URL+create, gigBody(), "Origin", "https://app.example").want(t, 402)
	r.wantHeader(t, "Access-Control-Allow-Origin", "*")
	r.wantHeader(t, "Access-Control-Allow-Credentials", "")
	for _, name := range []string{"PAYMENT-REQUIRED", "PAYMENT-RESPONSE", "X-CORRELATION-ID"} {
		if !strings.Contains(strings.ToUpper(r.Header.Get("Access-Control-Expose-Headers")), name) {
			t.Errorf("%s isn't exposed", name)
		}
	}
}

// rawHead gives the head of a create's response as it is on the wire.
func rawHead(t *testing.T, s *servertest.Server, headers, body string) string {
	t.Helper()
	host := strings.TrimPrefix(s.URL, "http://")
	conn, err := net.Dial("tcp", host)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\nContent-Length: %d\r\n%s\r\n%s", create, host, len(body), headers, body)
	response, err := io.ReadAll(conn)
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(string(response), "\r\n\r\n")
	return head
}

func TestPaymentHeadersKeepTheirNamesAndFitAProxy(t *testing.T) {
	s := servertest.Start(t)
	gig := servertest.Gig(strings.Repeat("😀", 512))
	gig.Payload.Title, gig.Payload.Description = strings.Repeat("😀", 80), strings.Repeat("😀", 500)
	body := string(wire.Marshal(gig))
	for name, head := range map[string]string{
		"PAYMENT-REQUIRED": rawHead(t, s, "", body),
		"PAYMENT-RESPONSE": rawHead(t, s, "PAYMENT-SIGNATURE: "+x402.EncodeHeader(payment(t, s))+"\r\n", body),
	} {
		if !strings.Contains(head, "\r\n"+name+": ") || len(head) > 4096 {
			t.Errorf("want %s within 4096 bytes, got %d:\n%s", name, len(head), head)
		}
	}
	if description := call(t, "POST", s.URL+create, body).want(t, 402).text("resource.description"); len(description) > 500 {
		t.Errorf("the description has %d bytes", len(description))
	}
}

func TestHeldPaymentGetsNoChallenge(t *testing.T) {
	var faults facilitatortest.Faults
	faults.LoseReplies.Store(true)
	s := servertest.Start(t, faults.Use)
	r := call(t, "POST", s.URL+create, gigBody(), "PAYMENT-SIGNATURE", x402.EncodeHeader(payment(t, s))).
		want(t, 402, "error", "true", "reason", "PAYMENT_HELD", "accepts", "<nil>")
	r.wantHeader(t, "PAYMENT-REQUIRED", "")
	r.decoded(t, "PAYMENT-RESPONSE").want(t, 402, "success", "false", "errorReason", x402.ReasonPending)
	if r.Header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
}
