// Package x402 is the HTTP transport of x402: it turns payment headers into the
// fields of a request, and the fields of a reply or a refusal into headers. Which
// fields those are is declared in the protos, by `(field).header`.
package x402

import (
	"encoding/base64"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// ReadHeaders fills the fields of a request that travel in headers. A header that
// can't be decoded is refused as PAYMENT_MALFORMED.
func ReadHeaders(h http.Header, request proto.Message) error {
	m := request.ProtoReflect()
	for _, f := range wire.Fields(m.Descriptor()) {
		name := f.Rule.GetHeader()
		if name == x402.HeaderSignature && h.Get(name) == "" {
			name = x402.HeaderLegacy
		}
		if name == "" || h.Get(name) == "" {
			continue
		}
		if err := x402.DecodeHeader(h.Get(name), m.Mutable(f.FieldDescriptor).Message().Interface()); err != nil {
			return fault.New(pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED, "the %s header can't be decoded: %v", name, err)
		}
	}
	return nil
}

// WriteHeaders sets a header for each field of a reply that travels in one.
func WriteHeaders(h http.Header, reply proto.Message) {
	m := reply.ProtoReflect()
	for _, f := range wire.Fields(m.Descriptor()) {
		if name := f.Rule.GetHeader(); name != "" && m.Has(f.FieldDescriptor) {
			set(h, name, x402.EncodeHeader(m.Get(f.FieldDescriptor).Message().Interface()))
		}
	}
}

// WriteRefusal sets the payment headers of a refusal. If it has a challenge, the
// result is the body to send: the header's own JSON, which carries the `message`
// and `reason` of any other error too. Otherwise the result is nil.
func WriteRefusal(h http.Header, err error) (body []byte) {
	e := fault.From(err)
	if e.Settlement != nil {
		set(h, x402.HeaderResponse, x402.EncodeHeader(e.Settlement))
	}
	if e.Challenge == nil {
		return nil
	}
	challenge := wire.Marshal(e.Challenge)
	message, _ := jsontext.AppendQuote(nil, e.Message) // invalid UTF-8, the only error, is replaced
	body = fmt.Appendf(challenge[:len(challenge)-1], `,"message":%s,"reason":%q}`, message, wire.Name(e.Reason))
	set(h, x402.HeaderRequired, challengeHeader(body, e.Challenge))
	return body
}

// maxChallengeHeader leaves room for a reply's other headers within the 4 KB that proxies commonly allow.
const maxChallengeHeader = 3500

// challengeHeader encodes the body. If that is too long, it leaves out the words that paying doesn't need.
func challengeHeader(body []byte, challenge *pb.PaymentRequired) string {
	if header := base64.StdEncoding.EncodeToString(body); len(header) <= maxChallengeHeader {
		return header
	}
	short := proto.CloneOf(challenge)
	if short.Warnings = nil; short.GetResource() != nil && len(x402.EncodeHeader(short)) > maxChallengeHeader {
		short.Resource.Description = nil
	}
	return x402.EncodeHeader(short)
}

// set keeps the name in the specification's capitals, which Header.Set would not.
func set(h http.Header, name, value string) { h[name] = []string{value} }
