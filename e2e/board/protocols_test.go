package board

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/spectest"
)

func TestHealthSaysReady(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		got, err := b.GetHealth(b.Ctx, &pb.GetHealthRequest{})
		b.OK(err)
		equal(t, "service", got.GetService(), "automata")
		equal(t, "status", got.GetStatus(), pb.Readiness_READINESS_READY)
		equal(t, "checks.database", got.GetChecks().GetDatabase(), pb.Readiness_READINESS_READY)
	})
}

func TestStockGRPCToolsCanCheckAndDescribeTheServer(t *testing.T) {
	t.Parallel()
	b := start(t, "grpc")
	checked, err := health.NewHealthClient(b.server.Conn).Check(b.Ctx, &health.HealthCheckRequest{})
	b.OK(err)
	equal(t, "the health", checked.GetStatus(), health.HealthCheckResponse_SERVING)

	stream, err := reflection.NewServerReflectionClient(b.server.Conn).ServerReflectionInfo(b.Ctx)
	b.OK(err)
	ask := func(req *reflection.ServerReflectionRequest) *reflection.ServerReflectionResponse {
		b.OK(stream.Send(req))
		answer, err := stream.Recv()
		b.OK(err)
		return answer
	}
	listed := ask(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_ListServices{}}).GetListServicesResponse().GetService()
	files := new(descriptorpb.FileDescriptorSet)
	for _, short := range []string{"Registry", "Lifecycle", "Payment", "Tunnel"} {
		name := "automata.v1." + short + "Service"
		if !slices.ContainsFunc(listed, func(s *reflection.ServiceResponse) bool { return s.GetName() == name }) {
			t.Errorf("%s isn't listed", name)
		}
		answer := ask(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: name}})
		for _, encoded := range answer.GetFileDescriptorResponse().GetFileDescriptorProto() {
			file := new(descriptorpb.FileDescriptorProto)
			b.OK(proto.Unmarshal(encoded, file))
			files.File = append(files.File, file)
		}
	}
	// A tool such as grpcurl gives up unless every import resolves.
	described, err := protodesc.NewFiles(files)
	b.OK(err)
	b.OK(errOf(described.FindDescriptorByName("automata.v1.LifecycleService.CreateGig")))
}

func TestGRPCRefusalHasAStandardCodeAndTheCorrelationID(t *testing.T) {
	t.Parallel()
	b := start(t, "grpc")
	var header, trailer metadata.MD
	ctx := metadata.AppendToOutgoingContext(b.Ctx, "x-correlation-id", "trace-1")
	_, err := b.GetGig(ctx, &pb.GetGigRequest{Id: "absent"}, grpc.Header(&header), grpc.Trailer(&trailer))
	equal(t, "the code", status.Code(err), codes.NotFound)
	equal(t, "the echo", slices.Contains(metadata.Join(header, trailer).Get("x-correlation-id"), "trace-1"), true)
}

// The generated clients can't make these requests.
func TestRawHTTPGetsTheStatusesOfTheContract(t *testing.T) {
	t.Parallel()
	b := start(t, "rest")
	buyer := b.post()
	gig := "/v1/gigs/" + buyer.Gig
	upgrade := http.Header{
		"Connection": {"Upgrade"}, "Upgrade": {"websocket"},
		"Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="},
	}
	a2a := func(kind string) string {
		return `{"messageId":"m","role":"ROLE_USER","extra":1,"parts":[{"data":{"sender":"w","type":"` + kind + `","payload":{"gig_id":"` + buyer.Gig + `"}}}]}`
	}
	hc := &http.Client{Transport: spectest.Transport(t, b.server.URL)}
	for _, c := range []struct {
		method, path, body string
		header             http.Header
		status             int
		reason             string
	}{
		{"POST", "/v1/gigs/create", "", nil, 402, ""},
		{"POST", "/v1/gigs/create", "{}", nil, 402, ""},
		{"POST", "/v1/gigs/create", "{", nil, 400, "INVALID_REQUEST"},
		{"POST", "/v1/gigs/create", "{}", http.Header{"Payment-Signature": {"%%%"}}, 400, "PAYMENT_MALFORMED"},
		{"POST", "/v1/gigs/claim", "[]", nil, 400, "INVALID_REQUEST"},
		{"POST", "/v1/gigs/claim", strings.Repeat(" ", 1<<20+1), http.Header{"Expect": {"100-continue"}}, 413, "BODY_TOO_LARGE"},
		{"GET", "/v1/gigs/discover?task_type=poetry", "", nil, 400, "INVALID_REQUEST"},
		{"GET", "/v1/nothing", "", nil, 404, "ROUTE_NOT_FOUND"},
		{"GET", gig + "/tunnel", "", nil, 426, "UPGRADE_REQUIRED"},
		{"GET", gig + "/tunnel", "", upgrade, 401, "GRANT_INVALID"},
		{"POST", "/v1/gigs/claim", a2a("TaskClaim"), http.Header{"Content-Type": {"text/plain"}}, 200, ""},
		{"POST", gig + "/lifecycle", a2a("TaskAbandonment"), nil, 401, "GRANT_INVALID"},
	} {
		req, err := http.NewRequestWithContext(b.Ctx, c.method, b.server.URL+c.path, strings.NewReader(c.body))
		b.OK(err)
		if c.header != nil {
			req.Header = c.header
		}
		resp, err := hc.Do(req)
		b.OK(err)
		body, err := io.ReadAll(resp.Body)
		b.OK(err)
		b.OK(resp.Body.Close())
		var got struct{ Reason string }
		b.OK(json.Unmarshal(body, &got))
		if resp.StatusCode != c.status || (c.reason != "" && got.Reason != c.reason) || resp.Header.Get("X-Correlation-ID") == "" {
			t.Errorf("%s %s with %.20q: %d %v %s, want %d %s and a correlation id", c.method, c.path, c.body, resp.StatusCode, resp.Header, body, c.status, c.reason)
		}
	}
}
