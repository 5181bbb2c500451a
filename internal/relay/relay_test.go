package relay

import (
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/domain/gig"
)

func BenchmarkFrame(b *testing.B) {
	r := New(&bus.New().Gigs, Budget{MaxWaiting, MaxWaiting})
	join := func(role gig.Role) *Peer {
		p, _ := r.Join("gig", func() (Admission, error) { return Admission{Role: role, Gig: gig.Notice{Revision: 1}}, nil })
		b.Cleanup(p.Leave)
		return p
	}
	buyer, worker, data := join(gig.Buyer), join(gig.Worker), &pb.Frame_Text{Text: strings.Repeat("x", 256)}
	for b.Loop() {
		if err := buyer.Send(b.Context(), &pb.Frame{Data: data}); err != nil {
			b.Fatal(err)
		}
		if news, err := worker.Next(b.Context()); len(news.GetFrames()) != 1 {
			b.Fatal(news, err)
		}
	}
}
