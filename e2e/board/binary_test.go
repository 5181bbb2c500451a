package board

import (
	"encoding/json"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/spectest"
	"github.com/automata-board/automata/internal/x402"
)

func connect(t *testing.T, s *binarytest.Server, protocol string) *client {
	t.Helper()
	if protocol == "rest" {
		return restClient(t, s.URL, spectest.Transport(t, s.URL), time.Now)
	}
	conn, err := grpc.NewClient(s.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return newClient(t, conn, time.Now)
}

func TestKillLosesNoAcknowledgedChange(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	// With attempts left, the next start has to find the workers whose sockets died.
	s := binarytest.Serve(t, data, "--rate-limit", "0", "--default-max-attempts", "3")
	c := connect(t, s, "rest")
	key, req := newBuyer()
	paid := c.Signed(key, req)
	open := party.BuyerOf(c.Create(paid))
	_, claimed := c.gigIn(tunnelGranted)
	buyer, old := c.gigIn(delivered)
	worker := c.ReconnectAs(old)
	_, connected := c.gigIn(tunnelGranted)
	c.JoinAs(connected)
	s.Kill()

	c = connect(t, binarytest.Serve(t, data, "--rate-limit", "0"), "rest")
	c.wantState(open.Gig, discoverable, 1)
	c.wantState(claimed.Gig, tunnelGranted, 3)
	c.wantState(connected.Gig, inProgress, 4)
	c.wantState(buyer.Gig, delivered, 5)
	c.JoinAs(claimed)
	c.refused(errOf(c.TryJoin(connected)), grantSpent)
	c.JoinAs(c.ReconnectAs(connected))
	c.wantDead(old)
	c.JoinAs(worker)
	c.Act(buyer, accept)

	equal(t, "the retry's gig", party.BuyerOf(c.Create(c.Signed(key, req))).Gig, open.Gig)
	paid.MessageId = "another request"
	c.refused(errOf(c.CreateGig(c.Ctx, paid)), paymentInvalid)
	c.wantCharged(key, 1)
}

func TestKillUnderLoadLosesNoAcknowledgedGig(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	flags := []string{"--rate-limit", "0", "--post-fee", "0"}
	s := binarytest.Serve(t, data, flags...)
	c := connect(t, s, "grpc")
	var mu sync.Mutex
	var acknowledged []party.Party
	var posters sync.WaitGroup
	for range 8 {
		posters.Go(func() {
			for {
				created, err := c.CreateGig(c.Ctx, gigRequest("buyer"))
				if err != nil {
					return
				}
				mu.Lock()
				acknowledged = append(acknowledged, party.BuyerOf(created))
				mu.Unlock()
			}
		})
	}
	c.eventually("100 gigs are posted", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(acknowledged) >= 100
	})
	s.Kill()
	posters.Wait()

	c = connect(t, binarytest.Serve(t, data, flags...), "grpc")
	for _, buyer := range acknowledged {
		c.refused(errOf(c.TryJoin(buyer)), gigUnclaimed)
	}
}

