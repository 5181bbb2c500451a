package gateway

import (
	"fmt"
	"mime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// a2aMessage is an A2A Message around a request. Its values stay raw, so that
// the request's numbers keep every digit.
type a2aMessage struct {
	MessageID *jsontext.Value `json:"messageId"`
	Role      jsontext.Value  `json:"role"`
	Parts     *jsontext.Value `json:"parts"`
	// Payload marks the plain envelope, where `parts` is just an unknown field.
	Payload *jsontext.Value `json:"payload"`
}

type a2aPart struct {
	MediaType string          `json:"mediaType"`
	Data      *jsontext.Value `json:"data"`
}

// lenient reads names as package wire does: in either spelling, and repeated.
var lenient = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true))

// parseA2A reports false for anything else, and leaves bad JSON for package wire
// to explain.
func parseA2A(body []byte) (a2aMessage, bool) {
	var message a2aMessage
	err := json.Unmarshal(body, &message, lenient)
	return message, err == nil && message.Parts != nil && message.Payload == nil
}

// data gives the content of the one data part. Its error is a fault.
func (m a2aMessage) data() (jsontext.Value, error) {
	var parts []a2aPart
	if json.Unmarshal(*m.Parts, &parts, lenient) != nil {
		return nil, fault.InvalidField("parts", "must be a list of A2A parts")
	}
	isData := func(p a2aPart) bool { return p.Data != nil }
	i := slices.IndexFunc(parts, isData)
	if i < 0 || slices.ContainsFunc(parts[i+1:], isData) {
		return nil, fault.InvalidField("parts", "must have exactly one data part")
	}
	part := parts[i]
	if mediaType, _, _ := mime.ParseMediaType(part.MediaType); part.MediaType != "" && mediaType != jsonType {
		return nil, fault.InvalidField(fmt.Sprintf("parts[%d].mediaType", i), "must be "+jsonType)
	}
	if part.Data.Kind() != '{' {
		return nil, fault.InvalidField(fmt.Sprintf("parts[%d].data", i), "must be a JSON object")
	}
	return *part.Data, nil
}

func (ex *exchange) readA2A(message a2aMessage, into proto.Message) {
	data, err := message.data()
	if err != nil {
		ex.unreadable = err
		return
	}
	// "user" is the same role in A2A 0.3.
	if role := string(message.Role); !strings.EqualFold(role, `"ROLE_USER"`) && !strings.EqualFold(role, `"user"`) {
		ex.note(wire.Violations{{Field: "role", Message: "must be ROLE_USER"}})
	}
	ex.note(wire.Unmarshal(data, into))
	if message.MessageID != nil {
		ex.note(wire.Unmarshal(fmt.Appendf(nil, `{"message_id":%s}`, *message.MessageID), into))
	}
}
