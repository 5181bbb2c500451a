package cluster

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

// A limit on the size of a file stands in for a full disk, which would need a mount.
func TestFullDiskGives503sAndLosesNothing(t *testing.T) {
	t.Parallel()
	data, flags := t.TempDir(), []string{"--post-fee", "0", "--rate-limit", "0"}
	node := binarytest.Serve(t, data, flags...)
	// The first sweep does this, which would make room again in the middle of the test.
	eventually(t, "the write-ahead log is emptied", func() bool {
		log, err := os.Stat(filepath.Join(data, store.File+"-wal"))
		return err == nil && log.Size() == 0
	})
	var roomy unix.Rlimit
	must(t, unix.Prlimit(node.PID(), unix.RLIMIT_FSIZE, nil, &roomy))
	must(t, unix.Prlimit(node.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: largestFile(t, data) + 512<<10, Max: roomy.Max}, nil))

	var (
		gigs    []string
		refused *pb.CreateGigRequest
	)
	eventually(t, "the disk is full", func() bool {
		refused = servertest.Gig("buyer")
		reply := postFree(t, node, refused)
		if reply.status != http.StatusCreated {
			reply.wantUnavailable(t, "a post on a full disk")
			return true
		}
		gigs = append(gigs, reply.gigPath(t))
		return false
	})
	if len(gigs) == 0 {
		t.Fatal("the disk was full before the first post")
	}
	// Asked more than once, since a check that writes less than a post may find room.
	for range 3 {
		get(t, node, "/health").want(t, "/health on a full disk", http.StatusServiceUnavailable)
	}
	postFree(t, node, refused).wantUnavailable(t, "the same post again")
	get(t, node, gigs[0]).want(t, "a read on a full disk", http.StatusOK)

	// No post comes first: a balancer sends none to a node that isn't ready.
	must(t, unix.Prlimit(node.PID(), unix.RLIMIT_FSIZE, &roomy, nil))
	awaitHealth(t, node, http.StatusOK)
	gigs = append(gigs, postFree(t, node, refused).gigPath(t))

	node.Kill()
	node = binarytest.Serve(t, data, flags...)
	for _, gig := range gigs {
		get(t, node, gig).want(t, "an acknowledged gig after a restart", http.StatusOK)
	}
	listing := new(pb.DiscoverGigsResponse)
	must(t, wire.UnmarshalReply(get(t, node, "/v1/gigs/discover").body, listing))
	if len(listing.GetGigs()) != len(gigs) {
		t.Errorf("%d gigs are listed, and %d were acknowledged", len(listing.GetGigs()), len(gigs))
	}
}

func largestFile(t *testing.T, folder string) (size uint64) {
	files, err := os.ReadDir(folder)
	must(t, err)
	for _, file := range files {
		info, err := os.Stat(filepath.Join(folder, file.Name()))
		must(t, err)
		size = max(size, uint64(info.Size()))
	}
	return size
}
