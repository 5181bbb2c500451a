package store

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm/schema"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/offering"
)

// sold is an offering with what ranks it.
type sold struct {
	*offering.Offering
	n, buyers int
}

func hasWords(text, search string) bool {
	return !slices.ContainsFunc(strings.Fields(search), func(word string) bool { return !strings.Contains(text, word) })
}

// expected is the plain model of a search.
func expected(all []sold, f OfferingFilter, now time.Time) []string {
	headline := func(o sold) string { return o.Name + " " + o.Terms.Title + " " + string(o.Terms.Tags) }
	found := slices.DeleteFunc(slices.Clone(all), func(o sold) bool {
		listed := o.Status == offering.Active && now.Sub(o.OnlineUntil) < offering.ListedFor || f.Seller != "" && f.Name != "" && o.Status != offering.Removed
		return !listed || !hasWords(headline(o)+" "+o.Terms.Description, f.Words) || f.Tag != "" && !o.Terms.Tags.Has(f.Tag) ||
			cmp.Or(f.Name, o.Name) != o.Name || cmp.Or(f.Seller, o.Seller) != o.Seller ||
			f.MaxPrice != nil && o.Terms.PriceAmount > *f.MaxPrice || f.Online != nil && *f.Online != o.Online(now)
	})
	key := func(o sold) string {
		return fmt.Sprintf("%t %t %04d %04d", o.Online(now), hasWords(headline(o), f.Words), o.buyers, o.n)
	}
	slices.SortFunc(found, func(a, b sold) int { return strings.Compare(key(b), key(a)) })
	ids := make([]string, len(found))
	for i, o := range found {
		ids[i] = o.ID
	}
	return ids
}

func randomTerms(random *rand.Rand) offering.Terms {
	return offering.Terms{
		Title: pick(random, "plain", "plain", "plain", "common", "common rare"), Description: pick(random, "common", "common", "rare", "common rare", "other"),
		Tags: pick[gig.Set](random, "", "text", "text-plus", "law text"), PriceAmount: money.Amount(random.IntN(1000)), InputSchema: "{}",
	}
}

func TestOfferingsComeInOrderWhetherOrNotTheSweeperHasRun(t *testing.T) {
	s, random, now := openStore(t), rand.New(rand.NewPCG(1, 2)), time.Now()
	s.options.Now = func() time.Time { return now }
	all := make([]sold, 900)
	// change gives an offering other terms, status, buyers and presence, in the ways that the services do.
	change := func(tx *Tx, o *sold) error {
		status, until := pick(random, offering.Active, offering.Active, offering.Active, offering.Active, offering.Paused, offering.Removed),
			tx.Now.Add(pick(random, time.Minute, time.Hour, time.Hour, 0, -time.Hour, time.Minute-offering.ListedFor, -offering.ListedFor))
		o.buyers = pick(random, 0, 0, 1, random.IntN(50))
		err := errors.Join(o.Publish(randomTerms(random), 0, tx.Now), o.SetStatus(status, tx.Now), tx.SaveOffering(o.Offering), tx.SetOnline(until, o.ID),
			tx.db.Exec("UPDATE offerings SET buyers = ? WHERE id = ?", o.buyers, o.ID).Error)
		o.OnlineUntil = until
		return err
	}
	check(t, s.Update(t.Context(), func(tx *Tx) (err error) {
		for n := 0; err == nil && n < len(all); n++ {
			all[n] = sold{Offering: &offering.Offering{ID: fmt.Sprint("id", n), Seller: fmt.Sprint("seller", n/30), Name: fmt.Sprint("n", n%30)}, n: n}
			err = change(tx, &all[n])
		}
		return err
	}))
	compare := func(when string) {
		view := s.View(t.Context())
		for range 50 {
			f := OfferingFilter{
				Words: pick(random, "", "", "comm", "rare", "rare common", "text", "absent"), Tag: pick(random, "", "", "", "text", "law"),
				Name: pick(random, "", "", "", "", "n1", "n' %"), Seller: pick(random, "", "", "", "seller3"), Online: pick(random, nil, nil, new(true), new(false)),
				MaxPrice: pick(random, nil, nil, new(money.Amount(20)), new(money.Amount(600))),
			}
			var got []string
			for page := (Page{Limit: pick[int32](random, 7, 100)}); ; {
				found, next, err := view.SearchOfferings(f, page)
				if err != nil || next != "" && len(found) != int(page.Limit) || len(found) > 0 && found[0].Terms.InputSchema != "" {
					t.Fatalf("%s, %+v: a page has %d, %v", when, f, len(found), err)
				}
				if got, page.Token = append(got, each(found, func(o *offering.Offering) string { return o.ID })...), next; next == "" {
					break
				}
			}
			if want := expected(all, f, view.Now); !slices.Equal(got, want) {
				t.Fatalf("%s, %+v finds\n%v, want\n%v", when, f, got, want)
			}
		}
		want := expected(slices.DeleteFunc(slices.Clone(all), func(o sold) bool { return o.Terms.PriceAmount == 0 }), OfferingFilter{Online: new(true)}, view.Now)
		found, total, err := view.PricedOnline("", nil, 5, 20)
		if got := each(found, func(o *offering.Offering) string { return o.ID }); !slices.Equal(got, want[5:25]) || total != int64(len(want)) {
			t.Fatalf("%s, the priced are %v of %d, %v, want %v of %d", when, got, total, err, want[5:25], len(want))
		}
	}
	compare("at first")
	now = now.Add(2 * time.Minute)
	compare("before the sweep")
	check(t, s.Prune(t.Context(), Retention{}))
	var behind int64
	check(t, s.readers.Table("offerings").Where("presence = 0 AND online_until <= ?", now.UnixMilli()).Count(&behind).Error)
	if compare("after the sweep"); behind > 0 {
		t.Errorf("the sweeper left %d offerings among the online", behind)
	}
	check(t, s.Update(t.Context(), func(tx *Tx) (err error) {
		for n := 0; err == nil && n < len(all); n += 3 {
			if all[n].Offering, err = tx.Offering(all[n].ID); err == nil {
				err = change(tx, &all[n])
			}
		}
		return err
	}))
	compare("after changes")
}

