package mission

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/refusal"
)

const (
	artifact                = "https://example.com/a"
	invalid  refusal.Reason = "INVALID_REQUEST"
)

var (
	start    = time.Unix(1000, 0)
	ann, bob = secret.Sum("ann"), secret.Sum("bob")
	brief    = Brief{Title: "Walk", Category: " Field Work ", Text: "Go", Deliverable: "A photo", Criteria: []string{"a", "b"}}
)

type step func(*Mission) error

func take(token secret.Digest) step {
	return func(m *Mission) error { return m.Take(token, " Name ", start) }
}

func submit(token secret.Digest, url string) step {
	return func(m *Mission) error { return m.Submit(token, url, start) }
}

func decide(reviewer string, v Verdict) step {
	return func(m *Mission) error { return m.Decide(reviewer, v, "note", start) }
}

func release(m *Mission) error { return m.Release(ann, start) }

func wait(d time.Duration) step {
	return func(m *Mission) error {
		m.Advance(start.Add(d))
		return nil
	}
}

// histories lead to every situation that a mission can be in.
var histories = map[string][]step{
	"new":       nil,
	"claimed":   {take(ann)},
	"lapsed":    {take(ann), wait(24 * time.Hour)},
	"submitted": {take(ann), submit(ann, artifact)},
	"completed": {take(ann), submit(ann, artifact), decide("reviewer", Accept)},
	"reopened":  {take(ann), submit(ann, artifact), decide("reviewer", Reopen)},
	"bob's":     {take(ann), submit(ann, artifact), decide("reviewer", Reopen), take(bob)},
}

func after(t *testing.T, history string) *Mission {
	t.Helper()
	m, err := New(7, "Walk", brief, "publisher", start)
	if err != nil {
		t.Fatal(err)
	}
	m.WorkID = "W"
	for _, s := range histories[history] {
		if err := s(m); err != nil {
			t.Fatalf("%s: %v", history, err)
		}
	}
	return m
}

func TestEveryStepInEverySituation(t *testing.T) {
	type outcomes map[string]Status
	for name, c := range map[string]struct {
		step    step
		leadsTo outcomes
		// refusals are those that differ from the usual one.
		usual    error
		refusals map[string]error
	}{
		"take":   {take(bob), outcomes{"new": Claimed, "lapsed": Claimed, "reopened": Claimed}, refusal.WrongState, nil},
		"submit": {submit(ann, "https://EXAMPLE.com/a"), outcomes{"claimed": InReview, "submitted": InReview, "completed": Completed}, errClaimInvalid, nil},
		"submit another": {
			submit(ann, artifact+"2"), outcomes{"claimed": InReview}, errClaimInvalid,
			map[string]error{"submitted": refusal.WrongState, "completed": refusal.WrongState},
		},
		"submit a bad URL": {submit(ann, "ftp://example.com"), nil, errClaimInvalid, map[string]error{"claimed": invalid, "submitted": invalid, "completed": invalid}},
		"submit as bob":    {submit(bob, artifact), outcomes{"bob's": InReview}, errClaimInvalid, nil},
		"submit as nobody": {submit("", artifact), nil, errClaimInvalid, nil},
		"accept":           {decide("reviewer", Accept), outcomes{"submitted": Completed}, refusal.WrongState, nil},
		"reopen":           {decide("reviewer", Reopen), outcomes{"submitted": Open}, refusal.WrongState, nil},
		"release": {
			release, outcomes{"claimed": Open, "lapsed": Open, "reopened": Open, "bob's": Claimed}, refusal.WrongState,
			map[string]error{"new": errClaimInvalid},
		},
		"edit": {
			func(m *Mission) error { return m.Edit("publisher", brief, start) },
			outcomes{"new": Open, "lapsed": Open, "reopened": Open}, refusal.WrongState, nil,
		},
		"edit as another": {func(m *Mission) error { return m.Edit("reviewer", brief, start) }, nil, refusal.NotPermitted, nil},
		"withdraw": {
			func(m *Mission) error { return m.Withdraw("why", start) },
			outcomes{"new": Withdrawn, "claimed": Withdrawn, "lapsed": Withdrawn, "submitted": Withdrawn, "reopened": Withdrawn, "bob's": Withdrawn},
			refusal.WrongState, nil,
		},
		"accept as publisher": {decide("publisher", Accept), nil, refusal.NotPermitted, nil},
	} {
		for history := range histories {
			m, before := after(t, history), after(t, history)
			err := c.step(m)
			want, permitted := c.leadsTo[history]
			refused, unusual := c.refusals[history]
			if !unusual && !permitted {
				refused = c.usual
			}
			if !errors.Is(err, refused) || permitted && m.Status != want || !permitted && !reflect.DeepEqual(m, before) {
				t.Errorf("%s, when %s: %v, want %v; left %+v", name, history, err, refused, m)
			}
			if m.LapsesAt.IsZero() == (m.Status == Claimed) || m.Digest() != before.Digest() {
				t.Errorf("%s, when %s, left %+v", name, history, m)
			}
		}
	}
}

