package gateway

import (
	"context"
	"io"
	"sync"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/internal/transport/wire"
)

const jsonType = "application/json"

// marshaler is package wire as a runtime.Marshaler. newRoute admits only routes
// whose bodies are whole messages.
type marshaler struct{}

func (marshaler) ContentType(any) string { return jsonType }

// outgoing is a reply with its exchange's buffer, which Marshal has no context to find.
type outgoing struct {
	reply  proto.Message
	buffer *[]byte
}

var replyBuffers = sync.Pool{New: func() any { return new([]byte) }}

func withBuffer(ctx context.Context, reply proto.Message) (any, error) {
	return outgoing{reply, exchangeOf(ctx).buffer}, nil
}

func (marshaler) Marshal(v any) ([]byte, error) {
	out := v.(outgoing)
	if text := wire.FrozenJSON(out.reply); text != nil {
		return text, nil
	}
	*out.buffer = wire.Append((*out.buffer)[:0], out.reply)
	return *out.buffer, nil
}

func (marshaler) Unmarshal(data []byte, v any) error { return wire.Unmarshal(data, v.(proto.Message)) }

func (marshaler) NewDecoder(body io.Reader) runtime.Decoder { return body.(*exchange) }

func (marshaler) NewEncoder(w io.Writer) runtime.Encoder {
	return runtime.EncoderFunc(func(v any) error {
		_, err := w.Write(wire.Marshal(v.(proto.Message)))
		return err
	})
}
