// Package restconn carries gRPC calls over the REST API, so that the generated
// clients work against any board's URL. Routes come from the protos' options.
// It sends each call once; retrying and paying are left to package client.
package restconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// maxReply is room for a full page of the largest gigs, every character escaped.
const maxReply = 32 << 20

// Conn is a grpc.ClientConnInterface over HTTP. Its errors are *fault.Error. Of
// the call options it honours grpc.Header, which gets the correlation id.
type Conn struct {
	base string
	http http.Client
}

// New connects to the board at baseURL, which may have a path. A nil hc means
// http.DefaultClient. Nothing is sent before the first call.
func New(baseURL string, hc *http.Client) (*Conn, error) {
	u, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("a board's URL starts with http:// or https:// and a host, as in http://127.0.0.1:8787")
	}
	if u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "" {
		return nil, errors.New("a board's URL has no user name, query or fragment")
	}
	c := &Conn{base: strings.TrimRight(u.String(), "/"), http: *cmp.Or(hc, http.DefaultClient)}
	// A redirect would hand a signed payment to another host, or turn a POST into a GET.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// Invoke makes a unary call.
func (c *Conn) Invoke(ctx context.Context, method string, args, reply any, opts ...grpc.CallOption) error {
	req, err := c.request(ctx, method, args.(proto.Message))
	if err != nil {
		return err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return c.unreachable(err)
	}
	defer resp.Body.Close()
	for _, opt := range opts {
		if header, ok := opt.(grpc.HeaderCallOption); ok {
			*header.HeaderAddr = replyMetadata(resp.Header)
		}
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	if err != nil {
		return c.unreachable(err)
	}
	if resp.StatusCode/100 != 2 && !reportsUnready(body, reply) {
		return refusal(resp, body, req.Header.Get(x402.HeaderSignature) != "")
	}
	if err := readReply(resp.Header, body, reply.(proto.Message)); err != nil {
		return fault.New(pb.ErrorReason_ERROR_REASON_INTERNAL, "%s did not answer as a board does: %v", c.base, err)
	}
	return nil
}

// reportsUnready finds the one reply that REST sends with an error's status.
func reportsUnready(body []byte, reply any) bool {
	health, ok := reply.(*pb.GetHealthResponse)
	return ok && wire.UnmarshalReply(body, health) == nil && health.GetStatus() == pb.Readiness_READINESS_NOT_READY
}

func readReply(header http.Header, body []byte, reply proto.Message) error {
	proto.Reset(reply)
	if err := wire.UnmarshalReply(body, reply); err != nil {
		return err
	}
	m := reply.ProtoReflect()
	for _, f := range wire.Fields(m.Descriptor()) {
		if value := header.Get(f.Rule.GetHeader()); value != "" {
			if err := x402.DecodeHeader(value, m.Mutable(f.FieldDescriptor).Message().Interface()); err != nil {
				return fmt.Errorf("%s: %w", f.Rule.GetHeader(), err)
			}
		}
	}
	return nil
}

func (c *Conn) unreachable(err error) *fault.Error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "no answer from %s: %v", c.base, err)
}

// outgoingHeaders gives the metadata that has a meaning over HTTP.
func outgoingHeaders(ctx context.Context) http.Header {
	header := http.Header{}
	md, _ := metadata.FromOutgoingContext(ctx)
	for _, key := range []string{caller.KeyAuthorization, caller.KeyCorrelation} {
		for _, value := range md.Get(key) {
			header.Add(key, value)
		}
	}
	return header
}

func replyMetadata(header http.Header) metadata.MD {
	return metadata.MD{caller.KeyCorrelation: header.Values(caller.KeyCorrelation)}
}
