package registry

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
)

func postGig(t *testing.T, data *store.Store, lifetime time.Duration) {
	t.Helper()
	err := data.Update(t.Context(), func(tx *store.Tx) error {
		g := gig.New(uuid.NewString(), gig.Brief{TaskType: "computation", Params: "{}"}, gig.Terms{MaxAttempts: 1, WorkerPolicy: gig.Anyone}, lifetime, gig.Request{Sender: "buyer"}, tx.Now)
		return errors.Join(g.Fire(gig.FeeSettled, tx.Now), tx.SaveGig(g))
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPageIsReusedUntilOneOfItsGigsExpires(t *testing.T) {
	now := time.Now()
	data, err := store.Open(t.Context(), store.Options{
		Folder: t.TempDir(), Now: func() time.Time { return now }, GigSaved: func(context.Context, gig.Notice, []gig.Change) {},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer data.Close()
	postGig(t, data, time.Hour)
	postGig(t, data, time.Minute)
	service := New(Config{Store: data})
	listAfter := func(d time.Duration) *pb.DiscoverGigsResponse {
		now = now.Add(d)
		page, err := service.DiscoverGigs(t.Context(), &pb.DiscoverGigsRequest{})
		if err != nil {
			t.Fatal(err)
		}
		return page
	}
	if first := listAfter(0); first.GetCount() != 2 || listAfter(time.Minute-time.Millisecond) != first {
		t.Errorf("the page of %d gigs was not reused", first.GetCount())
	}
	if count := listAfter(time.Millisecond).GetCount(); count != 1 {
		t.Errorf("%d gigs are listed after one of two has expired", count)
	}
}
