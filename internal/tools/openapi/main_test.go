package main

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/gen/spec"
	"github.com/automata-board/automata/internal/transport/wire"
)

func published(t *testing.T) document {
	t.Helper()
	var doc document
	if err := json.Unmarshal(spec.OpenAPI, &doc); err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestEveryRouteIsPublishedWithItsPathVariables(t *testing.T) {
	seen := map[string]bool{}
	for path, item := range published(t).Paths {
		for _, op := range item {
			m, _ := methodOf(op.ID)
			seen[string(m.FullName())] = true
			rest := path
			for _, p := range op.Parameters {
				if p.In == "path" {
					rest = strings.Replace(rest, "{"+p.Name+"}", "", 1)
				}
			}
			if strings.Contains(rest, "{") {
				t.Errorf("%s: a variable of %s has no parameter", op.ID, path)
			}
		}
	}
	for name, m := range wire.Methods() {
		if proto.HasExtension(m.Options(), annotations.E_Http) && !seen[string(m.FullName())] {
			t.Errorf("%s isn't published", name)
		}
	}
}

func TestEveryReferenceLeadsSomewhere(t *testing.T) {
	var doc struct{ Components map[string]map[string]any }
	if err := json.Unmarshal(spec.OpenAPI, &doc); err != nil {
		t.Fatal(err)
	}
	refs := regexp.MustCompile(`"#/components/(\w+)/([^"]+)"`).FindAllStringSubmatch(string(spec.OpenAPI), -1)
	if len(refs) == 0 {
		t.Fatal("no references found")
	}
	for _, ref := range refs {
		if doc.Components[ref[1]][ref[2]] == nil {
			t.Errorf("%s leads nowhere", ref[0])
		}
	}
}

func TestStatusesAndNamesAreThoseOfTheContract(t *testing.T) {
	paths := published(t).Paths
	create := slices.Sorted(maps.Keys(paths["/v1/gigs/create"]["post"].Responses))
	if want := []int{201, 400, 402, 403, 409, 413, 429, 500, 503}; !slices.Equal(create, want) {
		t.Errorf("create answers %v, want %v", create, want)
	}
	var query []string
	for _, p := range paths["/v1/gigs/discover"]["get"].Parameters {
		query = append(query, p.Name)
	}
	if want := []string{"task_type", "min_bounty_sats", "q", "limit", "page_token", "min_reward_amount", "include_restricted", "tag", "supports", "escrow", "order"}; !slices.Equal(query, want) {
		t.Errorf("discover takes %v, want %v", query, want)
	}
}
