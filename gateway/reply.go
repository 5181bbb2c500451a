package gateway

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/gateway/x402"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// startReply sets the headers and the status of a success.
func startReply(ctx context.Context, w http.ResponseWriter, reply proto.Message) error {
	// Replies hold grants and tokens, or state that is soon stale.
	w.Header().Set("Cache-Control", "no-store")
	x402.WriteHeaders(w.Header(), reply)
	rule := exchangeOf(ctx).route.method.Rule
	status := int(rule.GetSuccessStatus())
	if rule.GetNoContentWhenEmpty() && proto.Size(reply) == 0 {
		w.Header().Del("Content-Type")
		status = http.StatusNoContent
	}
	if purchase, ok := reply.(*pb.BuyOfferingResponse); ok && purchase.ResultUrl != nil {
		status = http.StatusAccepted
	}
	if health, ok := reply.(interface{ GetStatus() pb.Readiness }); ok && health.GetStatus() != pb.Readiness_READINESS_READY {
		status = http.StatusServiceUnavailable
	}
	if status != 0 {
		w.WriteHeader(status)
	}
	return nil
}

func writeRefusal(ctx context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, _ *http.Request, err error) {
	e := fault.From(err)
	edge.SetErrorHeaders(w.Header(), e)
	body := x402.WriteRefusal(w.Header(), e)
	switch {
	case body != nil:
	case exchangeOf(ctx).route.method.Rule.GetNestedDetails():
		body = nestDetails(wire.Marshal(e.Body()))
	default:
		body = wire.Marshal(e.Body())
	}
	edge.WriteJSON(w, e.HTTPStatus(), body)
}

// nestDetails turns an ErrorBody's `"details":[…]` into `"details":{"errors":[…]}`.
// It is the last field, and quotes within a string are escaped, so the first match is it.
func nestDetails(body []byte) []byte {
	head, list, _ := bytes.Cut(body, []byte(`"details":`))
	return fmt.Appendf(nil, `%s"details":{"errors":%s}`, head, list)
}
