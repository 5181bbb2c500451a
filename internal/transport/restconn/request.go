package restconn

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// asSent reads JSON whose embedded parts may repeat a name.
var asSent = jsontext.AllowDuplicateNames(true)

// route is where an RPC is served.
type route struct {
	verb, path string
	hasBody    bool
}

func routeOf(method string) (route, error) {
	if m, known := wire.Methods()[method]; known {
		rule := proto.GetExtension(m.Options(), annotations.E_Http).(*annotations.HttpRule)
		for verb, path := range map[string]string{
			http.MethodGet: rule.GetGet(), http.MethodPost: rule.GetPost(), http.MethodPut: rule.GetPut(),
			http.MethodPatch: rule.GetPatch(), http.MethodDelete: rule.GetDelete(),
		} {
			if path != "" {
				return route{verb, path, rule.GetBody() != ""}, nil
			}
		}
	}
	return route{}, noRoute(method)
}

func noRoute(method string) error {
	return fault.New(pb.ErrorReason_ERROR_REASON_ROUTE_NOT_FOUND, "%s is served over gRPC only", method)
}

// request puts each field of a message in the path, a header, the query or the body.
func (c *Conn) request(ctx context.Context, method string, in proto.Message) (*http.Request, error) {
	r, err := routeOf(method)
	if err != nil {
		return nil, err
	}
	var values map[string]jsontext.Value
	if err := json.Unmarshal(wire.Marshal(in), &values, asSent); err != nil {
		return nil, fault.Invalid(err)
	}
	header, query, m := outgoingHeaders(ctx), url.Values{}, in.ProtoReflect()
	var members [][]byte
	for _, f := range wire.Fields(m.Descriptor()) {
		value, variable := values[f.Key], "{"+string(f.Name())+"}"
		switch {
		case strings.Contains(r.path, variable):
			if !m.Has(f.FieldDescriptor) {
				return nil, fault.InvalidField(f.Key, "is required")
			}
			r.path = strings.Replace(r.path, variable, segment(texts(value)[0]), 1)
		case !m.Has(f.FieldDescriptor):
		case f.Rule.GetHeader() != "":
			header.Set(f.Rule.GetHeader(), x402.EncodeHeader(m.Get(f.FieldDescriptor).Message().Interface()))
		case r.hasBody:
			members = append(members, fmt.Appendf(nil, "%q:%s", f.Key, []byte(value)))
		default:
			query[f.Key] = texts(value)
		}
	}
	var body []byte
	if r.hasBody {
		// Joined by hand, since an encoder would respell the embedded JSON.
		body = fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
		header.Set("Content-Type", "application/json")
	}
	header.Set("Accept", "application/json")
	req, err := http.NewRequestWithContext(ctx, r.verb, c.base+r.path, bytes.NewReader(body))
	if err != nil {
		return nil, fault.Invalid(err)
	}
	req.Header, req.URL.RawQuery = header, query.Encode()
	return req, nil
}

// segment escapes dots too, as ".." would lead to another route.
func segment(s string) string { return strings.ReplaceAll(url.PathEscape(s), ".", "%2E") }

// texts spells a JSON value, or each element of a list, as a URL does.
func texts(value jsontext.Value) []string {
	var list []jsontext.Value
	if value.Kind() != '[' || json.Unmarshal(value, &list, asSent) != nil {
		list = []jsontext.Value{value}
	}
	all := make([]string, len(list))
	for i, element := range list {
		if json.Unmarshal(element, &all[i]) != nil {
			all[i] = string(element)
		}
	}
	return all
}
