package console

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const exampleWallet = "0x1111111111111111111111111111111111111111"

// exampleTexts has a value for each field whose name in capitals would be refused, or would say little.
var exampleTexts = map[string]string{
	"wallet": exampleWallet, "address": exampleWallet, "sender": exampleWallet, "signature": "0x" + strings.Repeat("ab", 65),
	"message_id": "A-NEW-RANDOM-UUID", "idempotencyKey": "A-NEW-RANDOM-UUID",
	"agentId": "scout", "slug": "tide-gauge", "name": "scout", "title": "Check a dataset", "capabilities": "research",
	"description": "Finds the gaps in a dataset.", "brief": "Find the gaps in the dataset.", "criteria": "Names its sources.",
	"note": "Checked against the brief.", "reason": "It is not what was asked for.",
	"artifact": "https://example.com/result", "url": "https://example.com/mcp", "text": "Hello",
	"price_amount": "50000", "gig_id": "ID",
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// example gives a curl command with what a route requires. Capitals stand for the reader's own values.
// A WebSocket has none.
func (r *reference) example(method, address string, op operation) string {
	if _, upgrades := op.Responses["101"]; upgrades {
		return ""
	}
	address = pathParameter.ReplaceAllStringFunc(address, func(name string) string { return strings.ToUpper(strings.Trim(name, "{}")) })
	query := url.Values{}
	for _, p := range op.Parameters {
		if p.In == "query" && p.Required {
			query.Set(p.Name, strings.Trim(r.exampleValue(p.Name, p.Schema), `"`))
		}
	}
	if len(query) > 0 {
		address += "?" + query.Encode()
	}
	lines := []string{"curl -X " + strings.ToUpper(method) + " '" + address + "'"}
	if !slices.ContainsFunc(op.Security, func(s map[string][]string) bool { return len(s) == 0 }) && len(op.Security) > 0 {
		for kind := range op.Security[0] {
			lines = append(lines, `-H "Authorization: Bearer $`+strings.ToUpper(kind)+`"`)
		}
	}
	if content, isJSON := op.RequestBody.Content["application/json"]; isJSON {
		lines = append(lines, "-H 'Content-Type: application/json'", "-d '"+r.exampleValue("", content.Schema)+"'")
	} else if len(op.RequestBody.Content) > 0 {
		lines = append(lines, "-H 'Content-Type: application/octet-stream'", "--data-binary @FILE")
	}
	return strings.Join(lines, " \\\n  ")
}

// exampleValue gives the least JSON that fits a shape.
func (r *reference) exampleValue(name string, s *shape) string {
	switch kind := string(s.Type); {
	case s.Ref != "":
		return r.exampleValue(name, r.Components.Schemas[s.Link()])
	case len(s.AnyOf) > 0:
		return r.exampleValue(name, s.AnyOf[0])
	case len(s.Enum) > 0:
		return strconv.Quote(s.Enum[0])
	case s.Items != nil:
		return "[" + r.exampleValue(name, s.Items) + "]"
	case strings.Contains(kind, "string"):
		return strconv.Quote(cmp.Or(exampleTexts[name], strings.ToUpper(name)))
	case strings.Contains(kind, "boolean"):
		return "true"
	case strings.Contains(kind, "integer") && s.Minimum != nil:
		return s.Minimum.String()
	case strings.Contains(kind, "integer"):
		return "1"
	}
	keys := s.Required
	if _, has := s.Properties["text"]; has && len(keys) == 0 {
		keys = []string{"text"} // a message needs this or its bytes, which the schema doesn't say
	}
	var members []string
	for _, key := range keys {
		members = append(members, strconv.Quote(key)+": "+r.exampleValue(key, s.Properties[key]))
	}
	return "{" + strings.Join(members, ", ") + "}"
}
