package soak

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/automata-board/automata/internal/cli/bench"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/webhooktest"
)

var length = flag.Duration("soak", 0, "how long to soak")

func TestMain(m *testing.M) { binarytest.Main(m) }

// The kernel's cap counts address space, such as 8 MiB for the stack of each thread.
// So the test holds resident memory to a lower one.
const (
	dataCap     = 1 << 30
	residentCap = 512 << 20
)

// growthCap is the quota of the client that delivers large results, and half as much for all the others.
const growthCap = 384 << 20

// shortestLevel is the shortest soak whose quarters can be compared. Some abuses repeat
// every 35 seconds, so a shorter quarter sees only a part of their cycle.
const shortestLevel = 4 * time.Minute

// from dials as the loopback address 127.0.0.n, which the board takes for a client of its own.
func from(n byte) *net.Dialer {
	return &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, n)}}
}

func transport(n byte) *http.Transport { return &http.Transport{DialContext: from(n).DialContext} }

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

var gauges = []string{"process_resident_memory_bytes", "go_goroutines", "process_open_fds"}

func readMetrics(t *testing.T, url string) []byte {
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatalf("the server is gone: %v", err)
	}
	defer resp.Body.Close()
	page, _ := io.ReadAll(resp.Body)
	return page
}

// requireAbuse fails a soak whose abusers, who ignore refusals, made the board keep nothing. Only they use gRPC.
func requireAbuse(t *testing.T, metrics string) {
	page := readMetrics(t, metrics)
	for _, rpc := range []string{"BuyOffering", "CreateOrder", "CreateReport", "DeclareAgent", "PublishOffering", "UploadFile"} {
		if !regexp.MustCompile(`automata_requests_total\{door="grpc",rpc="[^"]*` + rpc + `",status="2`).Match(page) {
			t.Errorf("no abuser's %s succeeded", rpc)
		}
	}
}

func scrape(t *testing.T, url string) (values []float64) {
	page := readMetrics(t, url)
	for _, name := range gauges {
		value, _ := strconv.ParseFloat(string(regexp.MustCompile(`\n` + name + ` (.*)`).FindSubmatch(page)[1]), 64)
		values = append(values, value)
	}
	return values
}

func TestSoak(t *testing.T) {
	if *length == 0 {
		t.Skip("it runs with -soak, as `make soak` does")
	}
	folder := largeBoard(t)
	sizeBefore := databaseSize(t, folder)
	receiver := webhooktest.Start(t)
	receiver.Answer(webhooktest.Hang)
	s := binarytest.Serve(t, folder, "--metrics-listen", "127.0.0.1:0", "--webhook-url", receiver.URL, "--webhook-secret", webhooktest.Secret)
	if err := unix.Prlimit(s.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: dataCap, Max: dataCap}, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _, crash, found := strings.Cut(s.Logs(), "\nfatal error"); found {
			t.Logf("the server crashed%.2000s", crash)
		}
	})
	metrics := regexp.MustCompile(`"metrics":"(.*?)"`).FindStringSubmatch(s.Logs())[1]
	atRest := scrape(t, metrics)

	ctx, stop := context.WithTimeout(t.Context(), *length)
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	var rounds atomic.Int64
	for n := range byte(4) {
		load.Go(func() { behave(ctx, t, s.URL, transport(10+n), &rounds) })
	}
	var sales atomic.Int64
	market := openMarket(t, s.URL, transport(20))
	load.Go(func() { market.trade(ctx, &sales) })
	tries := make([]atomic.Int64, len(abuses))
	for i, a := range abuses {
		load.Go(func() {
			for x := newAbuser(s, byte(100+i)); ctx.Err() == nil; pause(ctx, a.pause) {
				a.do(ctx, x)
				tries[i].Add(1)
			}
		})
	}
	var samples [][]float64
	for ; ctx.Err() == nil; pause(ctx, time.Second) {
		samples = append(samples, scrape(t, metrics))
		if resident := samples[len(samples)-1][0]; resident > residentCap {
			t.Fatalf("%.0f bytes are resident", resident)
		}
	}
	load.Wait()
	receiver.Answer(webhooktest.Status(http.StatusNoContent))

	t.Logf("good clients finished %d gigs and %d purchases", rounds.Load(), sales.Load())
	t.Logf("the receiver left %d webhooks unanswered", len(receiver.Take()))
	for i, a := range abuses {
		t.Logf("%s: %d times", a.name, tries[i].Load())
	}
	requireAbuse(t, metrics)
	grown := databaseSize(t, folder) - sizeBefore
	if t.Logf("the database grew by %d MiB", grown>>20); grown > growthCap {
		t.Errorf("the database grew by more than %d MiB", growthCap>>20)
	}
	// The first quarter warms the caches.
	quarters := slices.Collect(slices.Chunk(samples, len(samples)/4))
	for g, name := range gauges {
		sorted := func(samples [][]float64) (values []float64) {
			for _, sample := range samples {
				values = append(values, sample[g])
			}
			return slices.Sorted(slices.Values(values))
		}
		early, late := sorted(quarters[1])[len(quarters[1])/2], sorted(quarters[3])[len(quarters[3])/2]
		t.Logf("%s: %.0f at rest, median %.0f in the second quarter and %.0f in the last, at most %.0f", name, atRest[g], early, late, slices.Max(sorted(samples)))
		if *length >= shortestLevel && late > 1.15*early {
			t.Errorf("%s is not level", name)
		}
	}
	var after []float64
	for range 120 {
		if after = scrape(t, metrics); after[1] <= atRest[1]+10 && after[2] <= atRest[2]+10 {
			t.Logf("afterwards: %.0f", after)
			return
		}
		pause(t.Context(), time.Second)
	}
	t.Errorf("two minutes after the load, %v are still %.0f", gauges, after)
}

// behave must never be refused.
func behave(ctx context.Context, t *testing.T, url string, transport *http.Transport, rounds *atomic.Int64) {
	defer transport.CloseIdleConnections()
	healthy := func(ctx context.Context) error {
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, url+"/health", nil)
		resp, err := transport.RoundTrip(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if body, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusOK {
			return fmt.Errorf("/health: %s", body)
		}
		return nil
	}
	board, err := bench.Open(ctx, url, transport)
	for ; err == nil && ctx.Err() == nil; pause(ctx, 250*time.Millisecond) {
		for _, step := range []func(context.Context) error{board.WholeGig, board.List, board.ListOverMCP, healthy} {
			err = errors.Join(err, step(t.Context()))
		}
		rounds.Add(1)
	}
	if err != nil {
		t.Errorf("a good client: %v", err)
	}
}
