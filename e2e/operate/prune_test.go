package operate

import (
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

func TestOldGigsAndEventsGoButTheJournalStays(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.GigRetention, c.EventRetention = 48*time.Hour, 2*time.Hour })
	registry, key := pb.NewRegistryServiceClient(s.Conn), servertest.NewKey()
	old := s.Post(key).GetGig().GetGigId()
	s.Advance(3 * time.Hour)
	s.Post(key)
	s.Advance(time.Second)
	if events := must(registry.ListGigEvents(t.Context(), &pb.ListGigEventsRequest{Id: old})).GetEvents(); len(events) > 0 {
		t.Errorf("events of three hours ago remain: %v", events)
	}
	s.Advance(46 * time.Hour)
	open := s.Post(key).GetGig().GetGigId()
	if _, err := registry.GetGig(t.Context(), &pb.GetGigRequest{Id: old}); !fault.Is(err, pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND) {
		t.Errorf("a gig that ended over 48 hours ago gives %v", err)
	}
	must(registry.GetGig(t.Context(), &pb.GetGigRequest{Id: open}))
	staff := servertest.Bearer(t.Context(), s.SignIn(s.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	if payments := must(pb.NewPaymentServiceClient(s.Conn).ListPayments(staff, &pb.ListPaymentsRequest{})).GetPayments(); len(payments) != 3 {
		t.Errorf("the journal has %d payments, want 3", len(payments))
	}
}

func TestNewGigIsNotListedAsAPrunedOne(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.GigRetention = 24 * time.Hour })
	for range 2 {
		id := s.Post(servertest.NewKey()).GetGig().GetGigId()
		page := must(pb.NewRegistryServiceClient(s.Conn).DiscoverGigs(t.Context(), &pb.DiscoverGigsRequest{}))
		if gigs := page.GetGigs(); len(gigs) != 1 || gigs[0].GetGigId() != id {
			t.Errorf("the board lists %v, want %s", gigs, id)
		}
		s.Advance(25 * time.Hour)
		s.Advance(time.Second)
	}
}
