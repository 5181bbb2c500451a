package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// loseReplies leaves the user's one batch as a kill would have: the board got the
// request for the text placed, and never got the one for the text unsent.
func (u user) loseReplies(placed, unsent string) {
	u.t.Helper()
	paths, err := filepath.Glob(filepath.Join(u.home, ".config/automata/batches/*"))
	if err != nil || len(paths) != 1 {
		u.t.Fatalf("the batches are %q: %v", paths, err)
	}
	name, key := strings.TrimPrefix(paths[0], u.home), batchLine{text: placed}.digest()
	records := slices.Collect(strings.Lines(string(u.read(name))))
	first := records[slices.IndexFunc(records, func(r string) bool { return strings.Contains(r, key) })]
	other := strings.NewReplacer(key, batchLine{text: unsent}.digest(), `"message_id":"`, `"message_id":"2`).Replace(first)
	u.write(name, strings.Join(records, "")+first+other)
}

func TestASellersNewTermsApplyOnlyToItemsThatAreNotPlaced(t *testing.T) {
	t.Parallel()
	reviewed := func(r *pb.PublishOfferingRequest) { r.AutoAccept = new(false) }
	for cause, change := range map[string]func(*pb.PublishOfferingRequest){
		"give --max-price":  func(r *pb.PublishOfferingRequest) { r.PriceAmount = "60000" },
		"breaks the schema": func(r *pb.PublishOfferingRequest) { r.InputSchema = new(`{"type":"object"}`) },
		"auto_accept":       func(r *pb.PublishOfferingRequest) { r.AutoAccept = new(true) },
		"over the --max":    func(r *pb.PublishOfferingRequest) { r.PriceAmount = "50000" },
		"no offering named": nil,
	} {
		t.Run(cause, func(t *testing.T) {
			s, key := servertest.Start(t), servertest.NewKey()
			buyer, id := newUser(t, s.URL), sellAs(t, s.URL, key, shoutJob, reviewed)
			command := []string{"buy", "--batch", "items.txt", "--concurrency", "1", servertest.Address(key) + "/shout"}
			buyer.write("items.txt", "a\n7")
			buyer.run(command...)
			buyer.loseReplies("7", "c")

			if change != nil {
				s.Publish(party.Party{Key: key}, reviewed, change)
			} else {
				_, err := s.RemoveOffering(s.WithToken(s.Publish(party.Party{Key: key}, reviewed).Party), &pb.RemoveOfferingRequest{Id: id})
				s.OK(err)
			}
			buyer.write("items.txt", "new\nc\na\n7")
			buy := buyer.start(nil, append(command, "--check", "true", "--max-spend", "0.1")...)
			checkRows(t, buy.ends(1), `1 pending null 0`, `2 pending null 0`, `3 accepted "A" 0.01`, `4 accepted "7" 0.01`)
			contains(t, buy.earlier.String(), cause)
			contains(t, buyer.run("wallet"), " 99.98 USDC")

			s.Publish(party.Party{Key: key}, func(r *pb.PublishOfferingRequest) { r.PriceAmount = "20000" })
			if change != nil { // a seller stops when its offering is removed
				checkRows(t, buyer.run(command...), `1 accepted "NEW" 0.02`, `2 accepted "C" 0.02`, `3 accepted "A" 0.01`, `4 accepted "7" 0.01`)
				contains(t, buyer.run("wallet"), " 99.94 USDC")
			}
		})
	}
}

func TestAPurchaseGoesOnAfterItsOfferingIsRemoved(t *testing.T) {
	t.Parallel()
	s, key := servertest.Start(t), servertest.NewKey()
	reviewed := func(r *pb.PublishOfferingRequest) { r.AutoAccept = new(false) }
	buyer, id, ref := newUser(t, s.URL), sellAs(t, s.URL, key, shoutJob, reviewed), servertest.Address(key)+"/shout"
	buyer.fails("buy", "--check", "exit 2", ref, "a")
	_, err := s.RemoveOffering(s.WithToken(s.Publish(party.Party{Key: key}, reviewed).Party), &pb.RemoveOfferingRequest{Id: id})
	s.OK(err)
	contains(t, buyer.run("buy", "--check", "true", ref, "a"), "A")
	contains(t, buyer.fails("buy", ref, "b"), "no offering named")
	contains(t, buyer.run("wallet"), " 99.99 USDC")
}

func TestABatchIsTheSameHoweverItIsSpelled(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer, ref := newUser(t, s.URL), sellInProcess(t, s.URL, shoutJob)
	s.OK(os.MkdirAll(filepath.Join(buyer.home, "real/sub"), 0o700))
	s.OK(os.Symlink("real/sub", filepath.Join(buyer.home, "link")))
	buyer.write("real/sub/items.txt", "a")
	want := buyer.run("buy", "--batch", "real/sub/items.txt", ref)
	for _, flags := range []string{
		"--batch link/items.txt", "--batch link/../sub/items.txt",
		"--batch real/sub/items.txt --url " + s.URL + "/", "--batch real/sub/items.txt --url " + strings.ToUpper(s.URL),
	} {
		if got := buyer.run(strings.Fields(fmt.Sprint("buy ", flags, " ", ref))...); got != want {
			t.Errorf("%s bought again: %s", flags, got)
		}
	}

	want = buyer.start(strings.NewReader("b"), "buy", "--batch", "-", ref).ends(0)
	elsewhere := buyer
	elsewhere.home = filepath.Join(buyer.home, "real")
	s.OK(os.Symlink("../.config", filepath.Join(elsewhere.home, ".config")))
	for _, path := range []string{"-", "/dev/stdin"} {
		if got := elsewhere.start(strings.NewReader("b"), "buy", "--batch", path, ref).ends(0); got != want {
			t.Errorf("%s in another folder bought again: %s", path, got)
		}
	}
}
