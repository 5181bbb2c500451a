package wire

import (
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// frozen holds the JSON of gigs and pages that many listings share. It is kept for
// its speed. In BenchmarkListing, writing 100 gigs takes 1,100 µs without it, 49 µs
// with the gigs frozen and 3 µs with the page frozen. A whole listing over REST
// (BenchmarkOneClient) takes 0.5 ms with it and 2 ms without.
var frozen sync.Map

// Freeze has Marshal write a gig once, however often it is listed. Nobody may
// change the gig afterwards. It gives the size of what is kept until Thaw.
func Freeze(g *pb.Gig) int {
	text := Marshal(g)
	frozen.Store(g.ProtoReflect(), text)
	return len(text)
}

// Thaw forgets a frozen gig.
func Thaw(g *pb.Gig) { frozen.Delete(g.ProtoReflect()) }

func frozenText(item protoreflect.Value) []byte {
	if m, ok := item.Interface().(protoreflect.Message); ok {
		if text, ok := frozen.Load(m); ok {
			return text.([]byte)
		}
	}
	return nil
}

// FreezePage is Freeze for a listing that has gigs, and for the copies that share
// its list. It passes over one that is too large to keep.
func FreezePage(page *pb.DiscoverGigsResponse) {
	const maxKept = 128 << 10
	if text := Marshal(page); len(text) <= maxKept {
		frozen.Store(&page.Gigs[0], &frozenListing{text: text})
	}
}

// ThawPage forgets a frozen listing.
func ThawPage(page *pb.DiscoverGigsResponse) { frozen.Delete(&page.Gigs[0]) }

type frozenListing struct {
	text []byte
	// derived holds what Derive has made of it.
	derived sync.Map
}

func frozenPage(m proto.Message) *frozenListing {
	if page, ok := m.(*pb.DiscoverGigsResponse); ok && len(page.GetGigs()) > 0 {
		if listing, ok := frozen.Load(&page.Gigs[0]); ok {
			return listing.(*frozenListing)
		}
	}
	return nil
}

// FrozenJSON is Marshal without a copy for a frozen listing, and nil for any other message. Nobody may change it.
func FrozenJSON(m proto.Message) []byte {
	if listing := frozenPage(m); listing != nil {
		return listing.text
	}
	return nil
}

// Derive gives what derive makes of a reply. For a frozen listing, the first success under
// each key is kept until ThawPage. So the keys must be few, and nobody may change the value.
func Derive[T any](reply proto.Message, key any, derive func() (T, error)) (T, error) {
	listing := frozenPage(reply)
	if listing == nil {
		return derive()
	}
	if known, ok := listing.derived.Load(key); ok {
		return known.(T), nil
	}
	made, err := derive()
	if err == nil {
		listing.derived.Store(key, made)
	}
	return made, err
}
