package sales_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// marker is in all that is private, followed by a word that says what it is in.
const marker = "zqxmarker"

var marked = regexp.MustCompile(marker + `[a-z]*`)

// markers gives the words after the markers in a text, each once and in order.
func markers(text string) string {
	found := slices.Compact(slices.Sorted(slices.Values(marked.FindAllString(text, -1))))
	return strings.ReplaceAll(strings.Join(found, " "), marker, "")
}

func markedJSON(what string) string { return `{"text":"` + marker + what + `"}` }

// A deal is one private gig.
type deal struct {
	name          string
	buyer, worker party.Party
	hidden, ended bool
}

// secrets is a board with a private gig of each kind, which go through their stages together.
type secrets struct {
	board
	buyer  party.Party
	seller party.Seller
	// outsiders may see no private content. The strangers among them may not even know of a hidden gig.
	outsiders                        map[string]prober
	strangers                        []string
	listed, chosen, bought, declined *deal
	ordered                          *deal
	order                            string
	// files are the ids of the attached files.
	files []string
}

func (s *secrets) deals() []*deal {
	return []*deal{s.listed, s.chosen, s.bought, s.declined, s.ordered}
}

func withSecrets(t *testing.T, tune ...func(*server.Config)) *secrets {
	s := &secrets{board: start(t, tune...), strangers: []string{"nobody", "a stranger", "another gig's buyer"}}
	s.buyer, s.seller = s.managing(party.New()), s.Sell(func(o *terms) { o.AutoAccept = new(false) })
	var common []pb.Scope
	for n := range pb.Scope_name {
		if scope := pb.Scope(n); n != 0 && scope != pb.Scope_SCOPE_HUB_OPERATE && scope != pb.Scope_SCOPE_HUB_REVIEW {
			common = append(common, scope)
		}
	}
	signedIn := func(p party.Party, scopes ...pb.Scope) prober {
		p.Token = s.SignIn(p.Key, scopes...)
		return prober{board: s.board, Party: p, except: []string{"RevokeGig", "TakeDownGig", "TakeDownOffering"}}
	}
	// The public gig is claimed, so that no probe claims it.
	another := s.PostAs(party.New(), func(g *task) { g.WorkMinutes = new(int32(600)) })
	s.ClaimAs(party.New(), another.Gig)
	s.outsiders = map[string]prober{
		"nobody":                              {board: s.board, Party: party.New()},
		"another gig's buyer":                 {board: s.board, Party: another},
		"a stranger":                          signedIn(party.New(), common...),
		"an operator":                         signedIn(party.Of(s.Operator), append(slices.Clone(common), pb.Scope_SCOPE_HUB_OPERATE)...),
		"a reviewer":                          signedIn(party.Of(s.Reviewer), append(slices.Clone(common), pb.Scope_SCOPE_HUB_REVIEW)...),
		"the buyer's token for other things":  signedIn(s.buyer, pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_PAYMENT_USE),
		"the seller's token for other things": signedIn(s.seller.Party, pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_ACCOUNT_MANAGE),
	}
	s.post()
	return s
}

func privately(g *task) {
	g.Private, g.RewardAmount, g.Description, g.TaskParams = new(true), new("5"), "About "+marker+"description", markedJSON("params")
}