func TestOnlyAClaimLapsesAndAlikeWheneverItIsNoticed(t *testing.T) {
	for history := range histories {
		for _, d := range []time.Duration{24*time.Hour - 1, 24 * time.Hour, 1000 * time.Hour} {
			m, want := after(t, history), after(t, history)
			if want.Status == Claimed && d >= 24*time.Hour {
				want.Status, want.LapsesAt, want.UpdatedAt = Open, time.Time{}, start.Add(24*time.Hour)
			}
			if m.Advance(start.Add(d)); !reflect.DeepEqual(m, want) {
				t.Errorf("%s, after %v: %+v", history, d, m)
			}
		}
	}
}

func TestAFormerHolderLearnsThatItsClaimHasEnded(t *testing.T) {
	for history, want := range map[string]bool{"claimed": true, "submitted": true, "completed": true, "lapsed": false, "reopened": false, "bob's": false} {
		if holds, err := after(t, history).Holds(ann); holds != want || err != nil {
			t.Errorf("%s: %v, %v", history, holds, err)
		}
	}
}

func TestEachReaderSeesOnlyItsOwnPart(t *testing.T) {
	type view struct{ work, name, artifact, note string }
	public, staff, holder := Reader{}, Reader{Staff: true}, Reader{Token: ann}
	for _, c := range []struct {
		history string
		reader  Reader
		want    view
	}{
		{"new", public, view{}},
		{"lapsed", public, view{}},
		{"lapsed", holder, view{name: "Name"}},
		{"submitted", public, view{name: "Name"}},
		{"submitted", Reader{Token: bob}, view{name: "Name"}},
		{"submitted", holder, view{name: "Name", artifact: artifact}},
		{"submitted", staff, view{work: "W", name: "Name", artifact: artifact}},
		{"completed", public, view{name: "Name", artifact: artifact}},
		{"reopened", public, view{}},
		{"reopened", staff, view{work: "W", note: "note"}},
		{"bob's", holder, view{name: "Name", note: "note"}},
		{"bob's", Reader{Token: bob}, view{name: "Name"}},
	} {
		m := after(t, c.history)
		seen := m.SeenBy(c.reader)
		got := view{work: seen.WorkID}
		if seen.Claim != nil {
			got.name, got.artifact = seen.Claim.DisplayName, seen.Claim.Artifact
		}
		if seen.Review != nil {
			got.note = seen.Review.Note
		}
		if got != c.want || !reflect.DeepEqual(m, after(t, c.history)) {
			t.Errorf("%s, to %+v: %+v, want %+v; left %+v", c.history, c.reader, got, c.want, m)
		}
	}
}

func TestASlugIsNeverTakenForAnID(t *testing.T) {
	if m := after(t, "new"); m.ID != "A6-M007" || m.Slug != "walk" || m.CategoryKey != "field work" {
		t.Errorf("the mission is %+v", m)
	}
	for slug, want := range map[string]error{"a6-m1": invalid, "A6-M007": invalid, "a6-m": nil, "a6-m1-walk": nil, "my-a6-m1": nil} {
		if _, err := New(1, slug, brief, "publisher", start); !errors.Is(err, want) {
			t.Errorf("%s: %v", slug, err)
		}
	}
}

func TestTheDigestCoversTheWholeBrief(t *testing.T) {
	seen := map[string]bool{}
	for _, m := range []Mission{
		{}, {ID: "a"}, {Brief: Brief{Title: "a"}}, {Brief: Brief{Category: "a"}}, {Brief: Brief{Text: "a"}}, {Brief: Brief{Deliverable: "a"}},
		{Brief: Brief{Criteria: []string{"ab"}}}, {Brief: Brief{Criteria: []string{"a", "b"}}},
	} {
		if seen[m.Digest()] {
			t.Errorf("%+v has another's digest", m)
		}
		seen[m.Digest()] = true
	}
}

func TestWhyAClaimEndedOutlastsLaterClaimsAndReviews(t *testing.T) {
	for want, steps := range map[Ending][]step{
		{ann, Lapsed, "", start.Add(24 * time.Hour)}: histories["lapsed"],
		{ann, Reopened, "note", start}:               histories["reopened"],
		{ann, Released, "", start}:                   {take(ann), release},
	} {
		m := after(t, "new")
		for i, s := range slices.Concat(steps, []step{take(bob), submit(bob, artifact+"?v=1"), decide("reviewer", Accept)}) {
			err := s(m)
			if got := m.EndOf(ann); err != nil || (got != nil) != (i >= len(steps)-1) || got != nil && *got != want || m.EndOf(bob) != nil {
				t.Errorf("after step %d: %+v, %v; want %+v", i, got, err, want)
			}
		}
	}
}
