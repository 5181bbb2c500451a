package sales_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/testing/party"
)

// bazaarPage has the fields of the x402 specification, section 8.
type bazaarPage struct {
	X402Version int `json:"x402Version"`
	Items       []struct {
		Resource    string                     `json:"resource"`
		Type        string                     `json:"type"`
		X402Version int                        `json:"x402Version"`
		Accepts     json.RawMessage            `json:"accepts"`
		LastUpdated time.Time                  `json:"lastUpdated"`
		Extensions  map[string]json.RawMessage `json:"extensions"`
	} `json:"items"`
	Pagination map[string]int `json:"pagination"`
}

func (b board) bazaar(t *testing.T, query string) (page bazaarPage) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, b.URL+"/v1/x402/discovery/resources?"+query, nil)
	b.OK(err)
	reply, err := http.DefaultClient.Do(req)
	b.OK(err)
	defer reply.Body.Close()
	if b.OK(json.NewDecoder(reply.Body).Decode(&page)); page.X402Version != 2 || page.Items == nil || len(page.Pagination) != 3 {
		t.Fatalf("%q gave %d %+v", query, reply.StatusCode, page)
	}
	return page
}

// timeless makes every maxTimeoutSeconds alike, since it may differ by a second from call to call.
func timeless(text string) string {
	return regexp.MustCompile(`"maxTimeoutSeconds":[1-9]\d*`).ReplaceAllString(text, `"maxTimeoutSeconds":1`)
}

func TestBazaarListsWhatCanBeBoughtNowOnItsChallengesTerms(t *testing.T) {
	b := start(t)
	older, newer := b.Sell(), b.Sell()
	b.Sell(func(req *pb.PublishOfferingRequest) { req.PriceAmount = "0" })
	b.Publish(party.New())
	paused := b.Sell()
	b.OK(errOf(b.PauseOffering(b.WithToken(paused.Party), &pb.PauseOfferingRequest{Id: paused.Offering.GetOfferingId()})))

	page := b.bazaar(t, "limit=1&offset=1")
	if p := page.Pagination; len(page.Items) != 1 || p["limit"] != 1 || p["offset"] != 1 || p["total"] != 2 {
		t.Fatalf("the second page is %+v", page)
	}
	item := page.Items[0]
	_, _, challenge := b.post(strings.TrimPrefix(item.Resource, b.URL), `{"input":"hello"}`)
	if item.Resource != older.Offering.GetBuyUrl() || item.Type != "http" || item.X402Version != 2 || !item.LastUpdated.Equal(older.Offering.GetUpdatedAt().AsTime()) ||
		!strings.Contains(timeless(challenge), timeless(`"accepts":`+string(item.Accepts))) || !strings.Contains(challenge, `"bazaar":`+string(item.Extensions["bazaar"])+"}") {
		t.Errorf("the item is %s of %s with %s %s, and its challenge %s", item.Resource, item.LastUpdated, item.Accepts, item.Extensions, challenge)
	}

	var accepts []struct{ Network string }
	b.OK(json.Unmarshal(item.Accepts, &accepts))
	for query, want := range map[string]int{
		"": 2, "type=http&scheme=exact&extensions=bazaar&network=" + accepts[0].Network: 2, "payTo=" + strings.ToLower(newer.Address): 1,
		"type=mcp": 0, "scheme=upto": 0, "network=eip155:1": 0, "extensions=other": 0, "payTo=nobody": 0,
	} {
		if page := b.bazaar(t, query); len(page.Items) != want || page.Pagination["total"] != want {
			t.Errorf("%q gives %+v, want %d", query, page, want)
		}
	}
	b.Advance(offering.OnlineFor)
	if page := b.bazaar(t, ""); len(page.Items) > 0 {
		t.Errorf("with every seller offline it gives %+v", page)
	}
}