// logged reports whether one line of the logs has all the parts.
func logged(logs string, parts ...string) bool {
	return slices.ContainsFunc(strings.Split(logs, "\n"), func(line string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

func TestTimerThatCameDueDuringACrashFiresAfterTheRestart(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s := binarytest.Serve(t, data, "--claim-timeout", "1s")
	_, worker := connect(t, s, "grpc").gigIn(tunnelGranted)
	s.Kill()
	if logged(s.Logs(), `"TUNNEL_GRANTED"`, `"DISCOVERABLE"`) {
		t.Skip("the machine is so busy that the timer fired before the kill")
	}
	<-time.After(time.Second) // a separate process has the real clock

	s = binarytest.Serve(t, data, "--claim-timeout", "1s")
	c := connect(t, s, "grpc")
	// A read would apply the deadline itself, so only the log shows the timer's own work.
	c.eventually("the timer fires", func() bool { return logged(s.Logs(), worker.Gig, `"DISCOVERABLE"`) })
	c.wantListed(1)
	c.wantState(worker.Gig, discoverable, 4)
	c.wantDead(worker)
	c.claim(worker.Gig)
}

func TestSIGTERMTellsPeersAndStopsCleanly(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s := binarytest.Serve(t, data)
	c := connect(t, s, "rest")
	buyer, worker := c.gigIn(tunnelGranted)
	peers := []*party.Peer{c.JoinAs(buyer), connect(t, s, "grpc").JoinAs(worker)}
	var reading sync.WaitGroup
	for _, p := range peers {
		reading.Go(func() { _ = p.ReadToEnd() })
	}
	if err := s.Stop(); err != nil || logged(s.Logs(), `"level":"ERROR"`) {
		t.Errorf("the stop wasn't clean: %v\n%s", err, s.Logs())
	}
	reading.Wait()
	for _, p := range peers {
		p.ClosedWith(1012)
	}

	c = connect(t, binarytest.Serve(t, data), "rest")
	c.JoinAs(c.ReconnectAs(worker)).Say("carrying on")
	c.JoinAs(c.ReconnectAs(buyer)).Hear("carrying on")
}

func TestBadSettingStopsTheStartAndIsNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ setting, name string }{
		{"--post-fee=-1", "post-fee"},
		{"--post-fee=0.01", "post-fee"},
		{"--claim-timeout=soon", "claim-timeout"},
		{"--claim-timeout=0s", "claim-timeout"},
		{"--facilitator-timeout-ms=9", "facilitator-timeout-ms"},
		{"--pay-to=0x123", "pay-to"},
		{"--operators=alice", "operators"},
		{"--public-url=board.example", "public-url"},
		{"--trusted-proxies=proxy", "trusted-proxies"},
		{"--rate-limit=-1", "rate-limit"},
		{"--listen=127.0.0.1:99999", "listen"},
		{"--network=eip155:8453", "allow-mainnet"},
		{"--environment=production", "production"},
		{"AUTOMATA_CLAIM_TIMEOUT=soon", "AUTOMATA_CLAIM_TIMEOUT"},
		{"FACILITATOR_TIMEOUT_MS=30001", "facilitator-timeout-ms"},
	} {
		t.Run(c.setting, func(t *testing.T) {
			cmd := binarytest.Command(t, "serve", "--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0")
			if strings.HasPrefix(c.setting, "--") {
				cmd.Args = append(cmd.Args, c.setting)
			} else {
				cmd.Env = append(cmd.Env, c.setting)
			}
			out, err := cmd.CombinedOutput()
			exit, ok := errors.AsType[*exec.ExitError](err)
			// A usage text would name every setting, so only the first line counts.
			first, _, _ := strings.Cut(string(out), "\n")
			if !ok || exit.ExitCode() <= 0 || !strings.Contains(first, c.name) {
				t.Errorf("ended with %v and %q, want a failure that names %s", err, out, c.name)
			}
		})
	}
}

func TestLogsTraceEveryTransitionAndHoldNoSecret(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		s := binarytest.Serve(t, t.TempDir(), "--rate-limit", "0")
		c := connect(t, s, protocol)
		traced := func(id string) *client {
			tracing := *c
			tracing.Ctx = metadata.AppendToOutgoingContext(c.Ctx, "x-correlation-id", id)
			return &tracing
		}
		key, req := newBuyer()
		req.Payload.TaskParams = `{"input":"private-params"}`
		req.Payload.Description = "private-description"
		paid := c.Signed(key, req)
		buyer := party.BuyerOf(traced("trace-create").Create(paid))
		reused := gigRequest(req.GetSender())
		reused.Payment = paid.GetPayment()
		c.refused(errOf(c.CreateGig(c.Ctx, reused)), paymentInvalid)
		c.refused(errOf(traced("trace-early").TryJoin(buyer)), gigUnclaimed)

		old := traced("trace-claim").claim(buyer.Gig)
		worker := c.ReconnectAs(old)
		c.wantDead(old)
		working, buying := traced("trace-join").JoinAs(worker), c.JoinAs(buyer)
		working.Say("private-frame")
		buying.Hear("private-frame")
		traced("trace-deliver").Act(worker, deliver)
		traced("trace-accept").Act(buyer, accept)
		working.EndedBy("Gig completed")
		buying.EndedBy("Gig completed")
		c.OK(s.Stop())

		logs := s.Logs()
		for line := range strings.Lines(logs) {
			if !json.Valid([]byte(line)) {
				t.Errorf("a log line isn't JSON: %s", line)
			}
		}
		for _, secret := range []string{
			buyer.Grant[7:], old.Grant[7:], worker.Grant[7:], req.GetMessageId(), "private-",
			paid.GetPayment().GetPayload().GetSignature()[2:66], x402.EncodeHeader(paid.GetPayment())[:64],
		} {
			if strings.Contains(logs, secret) {
				t.Errorf("the logs hold %q", secret)
			}
		}
		for id, events := range map[string][]string{
			"trace-create":  {"SETTLED", "DISCOVERABLE"},
			"trace-early":   {"GIG_UNCLAIMED"},
			"trace-claim":   {"CLAIMED", "TUNNEL_GRANTED"},
			"trace-join":    {"IN_PROGRESS"},
			"trace-deliver": {"DELIVERED"},
			"trace-accept":  {"COMPLETED", "CLOSED"},
		} {
			for _, event := range events {
				if !logged(logs, `"`+id+`"`, buyer.Gig, `"`+event+`"`) {
					t.Errorf("no line has %s with the gig and the correlation id %s", event, id)
				}
			}
		}
		if t.Failed() {
			t.Log(logs)
		}
	})
}
