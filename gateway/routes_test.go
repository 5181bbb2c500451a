package gateway

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// lastCall stands in for the services, and answers every call with an empty reply.
type lastCall struct {
	grpc.ClientConnInterface
	method  string
	request proto.Message
}

func (c *lastCall) Invoke(_ context.Context, method string, req, _ any, _ ...grpc.CallOption) error {
	c.method, c.request = method, req.(proto.Message)
	return nil
}

func serve(t *testing.T, verb, target string) (*lastCall, *httptest.ResponseRecorder) {
	t.Helper()
	services, w := new(lastCall), httptest.NewRecorder()
	handler, err := New(services, Config{})
	if err != nil {
		t.Fatal(err)
	}
	handler.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), verb, target, nil))
	return services, w
}

func TestEveryDeclaredRouteReachesItsOwnRPC(t *testing.T) {
	routes, err := declaredRoutes()
	if err != nil || len(routes) == 0 {
		t.Fatalf("%d routes: %v", len(routes), err)
	}
	for _, r := range routes {
		verb, path, _ := strings.Cut(regexp.MustCompile(`\{\w+\}`).ReplaceAllString(r.pattern, "1"), " ")
		services, w := serve(t, verb, path)
		if want := "/" + string(r.method.Parent().FullName()) + "/" + string(r.method.Name()); services.method != want {
			t.Errorf("%s called %q, want %q: %s", r.pattern, services.method, want, w.Body)
		}
	}
}

func TestQueryCannotOverrideThePath(t *testing.T) {
	services, _ := serve(t, "GET", "/v1/gigs/a%2Fb?id=other")
	if id := services.request.(*pb.GetGigRequest).GetId(); id != "a/b" {
		t.Errorf("id is %q", id)
	}
}

func TestHealthIs503WithItsOwnBodyUnlessReady(t *testing.T) {
	_, w := serve(t, "GET", "/health")
	if w.Code != http.StatusServiceUnavailable || !strings.Contains(w.Body.String(), `"service"`) {
		t.Errorf("%d %s", w.Code, w.Body)
	}
}

func TestPriceIsExact(t *testing.T) {
	for amount, want := range map[string]string{"0": "0.00", "1": "0.000001", "10000": "0.01", "1500000": "1.50", "120000000": "120.00"} {
		if got := price(&pb.GetPostingFeeResponse{Offer: &pb.PaymentRequirements{Amount: amount}}); got != want {
			t.Errorf("price of %s is %s, want %s", amount, got, want)
		}
	}
}

func (c *lastCall) NewStream(ctx context.Context, _ *grpc.StreamDesc, method string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, cmp.Or(c.Invoke(ctx, method, &pb.WatchEventsRequest{}, &pb.WatchEventsResponse{}), io.EOF)
}
