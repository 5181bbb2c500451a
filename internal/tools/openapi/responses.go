package main

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/schema"
	"github.com/automata-board/automata/internal/transport/wire"
)

func newResponse(description string, body content) response {
	return response{Description: description, Content: body, Headers: map[string]parameter{
		edge.CorrelationHeader: {Ref: "#/components/headers/" + edge.CorrelationHeader},
	}}
}

func (d *document) addSuccess(op *operation, m wire.Method) {
	reply := d.ref(m.Output(), schema.Reply)
	r := newResponse(schema.Comment(m.Output()), jsonContent(reply))
	if m.Rule.GetNoContentWhenEmpty() {
		op.Responses[http.StatusNoContent] = newResponse("Nothing came in time.", nil)
	}
	if name := m.Name(); name == "GetStatement" || name == "GetIncome" {
		r.Content["text/csv"] = jsonContent(&jsonschema.Schema{Type: "string", Description: "The whole range in USDC, and then its total."})["application/json"]
	}
	if m.IsStreamingServer() {
		r.Content = content{"text/event-stream": {
			Schema:    &jsonschema.Schema{Type: "string", Description: "Server-Sent Events, each with its cursor as id and JSON as data."},
			EventData: d.ref(m.Output().Fields().ByName("event").Message(), schema.Reply),
		}}
	}
	for _, f := range wire.Fields(m.Output()) {
		if name := f.Rule.GetHeader(); name != "" {
			r.Headers[name] = d.header(f, schema.Reply)
		}
	}
	op.Responses[cmp.Or(int(m.Rule.GetSuccessStatus()), http.StatusOK)] = r
}

func (d *document) addRefusals(op *operation, m wire.Method) {
	statuses := []int{http.StatusBadRequest, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable}
	if m.Rule.GetAccess() != pb.Access_ACCESS_OPEN {
		statuses = append(statuses, http.StatusUnauthorized)
	}
	if len(m.Rule.GetScopes()) > 0 {
		statuses = append(statuses, http.StatusForbidden)
	}
	for _, status := range m.Rule.GetRefusals() {
		statuses = append(statuses, int(status))
	}
	for _, status := range statuses {
		op.Responses[status] = d.refusal(status, m.Rule.GetNestedDetails())
	}
	if op.RequestBody != nil {
		// A declared length is refused before routing, so with the plain body on any route.
		r := d.refusal(http.StatusRequestEntityTooLarge, false)
		if m.Rule.GetNestedDetails() {
			r = newResponse("The body is over 1 MiB.", jsonContent(anyOf(d.errorSchema(false), d.errorSchema(true))))
		}
		op.Responses[http.StatusRequestEntityTooLarge] = r
	}
	if m.Output() == new(pb.GetHealthResponse).ProtoReflect().Descriptor() {
		op.Responses[http.StatusServiceUnavailable] = newResponse("The server isn't ready.",
			jsonContent(anyOf(d.ref(m.Output(), schema.Reply), d.errorSchema(false))))
	}
}

// refusal refers to the response that all routes share for a status.
func (d *document) refusal(status int, nested bool) response {
	r := newResponse(http.StatusText(status)+". The body's `reason` names the cause.", jsonContent(d.errorSchema(nested)))
	retryAfter := parameter{Description: "Seconds to wait before sending the same request again.", Schema: &jsonschema.Schema{Type: "integer"}}
	switch status {
	case http.StatusUnauthorized:
		r.Headers["WWW-Authenticate"] = parameter{Description: "Always `Bearer`.", Schema: &jsonschema.Schema{Type: "string"}}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		r.Headers["Retry-After"] = retryAfter
	case http.StatusPaymentRequired:
		r.Description = "An x402 challenge, or an error without one while the outcome of an earlier payment is unknown."
		r.Content = jsonContent(anyOf(d.challengeSchema(), d.errorSchema(nested)))
		r.Headers["Retry-After"] = retryAfter
		r.Headers["PAYMENT-REQUIRED"] = parameter{Description: schema.Comment(challenge), Schema: base64JSON(d.ref(challenge, schema.Reply))}
		r.Headers["PAYMENT-RESPONSE"] = parameter{Description: schema.Comment(settlement), Schema: base64JSON(d.ref(settlement, schema.Reply))}
	}
	name := strings.ReplaceAll(http.StatusText(status), " ", "")
	if nested {
		name += "Nested"
	}
	d.Components.Responses[name] = r
	return response{Ref: "#/components/responses/" + name}
}

func (d *document) errorSchema(nested bool) *jsonschema.Schema {
	if !nested {
		return d.ref(errorBody, schema.Reply)
	}
	return d.define("NestedErrorBody", func() *jsonschema.Schema {
		s := d.builder(schema.Reply).Message(errorBody)
		s.Properties["details"] = &jsonschema.Schema{
			Type:       "object",
			Required:   []string{"errors"},
			Properties: map[string]*jsonschema.Schema{"errors": s.Properties["details"]},
		}
		return s
	})
}

// challengeSchema is x402's own object with two fields of an error beside it.
func (d *document) challengeSchema() *jsonschema.Schema {
	return d.define("PaymentRequiredBody", func() *jsonschema.Schema {
		cause := d.builder(schema.Reply).Message(errorBody, "error", "details")
		cause.Description = ""
		return &jsonschema.Schema{AllOf: []*jsonschema.Schema{d.ref(challenge, schema.Reply), cause}}
	})
}
