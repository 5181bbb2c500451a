package edge

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/limit"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	// MaxBody is the largest request that any protocol takes.
	MaxBody = 1 << 20
	// maxBodyDepth leaves room for any envelope around a value of wire.MaxDepth.
	maxBodyDepth = wire.MaxDepth + 16
)

// meteredBody takes from a pool what it reads.
type meteredBody struct {
	io.ReadCloser
	pool        *limit.Pool
	client      string
	read, taken int
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += n
	if more := b.read - limit.FreeBody - b.taken; more > 0 {
		if err := b.pool.Take(b.client, more); err != nil {
			return 0, err
		}
		b.taken += more
	}
	return n, err
}

func tooLarge() error {
	return fault.New(pb.ErrorReason_ERROR_REASON_BODY_TOO_LARGE, "the request body is over the limit of %d bytes", MaxBody)
}

// ReadBody reads a request's body whole. Its error is a fault.
func ReadBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	_, over := errors.AsType[*http.MaxBytesError](err)
	_, refused := errors.AsType[*fault.Error](err)
	switch {
	case over:
		return nil, tooLarge()
	case refused:
		return nil, err
	case err != nil:
		return nil, fault.Invalid(errors.New("the body didn't arrive whole and in time"))
	case wire.Deeper(wire.Trim(body), maxBodyDepth):
		return nil, fault.Invalid(fmt.Errorf("the body is nested more than %d levels deep", maxBodyDepth))
	}
	return body, nil
}

// RPC is the body of a JSON-RPC request.
type RPC struct {
	Body []byte
	// Invalid is why wire.PrepareEnvelope refused it. Each protocol has its own reply for that.
	Invalid error
}

// ReadRPC reads a body and passes it through wire.PrepareEnvelope. It leaves the
// result in r.Body too, for a protocol's library. Its error is that of ReadBody.
func ReadRPC(r *http.Request, quoted ...string) (RPC, error) {
	body, err := ReadBody(r)
	if err != nil {
		return RPC{}, err
	}
	body = wire.Trim(body)
	prepared, invalid := wire.PrepareEnvelope(body, quoted...)
	if invalid == nil {
		body, r.Body = prepared, io.NopCloser(bytes.NewReader(prepared))
	}
	return RPC{body, invalid}, nil
}
