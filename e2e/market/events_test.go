package market_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/x402"
)

// A feed reads Server-Sent Events as a browser does.
type feed struct {
	m      *market
	lines  *bufio.Scanner
	close  func() error
	lastID string
	text   strings.Builder
}

type event struct {
	Gig     string `json:"gig_id"`
	State   string `json:"lifecycle_state"`
	Version int32  `json:"lifecycle_version"`
	Reward  string `json:"reward_status"`
}

func (m *market) subscribe(query, lastID string) *feed {
	m.T.Helper()
	req, err := http.NewRequestWithContext(m.Ctx, http.MethodGet, m.URL+"/v1/events"+query, nil)
	m.OK(err)
	req.Close = true
	req.Header.Set("Accept", "text/event-stream")
	if lastID != "" {
		req.Header.Set("Last-Event-ID", lastID)
	}
	resp, err := new(http.Transport).RoundTrip(req)
	m.OK(err)
	m.T.Cleanup(func() { _ = resp.Body.Close() })
	equal(m.T, "the status", resp.StatusCode, 200)
	equal(m.T, "the media type", strings.Split(resp.Header.Get("Content-Type"), ";")[0], "text/event-stream")
	return &feed{m: m, lines: bufio.NewScanner(resp.Body), close: resp.Body.Close, lastID: lastID}
}

// block reads up to a blank line, and gives the data if there was any.
func (f *feed) block() (data string) {
	f.m.T.Helper()
	for f.lines.Scan() {
		line := f.lines.Text()
		f.text.WriteString(line)
		switch field, value, _ := strings.Cut(line, ":"); {
		case line == "":
			return data
		case field == "id":
			f.lastID = strings.TrimPrefix(value, " ")
		case field == "data":
			data += value
		}
	}
	f.m.T.Fatalf("the event stream ended: %v", f.lines.Err())
	return ""
}

func (f *feed) next() (e event) {
	f.m.T.Helper()
	data := f.block()
	for data == "" {
		data = f.block()
	}
	f.m.OK(json.Unmarshal([]byte(data), &e))
	return e
}

func TestEventsTellAGigsWholeStoryAndNothingPrivate(t *testing.T) {
	m := open(t)
	m.PostAs(wallet())
	f := m.subscribe("", "")
	buyer, worker := m.delivered()
	m.Act(buyer, dispute)
	m.OK(m.rule(buyer.Gig, pay))

	for i, want := range []string{
		"DISCOVERABLE OFFERED", "CLAIMED OFFERED", "TUNNEL_GRANTED OFFERED", "TUNNEL_GRANTED AUTHORIZED",
		"IN_PROGRESS AUTHORIZED", "DELIVERED AUTHORIZED", "DELIVERED DISPUTED", "COMPLETED AUTHORIZED", "CLOSED PAID",
	} {
		state, reward, _ := strings.Cut(want, " ")
		equal(t, "the event", f.next(), event{buyer.Gig, state, int32(i + 1), reward})
	}
	for _, private := range []string{buyer.Grant, worker.Grant, worker.Token, "buyer alone", complaint, "Checked the sum"} {
		equal(t, private+" in the stream", strings.Contains(f.text.String(), private), false)
	}
}

func TestEventsAreFilteredByGigAndByType(t *testing.T) {
	m := open(t)
	watched := m.PostAs(wallet())
	byGig, byType := m.subscribe("?gig_id="+watched.Gig, ""), m.subscribe("?task_type=custom", "")
	m.PostAs(wallet())
	custom := m.PostAs(wallet(), ofType(pb.TaskType_TASK_TYPE_CUSTOM))
	m.Act(watched, cancellation)
	equal(t, "the gig's event", byGig.next(), event{watched.Gig, "CANCELLED", 2, ""})
	equal(t, "the type's event", byType.next(), event{custom.Gig, "DISCOVERABLE", 1, ""})
}

func TestAGigWhoseFeeFailedMakesNoEvent(t *testing.T) {
	m := open(t)
	f := m.subscribe("", "")
	m.faults.AnswerNextSettle(facilitatortest.Refusal(x402.ReasonFunds), nil)
	m.refused(errOf(m.TryPost(wallet())), 402, "PAYMENT_FAILED")
	gig := m.PostAs(wallet()).Gig
	equal(t, "the first event", f.next(), event{gig, "DISCOVERABLE", 1, ""})
}

func TestLastEventIDResumesWithNoGapAndNoRepeat(t *testing.T) {
	const posters, each = 4, 30
	m := open(t, free)
	m.PostAs(wallet())
	// Even a stream that is cut before its first event knows where it was.
	f := m.subscribe("", "")
	f.block()
	m.OK(f.close())
	early := m.PostAs(wallet())
	m.Restart()
	f = m.subscribe("", f.lastID)
	equal(t, "the event that was missed", f.next().Gig, early.Gig)

	var wg sync.WaitGroup
	defer wg.Wait()
	for range posters {
		wg.Go(func() {
			for range each {
				posted, err := m.TryPost(wallet())
				if err == nil {
					_, err = m.TryClaim(wallet(), posted.GetGig().GetGigId())
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	start, versions := f.lastID, map[string]int32{}
	var seen []event
	for i := range 3 * posters * each {
		if i%7 == 0 {
			m.OK(f.close())
			f = m.subscribe("", f.lastID)
		}
		e := f.next()
		versions[e.Gig]++
		equal(t, "the version", e.Version, versions[e.Gig])
		seen = append(seen, e)
	}
	equal(t, "the number of gigs", len(versions), posters*each)

	// A browser reconnects to the URL that it began with, so the header has to win.
	f = m.subscribe("?after=0", start)
	for _, want := range seen {
		equal(t, "the event on replay", f.next(), want)
	}
}