func (s *secrets) post() {
	s.listed = &deal{name: "the listed gig", buyer: s.PostAs(s.buyer, privately, func(g *task) {
		// Any other signed-in worker may claim it, and so read it.
		g.BlockedWorkers = []string{s.outsiders["a stranger"].Address, party.Address(s.Operator), party.Address(s.Reviewer)}
	})}
	s.chosen = &deal{name: "the gig for one worker", hidden: true, buyer: s.PostAs(s.buyer, privately, func(g *task) { g.AllowedWorkers = []string{s.seller.Address} })}
	withFile := s.seller.Purchase(markedJSON("input"))
	withFile.Files = s.upload(s.WithToken(s.buyer), "input")
	s.bought = &deal{name: "the purchase", hidden: true, buyer: s.BuyAs(s.buyer, withFile)}
	s.declined = &deal{name: "the declined purchase", hidden: true, buyer: s.BuyAs(s.buyer, s.seller.Purchase(markedJSON("unwanted")))}
	paid := s.payOrder(&pb.CreateOrderRequest{Purchase: s.seller.Purchase(markedJSON("order"))})
	s.order, s.ordered = paid.GetId(), &deal{name: "the A2A purchase", hidden: true, buyer: s.buyer}
	s.ordered.buyer.Gig, s.ordered.buyer.Grant = paid.GetGig().GetGigId(), s.buyer.Token
}

// upload stores a file that has a marker in its name and in its bytes.
func (s *secrets) upload(ctx context.Context, what string) []string {
	if s.Config().NATS != "" {
		return nil // several nodes take no files without a bucket
	}
	id := s.Upload(ctx, marker+what+".txt", markedJSON(what))
	s.files = append(s.files, id)
	return []string{id}
}

func (s *secrets) placeOrder(req *pb.CreateOrderRequest) *pb.Order {
	req.MessageId = uuid.NewString()
	placed, err := s.CreateOrder(s.Ctx, req)
	s.OK(err)
	return placed.GetOrder()
}

func (s *secrets) payOrder(req *pb.CreateOrderRequest) *pb.Order {
	placed := s.placeOrder(req)
	paid, err := s.AnswerOrder(s.Ctx, &pb.AnswerOrderRequest{Id: placed.GetId(), Action: pb.OrderAction_ORDER_ACTION_PAY, Payment: s.Pay(s.buyer.Key, placed.GetChallenge())})
	s.OK(err)
	return paid.GetOrder()
}

func (s *secrets) claim() {
	for _, d := range []*deal{s.listed, s.chosen} {
		req := party.ClaimRequest(d.buyer.Gig, s.seller.Address)
		req.Payload.Supports = []string{"private"}
		claimed, err := s.ClaimGig(s.WithToken(s.seller.Party), req)
		s.OK(err)
		s.shows("the claim's reply", claimed, "description params")
		d.worker = s.seller.In(d.buyer.Gig, claimed.GetTunnelGrant())
		s.Authorize(d.buyer)
	}
	for _, d := range []*deal{s.bought, s.declined, s.ordered} {
		d.worker = s.Take(s.seller)
	}
}

func (s *secrets) deliverAll() {
	for _, d := range []*deal{s.listed, s.chosen, s.bought, s.ordered} {
		s.OK(s.tryDeliver(d.worker, markedJSON("result"), s.upload(s.WithGrant(d.worker), "result")...))
	}
	req := s.declined.worker.Action(decline)
	req.Payload.Reason = new(marker + "decline")
	s.OK(errOf(s.ActOnGig(s.WithGrant(s.declined.worker), req)))
	s.declined.ended = true
}

func (s *secrets) disputeAll() {
	for _, d := range []*deal{s.listed, s.chosen, s.bought} {
		s.OK(errOf(s.Result(d.buyer)))
		d.buyer.Complaint = new(marker + "dispute")
		s.Act(d.buyer, dispute)
	}
	s.OK(errOf(s.AnswerOrder(s.Ctx, &pb.AnswerOrderRequest{Id: s.order, Action: pb.OrderAction_ORDER_ACTION_ACCEPT})))
	s.ordered.ended = true
}

