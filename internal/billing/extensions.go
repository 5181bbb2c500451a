package billing

import (
	"encoding/json"
	"regexp"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/transport/fault"
)

// feeExtensions are the x402 extensions of the fee's challenge. They travel in a
// header, and proxies commonly allow a reply 4 KB of headers in all, so bazaar's
// schema gives only the outline and leaves the limits to /v1/openapi.json.
const feeExtensions = `{"payment-identifier":{"info":{"required":false},"schema":{` + schemaDialect + `,"type":"object","properties":{` +
	`"required":{"type":"boolean"},"id":{"type":"string","minLength":16,"maxLength":128,"pattern":"^[a-zA-Z0-9_-]+$"}},"required":["required"]}},` +

	`"bazaar":{"info":{"input":{"type":"http","method":"POST","bodyType":"json","body":` + exampleGig + `},` +
	`"output":{"type":"json","example":{"gig":{"gig_id":"a UUID"},"tunnel_grant":{"token":"a secret"}}}},` +
	`"schema":{` + schemaDialect + `,"type":"object","properties":{"input":{"type":"object","properties":{` +
	`"type":{"const":"http"},"method":{"enum":["POST"]},"bodyType":{"enum":["json"]},` +
	`"body":{"type":"object","required":["message_id","sender","type","payload"]}},"required":["type","method","bodyType","body"]},` +
	`"output":{"type":"object","required":["type"]}},"required":["input"]}}}`

const (
	schemaDialect = `"$schema":"https://json-schema.org/draft/2020-12/schema"`
	exampleGig    = `{"message_id":"a-new-uuid","sender":"your-name","type":"TaskDelegation","payload":{"title":"Add two numbers",` +
		`"description":"Give the sum of a and b.","task_type":"computation","task_params":{"a":2,"b":3},"bounty_sats":100,"ttl_minutes":30}}`
)

var paymentID = regexp.MustCompile(`^[a-zA-Z0-9_-]{16,128}$`)

// identifier digests a payment's x402 payment identifier, and is empty if there
// is none. A bad one is refused, since its sender counts on it not to pay twice.
func identifier(payment *pb.PaymentPayload) (secret.Digest, error) {
	if payment.GetExtensions() == "" {
		return "", nil
	}
	var extensions struct {
		Identifier struct {
			Info struct {
				ID *string `json:"id"`
			} `json:"info"`
		} `json:"payment-identifier"`
	}
	err := json.Unmarshal([]byte(payment.GetExtensions()), &extensions)
	switch id := extensions.Identifier.Info.ID; {
	case err == nil && id == nil:
		return "", nil
	case err == nil && paymentID.MatchString(*id):
		return secret.Sum(*id), nil
	default:
		return "", fault.New(pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED,
			"the payment's extensions.payment-identifier.info.id must be a string of 16 to 128 letters, digits, hyphens and underscores")
	}
}
