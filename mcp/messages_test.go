package mcp_test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/testing/servertest"
)

type framePage struct {
	Frames []struct {
		Text, Stream string
		Binary       []byte
		Seq          json.Number
	}
	Cut        string
	NextOffset int `json:"next_offset"`
}

// talking gives the two parties of a claimed gig.
func talking(t *testing.T) (buyer, worker *agent) {
	t.Helper()
	s := servertest.Start(t)
	buyer, worker = newAgent(t, s), newAgent(t, s)
	buyer.do("post_gig", buyer.posting(""))
	worker.claim(buyer.gig)
	return buyer, worker
}

func (a *agent) receive(more string) framePage {
	a.t.Helper()
	return decode[framePage](a.t, a.on("receive_messages", `,"wait_seconds":0`+more).fits(a.t).Content[0].Text)
}

func TestLargeMessagesComeInPartsThatAddUp(t *testing.T) {
	t.Parallel()
	buyer, worker := talking(t)
	blob := bytes.Repeat([]byte{0xff, 0, 7, 9}, 16_384)
	sent := []string{strings.Repeat("a", 30_000), strings.Repeat("b", 30_000), strings.Repeat("é\x01😀\"", 8192), strings.Repeat("c", 65_536), "end"}
	for _, text := range sent {
		quoted, _ := json.Marshal(text)
		worker.on("send_message", `,"text":`+string(quoted))
	}
	worker.on("send_message", `,"binary":"`+base64.StdEncoding.EncodeToString(blob)+`"`)

	// The offset of a message that has been read must not skip the start of the next.
	got, begun, offset := []string{}, "", 0
	for page := buyer.receive(""); len(page.Frames) > 0; page = buyer.receive(fmt.Sprintf(`,"offset":%d`, offset)) {
		for _, f := range page.Frames {
			if begun += f.Text + string(f.Binary); page.NextOffset == 0 {
				got, begun = append(got, begun), ""
			}
		}
		offset = cmp.Or(page.NextOffset, offset)
	}
	if !slices.Equal(got, append(sent, string(blob))) {
		t.Errorf("got %d messages: %.20q", len(got), got)
	}
}

func TestMessagesThatDoNotFitWaitForTheNextCall(t *testing.T) {
	t.Parallel()
	buyer, worker := talking(t)
	for _, letter := range []string{"a", "b", "c"} {
		worker.on("send_message", `,"text":"`+strings.Repeat(letter, 31_000)+`"`)
	}
	first, again := buyer.receive(`,"acknowledge":true`), buyer.receive(`,"acknowledge":true`)
	if !strings.Contains(first.Cut, "receive_messages") || !reflect.DeepEqual(first, again) {
		t.Fatalf("a message that wasn't acknowledged is not given again, or %q tells of no more", first.Cut)
	}
	rest := buyer.on("receive_messages", fmt.Sprintf(`,"whole":true,"ack":{"stream":%q,"seq":%s}`, first.Frames[0].Stream, first.Frames[0].Seq))
	rest.says(t, strings.Repeat("b", 31_000)).lacks(t, strings.Repeat("a", 100))
}