// end has the reviewer rule on two disputes, and the operator revoke the third gig.
func (s *secrets) end() {
	reviewer := s.WithToken(s.outsiders["a reviewer"].Party)
	s.OK(errOf(s.RuleOnDispute(reviewer, &pb.RuleOnDisputeRequest{Id: s.listed.buyer.Gig, Decision: pb.Ruling_RULING_VOID})))
	s.OK(errOf(s.RuleOnDispute(reviewer, &pb.RuleOnDisputeRequest{Id: s.bought.buyer.Gig, Decision: pb.Ruling_RULING_PAY, Note: marker + "ruling"})))
	revoked, err := s.RevokeGig(s.WithToken(s.outsiders["an operator"].Party), &pb.RevokeGigRequest{Id: s.chosen.buyer.Gig, Reason: "Spam."})
	s.OK(err)
	s.shows("the operator's reply", revoked, "")
	s.listed.ended, s.bought.ended, s.chosen.ended = true, true, true
}

// shows checks which markers something has.
func (s *secrets) shows(what string, got any, want string) {
	s.t.Helper()
	if found := markers(fmt.Sprint(got)); found != want {
		s.t.Errorf("%s shows the markers %q, want %q", what, found, want)
	}
}

// keptFromOutsiders asks everything as every outsider, but those that are excused.
func (s *secrets) keptFromOutsiders(stage string, excused ...string) {
	s.t.Helper()
	ids := []string{""}
	if s.listed.ended {
		// By now every marker is stored, and every record has its marks.
		ids = append(ids, s.seller.Offering.GetOfferingId(), s.seller.Address, s.buyer.Address)
	}
	for who, p := range s.outsiders {
		if slices.Contains(excused, who) {
			continue
		}
		stranger := slices.Contains(s.strangers, who)
		for _, id := range ids {
			for call, got := range p.about(id) {
				s.shows(fmt.Sprintf("%s: %s as %s", stage, call, who), got, "")
				if stranger {
					s.namesNoHiddenGig(fmt.Sprintf("%s: %s as %s", stage, call, who), got.body)
				}
			}
		}
		for _, id := range s.files {
			got := p.ask(http.MethodGet, "/v1/files/"+id, "", "Authorization", authorization(p.bearer()))
			s.shows(fmt.Sprintf("%s: a download as %s", stage, who), got, "")
		}
		var unknown map[string]answer
		if stranger {
			unknown = p.about(uuid.NewString())
		}
		for _, d := range s.deals() {
			for call, got := range p.about(d.buyer.Gig) {
				what := fmt.Sprintf("%s: %s for %s as %s", stage, call, d.name, who)
				s.shows(what, got, "")
				public := d.ended && strings.Contains(strings.ToLower(call), "receipt")
				if stranger && d.hidden && !public && got.shape() != unknown[call].shape() {
					s.t.Errorf("%s gives it away:\n got %.600s\nwant %.600s", what, got.shape(), unknown[call].shape())
				}
			}
		}
	}
	for _, word := range []string{marker, marker + "description", marker + "params", marker + "input"} {
		// The chosen worker is shown the most gigs.
		found, err := s.DiscoverGigs(s.WithToken(s.seller.Party), &pb.DiscoverGigsRequest{Q: word, IncludeRestricted: true})
		if s.OK(err); found.GetCount() > 0 {
			s.t.Errorf("%s: a search for %s finds %v", stage, word, found)
		}
	}
}

func (s *secrets) namesNoHiddenGig(what, text string) {
	s.t.Helper()
	for _, d := range s.deals() {
		if d.hidden && strings.Contains(text, d.buyer.Gig) {
			s.t.Errorf("%s names %s", what, d.name)
		}
	}
}

// shownTo checks that the same probes do find the markers, over routes and tools, for a caller with the right to them.
func (s *secrets) shownTo(reader party.Party, d *deal, want string) {
	s.t.Helper()
	byKind := map[string]string{}
	for call, got := range (prober{board: s.board, Party: reader, readOnly: true}).about(d.buyer.Gig) {
		byKind[strings.Fields(call)[0]] += got.body
	}
	s.shows("to a party, the routes of "+d.name, byKind["route"], want)
	if markers(byKind["tool"]) == "" || reader.Token != "" && markers(byKind["page"]) == "" {
		s.t.Errorf("a party finds %q of %s in the tools and %q in its page", markers(byKind["tool"]), d.name, markers(byKind["page"]))
	}
}

