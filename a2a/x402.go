package a2a

import (
	"net/http"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

// x402URIs name the versions of the x402 extension. The standalone flow of 0.2 is the whole of 0.1.
var x402URIs = []string{
	"https://github.com/google-a2a/a2a-x402/v0.1",
	"https://github.com/google-agentic-commerce/a2a-x402/blob/main/spec/v0.2",
}

// underEachURI declares the x402 extension once for each of its versions.
func underEachURI(x a2a.AgentExtension) (all []a2a.AgentExtension) {
	for _, x.URI = range x402URIs {
		all = append(all, x)
	}
	return all
}

// confirmX402 tells a client that the versions of the extension that it asked for are active.
func confirmX402(w http.ResponseWriter, r *http.Request) {
	const header, headerV03 = "A2A-Extensions", "X-A2A-Extensions"
	asked := strings.Join(slices.Concat(r.Header.Values(header), r.Header.Values(headerV03)), ",")
	for _, uri := range x402URIs {
		if strings.Contains(asked, uri) {
			w.Header().Add(header, uri)
			w.Header().Add(headerV03, uri)
		}
	}
}

// paymentCodes has the extension's error codes, each with words of the x402 reasons that mean it.
// Facilitators differ in the rest of a reason.
var paymentCodes = []struct{ words, code string }{
	{"insufficient", "INSUFFICIENT_FUNDS"},
	{"signature", "INVALID_SIGNATURE"},
	{"valid_before", "EXPIRED_PAYMENT"},
	{"expired", "EXPIRED_PAYMENT"},
	{"nonce_already_used", "DUPLICATE_NONCE"},
	{"invalid_network", "NETWORK_MISMATCH"},
	{"network_mismatch", "NETWORK_MISMATCH"},
	{"authorization_value", "INVALID_AMOUNT"},
}

// paymentCode gives the extension's code for a refused payment or, if it has none, x402's reason in upper case.
func paymentCode(refused *fault.Error) string {
	reason := strings.ToLower(refused.Challenge.GetError())
	for _, c := range paymentCodes {
		if strings.Contains(reason, c.words) {
			return c.code
		}
	}
	if refused.Reason == pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED {
		return "SETTLEMENT_FAILED"
	}
	return strings.ToUpper(reason)
}

// challengeOf gives an order's challenge without the bazaar extension, which tells how to call a REST route.
func challengeOf(order *pb.Order) any {
	challenge, _ := untypedMessage(order.GetChallenge()).(map[string]any)
	extensions, _ := challenge["extensions"].(map[string]any)
	delete(extensions, "bazaar")
	return challenge
}
