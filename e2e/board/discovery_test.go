package board

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/fault"
)

func TestDiscoveryFiltersAndListsLatestExpiryFirst(t *testing.T) {
	const scrape, custom = pb.TaskType_TASK_TYPE_WEB_SCRAPE, pb.TaskType_TASK_TYPE_CUSTOM
	scenario(t, func(t *testing.T, b *board) {
		for _, gig := range []*pb.TaskDelegation{
			{Title: "Prices", Description: "Fetch 100% of the shop", TaskType: scrape, BountySats: 10, TtlMinutes: 20},
			{Title: "Éclairs", Description: "Fetch a recipe", TaskType: custom, BountySats: 500, TtlMinutes: 30},
			{Title: "News", Description: "Today's front_page", TaskType: scrape, BountySats: 1000000, TtlMinutes: 10},
		} {
			b.post(func(d *pb.TaskDelegation) { proto.Merge(d, gig) })
		}
		b.gigIn(tunnelGranted)
		b.Act(b.post(), cancel)

		for req, want := range map[*pb.DiscoverGigsRequest]string{
			{}:                               "Éclairs Prices News",
			{TaskType: scrape}:               "Prices News",
			{MinBountySats: new(int32(500))}: "Éclairs News",
			{MinBountySats: new(int32(501))}: "News",
			{Q: "FETCH"}:                     "Éclairs Prices",
			{Q: "éclairs"}:                   "Éclairs",
			{Q: "shop  prices"}:              "Prices",
			{Q: "%"}:                         "",
			{Q: `"100%`}:                     "Prices",
			{Q: "news OR prices"}:            "",
			{Q: "today's"}:                   "News",
			{Q: "fetch", TaskType: custom}:   "Éclairs",
			{Q: "absent"}:                    "",
			{Limit: new(int32(2))}:           "Éclairs Prices",
		} {
			var titles []string
			for _, gig := range b.discover(req).GetGigs() {
				titles = append(titles, gig.GetTitle())
			}
			equal(t, "the answer to {"+req.String()+"}", strings.Join(titles, " "), want)
		}
		summary, err := b.GetBoard(b.Ctx, &pb.GetBoardRequest{})
		b.OK(err)
		equal(t, "active_tasks", summary.GetActiveTasks(), 3)
	})
}

func TestPagesMissAndRepeatNothingWhileTheBoardChanges(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		var posted, seen []string
		for range 6 {
			posted = append(posted, b.post().Gig)
		}
		req := &pb.DiscoverGigsRequest{Limit: new(int32(2))}
		for i := range 3 {
			page := b.discover(req)
			for _, gig := range page.GetGigs() {
				seen = append(seen, gig.GetGigId())
			}
			b.claim(seen[len(seen)-1])
			req.PageToken = page.GetNextPageToken()
			equal(t, "whether a page follows", req.GetPageToken() != "", i < 2)
		}
		slices.Sort(posted)
		slices.Sort(seen)
		equal(t, "the set of gigs", strings.Join(seen, " "), strings.Join(posted, " "))
	})
}

func TestUnknownGigIsNotFound(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		for _, id := range []string{uuid.NewString(), "no such gig"} {
			b.refused(errOf(b.GetGig(b.Ctx, &pb.GetGigRequest{Id: id})), gigNotFound)
			b.refused(errOf(b.GetGigStatus(b.Ctx, &pb.GetGigStatusRequest{Id: id})), gigNotFound)
			b.refused(errOf(b.tryClaim(party.ClaimRequest(id, "worker"))), gigNotFound)
			lost := b.post()
			lost.Gig = id
			b.refused(b.TryAct(lost, cancel), gigNotFound)
			b.refused(errOf(b.TryReconnect(lost, lost.Reconnection())), gigNotFound)
		}
	})
}

// invalid checks that err names exactly these fields, given in sorted order.
func (c *client) invalid(err error, fields ...string) {
	c.T.Helper()
	c.refused(err, invalidRequest)
	var named []string
	for _, v := range fault.From(err).Violations {
		named = append(named, v.GetField())
	}
	slices.Sort(named)
	equal(c.T, "the list of invalid fields", strings.Join(slices.Compact(named), " "), strings.Join(fields, " "))
}

func TestEveryInvalidFieldIsNamedBeforeAnyPayment(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		req := gigRequest(" padded")
		req.MessageId = strings.Repeat("x", 257)
		req.Payload = &pb.TaskDelegation{Title: " \t", Description: strings.Repeat("x", 501), TaskParams: "[]", BountySats: 1000001, TtlMinutes: 121}
		b.invalid(errOf(b.CreateGig(b.Ctx, req)), "message_id", "payload.bounty_sats", "payload.description",
			"payload.task_params", "payload.task_type", "payload.title", "payload.ttl_minutes", "sender")
		b.invalid(errOf(b.tryClaim(party.ClaimRequest("", ""))), "payload.gig_id", "sender")
		for _, limit := range []int32{0, 101} {
			b.invalid(errOf(b.DiscoverGigs(b.Ctx, &pb.DiscoverGigsRequest{Limit: &limit})), "limit")
		}
		b.invalid(errOf(b.DiscoverGigs(b.Ctx, &pb.DiscoverGigsRequest{PageToken: "made up"})), "page_token")

		buyer := b.post()
		action := buyer.Action(cancel)
		action.Payload.GigId = uuid.NewString()
		b.invalid(errOf(b.ActOnGig(b.WithGrant(buyer), action)), "payload.gig_id")
		action = buyer.Action(pb.MessageType_MESSAGE_TYPE_TASK_CLAIM)
		action.Payload.Reason = new(strings.Repeat("x", 501))
		b.invalid(errOf(b.ActOnGig(b.WithGrant(buyer), action)), "payload.reason", "type")
		b.wantState(buyer.Gig, discoverable, 1)
	})
}

func TestLimitsCountCharactersAndIncludeTheirEnds(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		key, req := newBuyer()
		req.Sender, req.MessageId = strings.Repeat("é", 512), strings.Repeat("é", 256)
		req.Payload = &pb.TaskDelegation{
			Title: strings.Repeat("🙂", 80), Description: strings.Repeat("é", 500), TaskType: pb.TaskType_TASK_TYPE_CUSTOM,
			TaskParams: `{"a":"` + strings.Repeat("é", 10000-8) + `"}`, BountySats: 1000000, TtlMinutes: 120,
		}
		buyer := party.BuyerOf(b.Create(b.Signed(key, req)))
		gig := b.Gig(buyer.Gig)
		equal(t, "title", gig.GetTitle(), req.GetPayload().GetTitle())
		equal(t, "payload_json", gig.GetPayloadJson(), req.GetPayload().GetTaskParams())
		b.claim(buyer.Gig)
		b.JoinAs(buyer)
	})
}