// watch opens an event stream from the start. What it gives has all of the stream, once the board has stopped.
func (s *secrets) watch(p party.Party, gig string) func() string {
	bearer := authorization(prober{Party: p}.bearer())
	resp := s.open(http.MethodGet, "/v1/events?after=0&gig_id="+gig, "", "Authorization", bearer) //nolint:bodyclose // the function below closes it
	return func() string {
		defer resp.Body.Close()
		text, _ := io.ReadAll(resp.Body)
		return string(text)
	}
}

func TestPrivateContentShowsUpNowhereElse(t *testing.T) {
	s := withSecrets(t, func(c *server.Config) { c.MetricsListen = "127.0.0.1:0" })
	streams := map[string]func() string{}
	for _, who := range s.strangers {
		streams["the events for "+who] = s.watch(s.outsiders[who].Party, "")
		for _, d := range s.deals() {
			streams["the events of "+d.name+" for "+who] = s.watch(s.outsiders[who].Party, d.buyer.Gig)
		}
	}
	own := s.watch(s.buyer, s.bought.buyer.Gig)
	s.keptFromOutsiders("posted")
	s.shownTo(s.buyer, s.listed, "description params")

	s.claim()
	s.keptFromOutsiders("claimed")
	s.shownTo(s.managing(s.seller.Party), s.bought, "input")

	s.deliverAll()
	s.keptFromOutsiders("delivered")
	s.shownTo(s.buyer, s.chosen, "description params result")
	s.shownTo(s.buyer, s.declined, "decline unwanted")
	s.shows("the A2A task", s.outsiders["nobody"].rpc("/a2a", "GetTask", map[string]any{"id": s.order}), "result")

	s.disputeAll()
	s.keptFromOutsiders("disputed", "a reviewer")
	s.shownTo(party.Party{Grant: s.bought.worker.Grant}, s.bought, "dispute input result")
	disputes, err := s.ListDisputes(s.WithToken(s.outsiders["a reviewer"].Party), &pb.ListDisputesRequest{})
	s.OK(err)
	s.shows("the reviewer's list", disputes, "description dispute input params result")
	s.shows("the reviewer's page", s.outsiders["a reviewer"].page("/workspace/staff/disputes"), "description dispute input params result")

	s.end()
	s.keptFromOutsiders("ended")
	s.shownTo(s.buyer, s.bought, "dispute input result ruling")

	scraped := s.ask(http.MethodGet, strings.TrimSuffix(s.MetricsURL, "/metrics")+"/metrics", "").body
	s.Stop()
	for _, what := range slices.Sorted(maps.Keys(streams)) {
		text := streams[what]()
		s.shows(what, text, "")
		s.namesNoHiddenGig(what, text)
		if strings.HasPrefix(what, "the events for") && !strings.Contains(text, s.listed.buyer.Gig) {
			t.Errorf("%s lack the listed gig: %s", what, text)
		}
	}
	for what, text := range map[string][2]string{"the buyer's own events": {own(), s.bought.buyer.Gig}, "the metrics": {scraped, "GetGig"}, "the log": {s.Logs(), "GetGig"}} {
		if s.shows(what, text[0], ""); !strings.Contains(text[0], text[1]) {
			t.Errorf("%s lack %s, so they may not have been read", what, text[1])
		}
	}
}

func (s *secrets) finish() {
	s.claim()
	s.deliverAll()
	s.disputeAll()
	s.end()
}

