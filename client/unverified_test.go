package client_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

var outage = facilitatortest.Reply(http.StatusServiceUnavailable, "")

func remoteBoard(t *testing.T) (*servertest.Server, *facilitatortest.Mock) {
	remote := facilitatortest.Start(t, httptest.NewServer)
	return servertest.Start(t, remote.Use), remote
}

func checkSigned(t *testing.T, c *client.Client, want uint64) {
	t.Helper()
	if spent := must(c.Spent(t.Context())); spent != want || c.Authorized() != want {
		t.Errorf("signed for %d, of which %d count, want %d", c.Authorized(), spent, want)
	}
}

func TestUnverifiedFeeAndChequeAreSentAgainAndCountOnce(t *testing.T) {
	t.Parallel()
	s, remote := remoteBoard(t)
	config, waits := paying(client.Budget{Total: 10 * reward}), 0
	config.OnRetry = func(err error, wait time.Duration) {
		if waits++; client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED || wait < 2*time.Second {
			t.Errorf("waited %v after %v, want the board's Retry-After", wait, err)
		}
	}
	buyer := must(client.New(s.URL, config))
	remote.Next("verify", outage)
	posting := must(buyer.Post(t.Context(), rewarded("x")))
	must(overREST(s)(paying(client.Budget{})).Claim(t.Context(), posting.GigID()))
	remote.Next("verify", outage)
	if status := must(posting.Authorize(t.Context())); status != pb.RewardStatus_REWARD_STATUS_AUTHORIZED || waits != 2 {
		t.Errorf("the reward is %v after %d waits", status, waits)
	}
	checkSigned(t, buyer, fee+reward)
}

func TestFeeIsSignedOnceHoweverAnOutageOfVerifyEnds(t *testing.T) {
	t.Parallel()
	for want, later := range map[pb.ErrorReason]http.HandlerFunc{
		pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED: outage,
		pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID:    facilitatortest.Reply(http.StatusOK, `{"isValid":false,"invalidReason":"insufficient_funds"}`),
	} {
		s, remote := remoteBoard(t)
		remote.Next("verify", outage)
		remote.Always("verify", later)
		config := paying(client.Budget{Total: 10 * fee})
		config.RetryFor = 3 * time.Second
		buyer := must(client.NewGRPC(s.Conn, config))
		if _, err := buyer.Post(t.Context(), task()); client.ReasonOf(err) != want {
			t.Errorf("the post gave %v, want %v", err, want)
		}
		checkSigned(t, buyer, fee)
	}
}

func TestAuthorizeAfterAnOutageSignsAgainOnlyForAnotherWorker(t *testing.T) {
	t.Parallel()
	for _, cheques := range []uint64{1, 2} {
		s, remote := remoteBoard(t)
		config, task := paying(client.Budget{Total: 10 * reward}), rewarded("x")
		config.RetryFor, task.MaxAttempts = -1, new(int32(2))
		buyer := must(client.New(s.URL, config))
		posting := must(buyer.Post(t.Context(), task))
		worker := must(overREST(s)(paying(client.Budget{})).Claim(t.Context(), posting.GigID()))
		for range 2 {
			remote.Next("verify", outage)
			if _, err := posting.Authorize(t.Context()); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED {
				t.Fatalf("during the outage: %v", err)
			}
		}
		if cheques == 2 {
			must(worker.Abandon(t.Context(), ""))
			must(overREST(s)(paying(client.Budget{})).Claim(t.Context(), posting.GigID()))
		}
		must(posting.Authorize(t.Context()))
		checkSigned(t, buyer, fee+cheques*reward)
	}
}
