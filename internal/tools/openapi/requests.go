package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/schema"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	grantScheme = "grant"
	tokenScheme = "token"
)

func (d *document) addRoute(verb, template string, r route) error {
	m, ok := methodOf(r.ID)
	if !ok {
		return errors.New("no such RPC")
	}
	if m.Rule.GetAccess() == pb.Access_ACCESS_UNSPECIFIED {
		return errors.New("option (method) must say who has access")
	}
	rule := proto.GetExtension(m.Options(), annotations.E_Http).(*annotations.HttpRule)
	if body := rule.GetBody(); body != "" && body != "*" || rule.GetResponseBody() != "" {
		return errors.New("a body must be the whole message")
	}
	op := d.newOperation(r.ID, m)
	op.Deprecated = r.Deprecated
	template = d.addParameters(op, m, template, r.RequestBody != nil)
	if r.RequestBody != nil {
		op.RequestBody = d.requestBody(op, m)
	}
	d.addSuccess(op, m)
	d.addRefusals(op, m)

	if d.Paths[template] == nil {
		d.Paths[template] = pathItem{}
	}
	if other := d.Paths[template][verb]; other != nil {
		return fmt.Errorf("%s has the same route", other.ID)
	}
	d.Paths[template][verb] = op
	return nil
}

// addParameters returns the path with its variables spelt in the request's dialect.
func (d *document) addParameters(op *operation, m wire.Method, template string, hasBody bool) string {
	b := d.builder(schema.Request)
	for _, f := range wire.Fields(m.Input()) {
		variable := "{" + f.Key + "}"
		template = strings.NewReplacer("{"+f.JSONName()+"}", variable, "{"+string(f.Name())+"}", variable).Replace(template)
		var p parameter
		switch {
		case strings.Contains(template, variable):
			p = described(b.Field(f))
			p.Name, p.In, p.Required = f.Key, "path", true
		case f.Rule.GetHeader() != "":
			p = d.header(f, schema.Request)
			p.Name, p.In, p.Required = f.Rule.GetHeader(), "header", b.Required(f)
		case !hasBody:
			p = described(b.Field(f))
			p.Name, p.In, p.Required = f.Key, "query", b.Required(f)
		default:
			continue
		}
		op.Parameters = append(op.Parameters, p)
		if p.Name == "PAYMENT-SIGNATURE" {
			p.Name, p.Description, p.Deprecated = "X-PAYMENT", "The older name of PAYMENT-SIGNATURE.", true
			op.Parameters = append(op.Parameters, p)
		}
	}
	return template
}

func (d *document) requestBody(op *operation, m wire.Method) *requestBody {
	var inPath []string
	for _, p := range op.Parameters {
		if p.In == "path" {
			inPath = append(inPath, p.Name)
		}
	}
	// A further binding may have other fields in its path, and so another body.
	name := string(m.Input().Name()) + strings.TrimPrefix(op.ID, op.Tags[0]+"_"+string(m.Name()))
	body := d.builder(schema.Request).Message(m.Input(), inPath...)
	forms := []*jsonschema.Schema{d.define(name, func() *jsonschema.Schema { return body })}
	if m.Rule.GetA2AEnvelope() {
		forms = append(forms, d.define(name+"A2A", func() *jsonschema.Schema {
			return envelope(body.Properties["message_id"], d.builder(schema.Request).Message(m.Input(), append(inPath, "message_id")...))
		}))
	}
	if m.Rule.GetPricedWhenEmpty() {
		forms = append(forms, &jsonschema.Schema{Type: "object", MaxProperties: new(0), Description: "Asks the price."})
	}
	return &requestBody{
		Required: len(body.Required) > 0 && !m.Rule.GetPricedWhenEmpty(),
		Content:  jsonContent(anyOf(forms...)),
	}
}

func envelope(messageID, data *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{
		Type:        "object",
		Description: "The request as an A2A 1.0 Message with one data part.",
		Required:    []string{"messageId", "role", "parts"},
		Properties: map[string]*jsonschema.Schema{
			"messageId": messageID,
			"role":      {Type: "string", Enum: []any{"ROLE_USER"}},
			"parts": {Type: "array", MinItems: new(1), MaxItems: new(1), Items: &jsonschema.Schema{
				Type:     "object",
				Required: []string{"data"},
				Properties: map[string]*jsonschema.Schema{
					"mediaType": {Type: "string", Enum: []any{"application/json"}},
					"data":      data,
				},
			}},
		},
	}
}

// security lists the ways to be let in, of which any one will do.
func security(rule *pb.MethodRule) []requirement {
	if rule.GetAccess() == pb.Access_ACCESS_GRANT {
		return []requirement{{grantScheme: {}}}
	}
	ways := []requirement{}
	if rule.GetAccess() == pb.Access_ACCESS_OPEN {
		return ways
	}
	for _, scope := range rule.GetScopes() {
		ways = append(ways, requirement{tokenScheme: {wire.Name(scope)}})
	}
	if len(ways) == 0 {
		ways = append(ways, requirement{tokenScheme: {}})
	}
	if rule.GetAccess() == pb.Access_ACCESS_OPTIONAL_TOKEN {
		return slices.Insert(ways, 0, requirement{})
	}
	return ways
}