func TestAPrivateGigsReceiptHasSaltedDigests(t *testing.T) {
	s := withSecrets(t)
	s.finish()
	digest := func(salt, content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(salt+content))) }
	salts := map[string]bool{}
	for d, brief := range map[*deal]string{
		s.listed: "Add two numbers\x00About " + marker + "description\x00computation\x00" + markedJSON("params") + "\x00",
		s.bought: "Shout\x00" + s.seenBy(s.bought.buyer).GetDescription() + "\x00custom\x00" + `{"input":` + markedJSON("input") + "}\x00",
	} {
		receipt, err := s.GetGigReceipt(s.Ctx, &pb.GetGigReceiptRequest{Id: d.buyer.Gig})
		s.OK(err)
		result, err := s.Result(d.buyer)
		s.OK(err)
		claims, briefSalt := receipt.GetClaims(), s.seenBy(d.buyer).GetBriefSalt()
		if claims.GetBriefDigest() != digest(briefSalt, brief) || claims.GetResultDigest() != digest(result.GetSalt(), markedJSON("result")) {
			t.Errorf("the receipt of %s is %v", d.name, claims)
		}
		for _, salt := range []string{briefSalt, result.GetSalt()} {
			if len(salt) < 22 || salts[salt] || strings.Contains(receipt.String(), salt) {
				t.Errorf("the salt %q of %s is short, shared or public", salt, d.name)
			}
			salts[salt] = true
		}
	}
}

// stored gives the bytes of every file in the data folder.
func (s *secrets) stored() string {
	var all strings.Builder
	folder := os.DirFS(s.Config().Data)
	s.OK(fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, path)
		all.Write(data)
		return err
	}))
	return all.String()
}

func TestPrivateContentIsInNoFileAfterTheRetention(t *testing.T) {
	s := withSecrets(t, servertest.OnSQLite, func(c *server.Config) { c.ResultRetention = 2 * time.Hour })
	s.finish()
	ordered := func(what string) *pb.CreateOrderRequest {
		// It is long enough to spill over several of the database's pages.
		return &pb.CreateOrderRequest{Task: party.GigRequest("", privately, func(g *task) { g.TaskParams = markedJSON(strings.Repeat(what+" "+marker, 2000) + what) }).GetPayload()}
	}
	s.payOrder(ordered("unclaimed"))
	s.placeOrder(ordered("unpaid"))
	s.placeOrder(&pb.CreateOrderRequest{Purchase: s.seller.Purchase(markedJSON("unsigned"))})
	s.Advance(31 * time.Minute) // the unclaimed gig expires
	before := strings.Fields(markers(s.stored()))
	for what := range strings.FieldsSeq("description params input order result ruling unclaimed unpaid unsigned") {
		if !slices.Contains(before, what) {
			t.Errorf("the search doesn't find the %s while it is kept", what)
		}
	}
	s.Advance(2 * time.Hour)
	s.Advance(11 * time.Second) // the log is emptied again, of the names of files
	s.shows("the data folder", s.stored(), "")
	if page := (prober{board: s.board, Party: s.buyer}).page("/gigs/" + s.bought.buyer.Gig); !strings.Contains(page.body, "has been erased") {
		t.Errorf("the buyer's page is %s", page.body)
	}
}

func TestTheConsoleSaysWhatIsPrivateAndOffersTheNewScopes(t *testing.T) {
	s := withSecrets(t)
	s.claim()
	s.deliverAll()
	s.PostAs(party.New(), privately)
	nobody, buyer := s.outsiders["nobody"], prober{board: s.board, Party: s.buyer}
	for want, page := range map[string]answer{
		"The brief is private":           nobody.page("/"),
		"only its buyer and its worker":  nobody.page("/gigs/" + s.listed.buyer.Gig),
		"You see this because":           buyer.page("/gigs/" + s.listed.buyer.Gig),
		"The seller of <a":               buyer.page("/gigs/" + s.bought.buyer.Gig),
		marker + "decline":               buyer.page("/gigs/" + s.declined.buyer.Gig),
		`name="scopes" value="gig:sell"`: s.outsiders["a stranger"].page("/workspace/hub/developers"),
		`value="gig:manage"`:             s.outsiders["a stranger"].page("/workspace/hub/developers"),
	} {
		if !strings.Contains(page.body, want) {
			t.Errorf("want %q in %s", want, page.body)
		}
	}
}
