package billing

import (
	"cmp"
	"encoding/json"
	"regexp"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/transport/fault"
)

// extensions gives the x402 extensions of a challenge. body and output are
// examples in JSON, and bodySchema is the JSON Schema of the request's body.
func extensions(body, bodySchema, output string) string {
	return `{"payment-identifier":{"info":{"required":false},"schema":{` + schemaDialect + `,"type":"object","properties":{` +
		`"required":{"type":"boolean"},"id":{"type":"string","minLength":16,"maxLength":128,"pattern":"^[a-zA-Z0-9_-]+$"}},"required":["required"]}},` +
		`"bazaar":{"info":{"input":{"type":"http","method":"POST","bodyType":"json","body":` + body + `},` +
		`"output":{"type":"json","example":` + output + `}},` +
		`"schema":{` + schemaDialect + `,"type":"object","properties":{"input":{"type":"object","properties":{` +
		`"type":{"const":"http"},"method":{"enum":["POST"]},"bodyType":{"enum":["json"]},` +
		`"body":` + bodySchema + `},"required":["type","method","bodyType","body"]},` +
		`"output":{"type":"object","required":["type"]}},"required":["input"]}}}`
}

// A challenge travels in a header, and proxies commonly allow a reply 4 KB of
// headers in all. So the fee's schema is only an outline of /v1/openapi.json.
var feeExtensions = extensions(exampleGig, `{"type":"object","required":["message_id","sender","type","payload"]}`,
	`{"gig":{"gig_id":"a UUID"},"tunnel_grant":{"token":"a secret"}}`)

// standalone finds what keeps a schema from being nested in another: a reference, an id, an
// older dialect, or an escape that could spell one of those.
var standalone = regexp.MustCompile(`"\$(ref|id)"|draft-0|2019-09|\\u00[2-7]`)

// offeringExtensions describes an offering's input as far as that fits a header. The
// example must fit the schema, so without an example the schema is only an outline.
func offeringExtensions(t offering.Terms, offeringURL string) string {
	const room = 600
	schema := cmp.Or(t.InputSchema, "{}")
	if t.ExampleInput == "" || len(t.ExampleInput)+len(t.ExampleResult) > room {
		t.ExampleInput, t.ExampleResult = `"…"`, `"…"`
		schema = ""
	}
	if schema == "" || len(schema)+len(t.ExampleInput)+len(t.ExampleResult) > room || standalone.MatchString(schema) {
		schema = `{"description":"See input_schema at ` + offeringURL + `"}`
	}
	return extensions(`{"input":`+t.ExampleInput+`}`, `{"type":"object","properties":{"input":`+schema+`},"required":["input"]}`, `{"result":`+t.ExampleResult+`}`)
}

const (
	schemaDialect = `"$schema":"https://json-schema.org/draft/2020-12/schema"`
	exampleGig    = `{"message_id":"a-new-uuid","sender":"your-name","type":"TaskDelegation","payload":{"title":"Add two numbers",` +
		`"description":"Give the sum of a and b.","task_type":"computation","task_params":{"a":2,"b":3},"bounty_sats":100,"ttl_minutes":30}}`
)

var paymentID = regexp.MustCompile(`^[a-zA-Z0-9_-]{16,128}$`)

// identifier gives a payment's x402 payment identifier, or "" if there
// is none. A bad one is refused, since its sender counts on it not to pay twice.
func identifier(payment *pb.PaymentPayload) (string, error) {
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
		return *id, nil
	default:
		return "", fault.New(pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED,
			"the payment's extensions.payment-identifier.info.id must be a string of 16 to 128 letters, digits, hyphens and underscores")
	}
}
