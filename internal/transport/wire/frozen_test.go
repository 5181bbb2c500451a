package wire

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

func BenchmarkListing(b *testing.B) {
	page := new(pb.DiscoverGigsResponse)
	for range 100 {
		page.Gigs = append(page.Gigs, &pb.Gig{
			GigId: strings.Repeat("0", 36), BuyerPubkey: strings.Repeat("0", 42), Title: "Add two numbers", Description: "Give the sum of a and b.",
			PayloadJson: `{"a":2,"b":3}`, CreatedAt: timestamppb.Now(), ExpiresAt: timestamppb.Now(),
		})
	}
	write := func(b *testing.B) {
		var text []byte
		for b.Loop() {
			text = Append(text[:0], page)
		}
	}
	b.Run("plain", write)
	for _, g := range page.GetGigs() {
		Freeze(g)
		defer Thaw(g)
	}
	b.Run("gigs frozen", write)
	FreezePage(page)
	defer ThawPage(page)
	b.Run("page frozen", write)
}
