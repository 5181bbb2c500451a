package a2a

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// readRequest gives a body that wire.PrepareEnvelope has passed, or answers with the refusal.
// It reads before the library does, which would report a body that is too large as a parse error.
func readRequest(w http.ResponseWriter, r *http.Request, v version, quoted ...string) (_ []byte, ok bool) {
	rpc, err := edge.ReadRPC(r, quoted...)
	if err != nil {
		edge.WriteError(w, err)
		return nil, false
	}
	if rpc.Invalid != nil {
		err = fault.Invalid(rpc.Invalid)
	} else {
		err = checkContentType(r.Header.Get("Content-Type"), rpc.Body)
	}
	if err != nil {
		writeReply(w, v, wire.RequestID(rpc.Body), nil, err)
	}
	return rpc.Body, err == nil
}

// withBody gives a library the body that readRequest has taken.
func withBody(r *http.Request, body []byte) *http.Request {
	r.Body = io.NopCloser(bytes.NewReader(body))
	return r
}

// checkContentType refuses a body that neither is JSON nor claims to be. JSON is read
// under any type, since curl labels it a form, and fetch plain text, unless told otherwise.
func checkContentType(contentType string, body []byte) error {
	name, _, _ := mime.ParseMediaType(contentType)
	if contentType == "" || name == "application/json" || strings.HasSuffix(name, "+json") || json.Valid(body) {
		return nil
	}
	return refuse(a2a.ErrUnsupportedContentType, "the body is not JSON, and its Content-Type is %.60q: send application/json", contentType)
}

// jsonNames has the JSON name of each field that a request may also name as the protobuf file does.
var jsonNames = map[string]string{
	"accepted_output_modes":         "acceptedOutputModes",
	"context_id":                    "contextId",
	"history_length":                "historyLength",
	"include_artifacts":             "includeArtifacts",
	"media_type":                    "mediaType",
	"message_id":                    "messageId",
	"page_size":                     "pageSize",
	"page_token":                    "pageToken",
	"reference_task_ids":            "referenceTaskIds",
	"return_immediately":            "returnImmediately",
	"status_timestamp_after":        "statusTimestampAfter",
	"task_id":                       "taskId",
	"task_push_notification_config": "taskPushNotificationConfig",
}

// camelCase renames the snake_case fields of a 1.0 request, which ProtoJSON allows and the
// library would ignore. Data and metadata are the sender's own, and keep their names.
func camelCase(request []byte) []byte {
	for name := range jsonNames {
		// Few requests have one, and the rest are spared the copies.
		if bytes.Contains(request, []byte(name)) {
			return renamed(request, shape{"params": {"configuration": nil, "message": {"parts": nil}}})
		}
	}
	return request
}

// shape lists the fields of an object that hold more of the protocol's objects.
type shape map[string]shape

// renamed leaves anything but an object, or a list of objects, for the library to refuse.
func renamed(value json.RawMessage, inner shape) json.RawMessage {
	var list []object
	if json.Unmarshal(value, &list) == nil {
		for _, o := range list {
			o.rename(inner)
		}
		value, _ = json.Marshal(list) // it was read from JSON
	} else if o := (object{}); json.Unmarshal(value, &o) == nil {
		o.rename(inner)
		value, _ = json.Marshal(o)
	}
	return value
}

func (o object) rename(inner shape) {
	for from, to := range jsonNames {
		if o[from] != nil && o[to] == nil {
			o[to] = o[from]
		}
	}
	for name, below := range inner {
		if o[name] != nil {
			o[name] = renamed(o[name], below)
		}
	}
}

// dataAsSent gives the data part of a request's message, or nil. The library's copy has lost
// the order of its keys, and the digits of long numbers.
func dataAsSent(request []byte) json.RawMessage {
	var sent struct {
		Params struct {
			Message struct {
				Parts []struct{ Data json.RawMessage }
			}
		}
	}
	_ = json.Unmarshal(request, &sent) // the library reads the same message, and reports its faults
	for _, part := range sent.Params.Message.Parts {
		if part.Data != nil && string(part.Data) != "null" {
			return part.Data
		}
	}
	return nil
}
