package upgrade

import (
	"crypto/ecdsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestRequestsOfEveryReleasesCommandsGetTheSameAnswers(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, s *sample) {
		var now atomic.Pointer[time.Time]
		now.Store(&s.Session[0].At)
		board := servertest.Start(t, asRecorded, func(c *server.Config) { c.Now = func() time.Time { return *now.Load() } })
		r := replay{t: t, board: board, keys: []*ecdsa.PrivateKey{s.key(filepath.Join(sessionFolder, buyerHome)), s.key(filepath.Join(sessionFolder, workerHome))}}
		for _, e := range s.Session {
			now.Store(&e.At)
			r.repeat(e)
		}
	})
}

var (
	// drawn are the members of a reply that a board draws at random, and that later requests quote.
	drawn = []string{"gig_id", "token", "tokenId", "challengeId"}
	// decisive are those that a command acts on.
	decisive = []string{"lifecycle_state", "reward_status", "result", "amount", "balance", "payTo", "scheme", "success", "duplicate"}
)

// A replay sends recorded requests to another board.
type replay struct {
	t     *testing.T
	board *servertest.Server
	// keys are the recording's wallets, and message is the last that the board asked one of them to sign.
	keys    []*ecdsa.PrivateKey
	message string
	// renamed has each drawn value of the recording, followed by this board's.
	renamed []string
}

func (r *replay) rename(text string) string { return strings.NewReplacer(r.renamed...).Replace(text) }

var signature = regexp.MustCompile(`"signature":"0x\w+"`)

// signAgain answers this board's challenge in a request to sign in.
func (r *replay) signAgain(body string) string {
	for _, key := range r.keys {
		if strings.Contains(body, `"challengeId"`) && strings.Contains(r.message, party.Address(key)) {
			return signature.ReplaceAllString(body, fmt.Sprintf(`"signature":%q`, r.board.Sign(key, r.message)))
		}
	}
	return body
}

func (r *replay) repeat(e exchange) {
	req, err := http.NewRequestWithContext(r.t.Context(), e.Method, r.board.URL+r.rename(e.URI), strings.NewReader(r.signAgain(r.rename(e.Body))))
	must(r.t, err)
	for name := range e.Header {
		value := r.rename(e.Header.Get(name))
		if payment, err := base64.StdEncoding.DecodeString(value); err == nil && name == "Payment-Signature" {
			value = base64.StdEncoding.EncodeToString([]byte(r.rename(string(payment))))
		}
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultClient.Do(req)
	must(r.t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	must(r.t, err)
	if resp.StatusCode != e.Status {
		r.t.Fatalf("%s %s gives %d %s\nand gave %d %s", e.Method, e.URI, resp.StatusCode, reply, e.Status, e.Reply)
	}
	if e.Reply != "" {
		var was, is any
		must(r.t, json.Unmarshal([]byte(e.Reply), &was))
		must(r.t, json.Unmarshal(reply, &is))
		r.compare(e.Method+" "+e.URI+" ", "", was, is)
	}
}

// compare asks for every member that the release gave, with the same type. A later release may add others.
func (r *replay) compare(path, name string, was, is any) {
	if was != nil && reflect.TypeOf(was) != reflect.TypeOf(is) || slices.Contains(decisive, name) && !reflect.DeepEqual(was, is) {
		r.t.Errorf("%s is %v, and was %v", path, is, was)
		return
	}
	switch was := was.(type) {
	case map[string]any:
		for member, value := range was {
			r.compare(path+"."+member, member, value, is.(map[string]any)[member])
		}
	case []any:
		if is := is.([]any); len(is) < len(was) {
			r.t.Errorf("%s is %v, and was %v", path, is, was)
		} else {
			for i := range was {
				r.compare(fmt.Sprintf("%s[%d]", path, i), "", was[i], is[i])
			}
		}
	case string:
		if name == "message" {
			r.message = is.(string)
		} else if slices.Contains(drawn, name) && was != "" {
			r.renamed = append(r.renamed, was, is.(string))
		}
	}
}
