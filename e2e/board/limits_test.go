package board

import (
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
)

// exhaust calls until the rate limit refuses, and gives the refusal.
func (c *client) exhaust() error {
	for range 1000 {
		if _, err := c.GetBoard(c.Ctx, &pb.GetBoardRequest{}); err != nil {
			return err
		}
	}
	return nil
}

func TestRateLimitRefusesOneClientAndSaysWhenToRetry(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		far := b.sending("X-Forwarded-For", remote)
		wait := b.refusal(b.exhaust(), rateLimited).RetryAfter
		if wait <= 0 {
			t.Errorf("Retry-After is %v", wait)
		}
		far.wantListed(0)
		b.server.Advance(wait)
		b.wantListed(0)
	}, trustLoopbackProxy, func(c *server.Config) { c.RateLimit = 1 })
}

func TestForwardedAddressIsIgnoredWithoutATrustedProxy(t *testing.T) {
	t.Parallel()
	b := start(t, "rest")
	req := party.ClaimRequest(b.post().Gig, "worker")
	req.MessageId = "1"
	b.OK(errOf(b.sending("X-Forwarded-For", remote).tryClaim(req)))
	b.OK(errOf(b.tryClaim(req)))
}

func TestDefaultLimitsLetABuyerTryItsGrantOnceASecond(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer := b.post()
		for range 150 {
			b.refused(errOf(b.TryJoin(buyer)), gigUnclaimed)
			b.server.Advance(time.Second)
		}
		b.claim(buyer.Gig)
		b.JoinAs(buyer)
	}, func(c *server.Config) { c.RateLimit = server.Defaults().RateLimit })
}

func TestOneClientHoldsOnlySoManyOpenClaims(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		first := b.claim(b.post().Gig)
		second := party.ClaimRequest(b.post().Gig, "worker")
		b.OK(errOf(b.tryClaim(second)))

		// Senders cost nothing to make up, so a new one gets no more room.
		third := party.ClaimRequest(b.post().Gig, "another name")
		if wait := b.refusal(errOf(b.tryClaim(third)), limitReached).RetryAfter; wait <= 0 {
			t.Errorf("Retry-After is %v", wait)
		}
		b.wantState(third.GetPayload().GetGigId(), discoverable, 1)
		b.OK(errOf(b.tryClaim(second)))
		b.sending("X-Forwarded-For", remote).claim(b.post().Gig)

		b.Act(first, abandon)
		b.OK(errOf(b.tryClaim(third)))
	}, trustLoopbackProxy, func(c *server.Config) { c.MaxOpenClaims = 2 })
}