func TestSignOfLifeWritesOnlyItsOffering(t *testing.T) {
	s := catalogue(t, 1000)
	// SQLite counts the rows that triggers change too, and PostgreSQL gives each version of a row its own place.
	first, second := "SELECT total_changes() + 1", "SELECT total_changes()"
	if s.options.URL != "" {
		first = "SELECT CAST(ctid AS TEXT) FROM listings WHERE seq = 1"
		second = first
	}
	check(t, s.Update(t.Context(), func(tx *Tx) error { return tx.SetOnline(tx.Now.Add(time.Minute), "model0") }))
	check(t, s.Update(t.Context(), func(tx *Tx) error {
		var before, after string
		err := errors.Join(tx.db.Raw(first).Scan(&before).Error,
			tx.SetOnline(tx.Now.Add(time.Hour), "model0"), tx.db.Raw(second).Scan(&after).Error)
		if before != after {
			t.Errorf("the listing was written: %s, then %s", before, after)
		}
		return err
	}))
}

// catalogue makes so many offerings, 50 to a seller, from 1,000 texts. One in five is online.
// Each has 35 words of a vocabulary of 5,000, and "service" in its description. Nine in
// ten have "text" in the title, one in 50 has "legal" and one in 1,000 has "rare".
func catalogue(t testing.TB, count int) *Store {
	const models = 1000
	s, random := openStore(t), rand.New(rand.NewPCG(1, 2))
	vocabulary := rand.NewZipf(random, 1.1, 4, 4999)
	text := func(words int) (text string) {
		for range words {
			text += fmt.Sprintf(" w%x", 0x10000+vocabulary.Uint64()*7919%0xf0000)
		}
		return text
	}
	check(t, s.Update(t.Context(), func(tx *Tx) (err error) {
		for n := 0; err == nil && n < models; n++ {
			only := func(when bool, word string) string { return map[bool]string{true: word}[when] }
			o := &offering.Offering{ID: fmt.Sprint("model", n), Seller: fmt.Sprint("first", n/50), Name: fmt.Sprint("name-", n)}
			err = errors.Join(o.Publish(offering.Terms{
				Title: only(n%10 > 0, "Text") + text(4), Description: "A service" + only(n%50 == 1, " legal") + only(n == 1, " rare") + text(31),
				Tags: gig.Set(fmt.Sprint("tag", n%37)), PriceAmount: 1000, InputSchema: `{"description":"` + strings.Repeat("x", 1000) + `"}`,
			}, 0, tx.Now), tx.SaveOffering(o))
		}
		return err
	}))
	for round := 1; round < count/models; round++ {
		mixed := fmt.Sprintf("(seq + %d) * 2654435761 %% 4294967291", round*models)
		differing := map[string]string{
			"id": fmt.Sprintf("id || '-%d'", round), "seller": fmt.Sprintf("seller || '-%d'", round), "price_amount": "1000 + " + mixed + " % 99991",
			"online_until": "online_until + CASE WHEN " + mixed + " % 5 = 0 THEN 86400000 ELSE 0 END",
		}
		values := each(offeringColumns().fields, func(f *schema.Field) string { return cmp.Or(differing[f.DBName], f.DBName) })
		check(t, s.Update(t.Context(), func(tx *Tx) error {
			return errors.Join(tx.db.Exec(fmt.Sprintf(`INSERT INTO offerings (%s, buyers, presence)
				SELECT %s, 1000 / (1 + %s %% 9973), CASE WHEN %[3]s %% 5 = 0 THEN 0 ELSE 1 END FROM offerings WHERE seq <= %d ORDER BY seq`,
				offeringColumns().list, strings.Join(values, ", "), mixed, models)).Error,
				tx.db.Exec(fmt.Sprintf(`INSERT INTO listings (seq, presence, buyers, price_amount, terms) SELECT o.seq, o.presence, o.buyers, o.price_amount, terms
				FROM offerings AS o JOIN listings ON listings.seq = o.seq - %d WHERE o.seq > %[1]d ORDER BY o.presence, o.buyers DESC, o.seq DESC`, round*models)).Error)
		}))
	}
	if s.options.URL != "" {
		check(t, s.readers.Exec("VACUUM ANALYZE offerings, listings").Error)
	}
	return s
}

