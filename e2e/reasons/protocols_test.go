package reasons

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/transport/limit"

	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/realclientip/realclientip-go"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/automata-board/automata/a2a"
	"github.com/automata-board/automata/gateway"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/mcp"
)

// board is the real adapters, over services that refuse everything.
type board struct {
	web  *httptest.Server
	conn *grpc.ClientConn
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve sends the refusal to the adapters through a real gRPC connection, so
// they have only what its status carries.
func serve(t *testing.T, refusal *fault.Error) board {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })

	services := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		// The hub's A2A endpoints ask who is calling before they read a request.
		if method, _ := grpc.MethodFromServerStream(stream); method == pb.IdentityService_GetSession_FullMethodName {
			return stream.SendMsg(new(pb.GetSessionResponse))
		}
		return refusal
	}))
	market := a2a.NewMarket(conn, a2a.MarketConfig{})
	market.Register(services)
	go func() { _ = services.Serve(listener) }()
	t.Cleanup(services.Stop)

	rest, err := gateway.New(conn, gateway.Config{})
	check(t, err)
	current, compat := a2a.NewHub(conn)
	mux := http.NewServeMux()
	mux.Handle("/", rest)
	mux.Handle("/mcp", mcp.New(conn, mcp.Config{}))
	mux.Handle("/hub/mcp", mcp.NewHub(conn, mcp.Config{}))
	mux.Handle("/a2a", market)
	mux.Handle("/hub/a2a", current)
	mux.Handle("/hub/a2a/0.3", compat)
	web := httptest.NewServer(edge.Wrap(mux, edge.Config{ClientIP: realclientip.RemoteAddrStrategy{}, Bodies: &limit.Pool{All: edge.MaxBody}}))
	t.Cleanup(web.Close)
	return board{web, conn}
}

func errorInfo(t *testing.T, err error) (*status.Status, *errdetails.ErrorInfo) {
	st := status.Convert(err)
	for _, detail := range st.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return st, info
		}
	}
	t.Fatalf("no ErrorInfo in %v", err)
	return nil, nil
}

func (b board) grpc(t *testing.T) seen {
	_, err := pb.NewRegistryServiceClient(b.conn).GetGig(t.Context(), &pb.GetGigRequest{Id: someID})
	st, info := errorInfo(t, err)
	return seen{Code: int(st.Code()), Reason: info.GetReason(), Message: st.Message()}
}

func (b board) a2aGRPC(t *testing.T) seen {
	_, err := a2apb.NewA2AServiceClient(b.conn).GetTask(t.Context(), &a2apb.GetTaskRequest{Id: someID})
	st, info := errorInfo(t, err)
	httpStatus, err := strconv.Atoi(info.GetMetadata()["status"])
	check(t, err)
	return seen{int(st.Code()), httpStatus, info.GetMetadata()["reason"], st.Message()}
}

func (b board) send(t *testing.T, method, path, body string, header http.Header) (int, []byte) {
	req, err := http.NewRequestWithContext(t.Context(), method, b.web.URL+path, strings.NewReader(body))
	check(t, err)
	req.Header = header
	req.Header.Set("Content-Type", "application/json")
	res, err := b.web.Client().Do(req)
	check(t, err)
	defer res.Body.Close()
	reply, err := io.ReadAll(res.Body)
	check(t, err)
	return res.StatusCode, reply
}

func decode[T any](t *testing.T, text []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(text, &v); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return v
}

func (b board) rest(method, path, body string) func(*testing.T) seen {
	return func(t *testing.T) seen {
		httpStatus, reply := b.send(t, method, path, body, http.Header{})
		got := decode[seen](t, reply)
		got.Status = httpStatus
		return got
	}
}

func (b board) mcp(path, tool, arguments string) func(*testing.T) seen {
	return func(t *testing.T) seen {
		session, err := sdk.NewClient(&sdk.Implementation{Name: "reasons", Version: "1"}, nil).
			Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: b.web.URL + path, HTTPClient: b.web.Client()}, nil)
		check(t, err)
		defer session.Close()
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		check(t, err)
		if !result.IsError {
			t.Error("the result isn't marked as an error")
		}
		return decode[seen](t, []byte(result.Content[0].(*sdk.TextContent).Text))
	}
}

type a2aDetail struct {
	Metadata struct {
		Reason string
		Status int `json:",string"`
	}
}

// a2a reads the reply itself, because the SDK's client hides the code.
func (b board) a2a(path, version, method, params string) func(*testing.T) seen {
	return func(t *testing.T) seen {
		call := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
		httpStatus, reply := b.send(t, http.MethodPost, path, call, http.Header{"A2a-Version": {version}})
		if httpStatus != http.StatusOK {
			t.Fatalf("HTTP %d, which clients take for a failure of the transport: %s", httpStatus, reply)
		}
		if _, event, streamed := bytes.Cut(reply, []byte("data: ")); streamed {
			reply = event
		}
		e := decode[struct {
			Error struct {
				Code    int
				Message string
				Data    json.RawMessage
			}
		}](t, reply).Error
		var detail a2aDetail
		if version == "0.3" {
			detail = decode[a2aDetail](t, e.Data)
		} else {
			detail = cmp.Or(decode[[]a2aDetail](t, e.Data)...)
		}
		return seen{e.Code, detail.Metadata.Status, detail.Metadata.Reason, e.Message}
	}
}
