package console_test

import (
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestTheReferenceCanBeSearched(t *testing.T) {
	t.Parallel()
	b := open(t, servertest.Start(t))
	b.shows("/reference?q=+RULING+post", "/v1/gigs/create", "/gigs/{id}/ruling", "Bearer $TOKEN")
	b.shows("/reference?q=ruling_note", "curl", "<code>Gig</code>")
	b.shows("/reference?q=nothing+like+zebras", "<details", "No route or schema")
}

func TestTheBoardFindsNoFaultInTheFieldsOfAnExample(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	tokens := []string{
		s.SignIn(s.Reviewer, pb.Scope_SCOPE_HUB_REVIEW),
		s.SignIn(s.Operator, append([]pb.Scope{pb.Scope_SCOPE_HUB_OPERATE, pb.Scope_SCOPE_GIG_SELL, pb.Scope_SCOPE_PAYMENT_USE, pb.Scope_SCOPE_WORK_CANCEL}, own...)...),
	}
	examples := regexp.MustCompile(`curl -X (\w+) '([^']+)'[^<]*?-d '([^']+)'`).FindAllStringSubmatch(html.UnescapeString(open(t, s).ok("/reference")), -1)
	if len(examples) < 30 {
		t.Fatalf("there are %d examples with a body", len(examples))
	}
	ownValues := strings.NewReplacer("WALLET", servertest.Address(s.Reviewer), "ADDRESS", servertest.Address(servertest.NewKey()), "PROTOCOL", "mcp")
	for _, e := range examples {
		if strings.HasSuffix(e[2], "claim-next") {
			continue // it waits for a gig
		}
		for _, token := range tokens {
			req := must(http.NewRequestWithContext(t.Context(), e[1], ownValues.Replace(e[2]), strings.NewReader(e[3])))
			req.Header.Set("Authorization", "Bearer "+token)
			req.Header.Set("Content-Type", "application/json")
			res, err := http.DefaultClient.Do(req)
			if err != nil {
				t.Fatal(err)
			}
			body := must(io.ReadAll(res.Body))
			if res.Body.Close(); res.StatusCode == http.StatusBadRequest {
				t.Errorf("%s gave %s", e[0], body)
				break
			}
		}
	}
}