// offeringSearches are of a catalogue. Those that are named "miss" find nothing.
var offeringSearches = []struct {
	name   string
	filter OfferingFilter
}{
	{"no filter", OfferingFilter{}},
	{"a word in every description", OfferingFilter{Words: "services"}},
	{"a word in most titles", OfferingFilter{Words: "text"}},
	{"two common prefixes", OfferingFilter{Words: "te serv"}},
	{"a word that one in 50 has", OfferingFilter{Words: "legal"}},
	{"a word that one in 1000 has", OfferingFilter{Words: "rare"}},
	{"a tag", OfferingFilter{Tag: "tag7"}},
	{"a common word and a tag", OfferingFilter{Words: "service", Tag: "tag7"}},
	{"a common word, offline", OfferingFilter{Words: "service", Online: new(false)}},
	{"a price that one in 50 meets", OfferingFilter{MaxPrice: new(money.Amount(3000))}},
	{"a common word and that price", OfferingFilter{Words: "service", MaxPrice: new(money.Amount(3000))}},
	{"a name", OfferingFilter{Name: "name-7"}},
	{"a seller", OfferingFilter{Seller: "first7"}},
	{"miss by word", OfferingFilter{Words: "service absent"}},
	{"miss by tag", OfferingFilter{Words: "service", Tag: "absent"}},
	{"miss by name", OfferingFilter{Name: "absent"}},
	{"miss by seller", OfferingFilter{Seller: "absent"}},
	{"miss by price", OfferingFilter{Words: "service", MaxPrice: new(money.Amount(999))}},
}

func searchCatalogue(t testing.TB, s *Store, name string, f OfferingFilter) {
	if found, _, err := s.View(t.Context()).SearchOfferings(f, Page{}); err != nil || (len(found) == 0) != strings.HasPrefix(name, "miss") {
		t.Fatalf("%s finds %d, %v", name, len(found), err)
	}
}

func TestSearchReadsOnlyAPartOfTheOfferings(t *testing.T) {
	s := catalogue(t, 6000)
	plans := watchPlans(t, s)
	for _, c := range offeringSearches {
		for statement, plan := range plans(func() { searchCatalogue(t, s, c.name, c.filter) }) {
			if strings.Contains(plan, "SCAN offerings") || strings.Contains(plan, "SCAN listings") ||
				strings.HasPrefix(c.name, "miss") && thousandsOfRows.MatchString(plan) {
				t.Errorf("%s reads them all: %s%s", c.name, statement, plan)
			}
		}
	}
}

func BenchmarkOfferings(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprintf("offerings=%d", count), func(b *testing.B) {
			s := catalogue(b, count)
			for _, c := range offeringSearches {
				b.Run(c.name, func(b *testing.B) { loopOnCPU(b, func() { searchCatalogue(b, s, c.name, c.filter) }) })
			}
			b.Run("the Bazaar's list", func(b *testing.B) {
				loopOnCPU(b, func() {
					_, _, err := s.View(b.Context()).PricedOnline("", nil, 0, 20)
					check(b, err)
				})
			})
		})
	}
}
