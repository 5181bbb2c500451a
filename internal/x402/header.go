package x402

import (
	"encoding/base64"
	"errors"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/internal/transport/wire"
)

// The headers of x402 over HTTP. HeaderLegacy is an older name for HeaderSignature.
const (
	HeaderRequired  = "PAYMENT-REQUIRED"
	HeaderSignature = "PAYMENT-SIGNATURE"
	HeaderLegacy    = "X-PAYMENT"
	HeaderResponse  = "PAYMENT-RESPONSE"
)

// EncodeHeader uses standard, padded base64: all that the official client reads.
func EncodeHeader(m proto.Message) string { return base64.StdEncoding.EncodeToString(wire.Marshal(m)) }

var standardAlphabet = strings.NewReplacer("-", "+", "_", "/")

// DecodeHeader takes either base64 alphabet, padded or not, as the
// specification names none.
func DecodeHeader(value string, into proto.Message) error {
	data, err := base64.RawStdEncoding.DecodeString(standardAlphabet.Replace(strings.TrimRight(value, "=")))
	if err != nil {
		return errors.New("it is not base64")
	}
	if data = wire.Trim(data); len(data) == 0 || data[0] != '{' {
		return errors.New("it does not hold a JSON object")
	}
	return wire.Unmarshal(data, into)
}
