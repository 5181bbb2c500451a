package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/mission"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/testing/pgtest"
)

// searchedTexts have a title, a description and a tag each. The title names them in searches.
var searchedTexts = [][3]string{
	{"Translation", "Of legal papers, in C.", "law"},
	{"Translates", "Menus for the cities' cafés.", "food-and-drink"},
	{"Chinese", "我们提供专业的PDF翻译服务。", "zh"},
	{"Japanese", "英語のデータベースを翻訳します", "ja"},
	{"Korean", "영어 문서를 한영번역합니다", "ko"},
	{"Thai", "บริการแปลภาษาอังกฤษ", "th"},
	{"Accents", "RÉSUMÉ Straße Łódź ΟΔΌΣ Перевод İstanbul", "eu"},
	{"Running", "Transport by 3D internationalizationists " + strings.Repeat("x", 1500), "misc"},
}

var searches = [][2]string{
	{"Transl", "Translates Translation"}, {"translating", "Translates Translation"}, {"TRANSLATOR", "Translates Translation"},
	{"translati", "Translation"}, {"tr", "Running Translates Translation"}, {"lation", ""},
	{"run", "Running"}, {"runs", "Running"}, {"city", "Translates"}, {"paper transl", "Translation"}, {"paper menu", ""},
	{"c", "Translation"}, {"3d", "Running"}, {"internationalizationi", "Running"}, {strings.Repeat("x", 200), "Running"},
	{"law", "Translation"}, {"drinks", "Translates"}, {"food-and-drink", "Translates"},
	{"翻译", "Chinese"}, {"翻", "Chinese Japanese"}, {"务", "Chinese"}, {"翻译服务", "Chinese"}, {"译翻", ""}, {"pdf", "Chinese"}, {"ＰＤＦ翻译", "Chinese"},
	{"翻訳", "Japanese"}, {"データ", "Japanese"}, {"ﾃﾞｰﾀﾍﾞｰｽ", "Japanese"}, {"テータ", ""},
	{"번역", "Korean"}, {"문서", "Korean"}, {"\u1106\u116e\u11ab\u1109\u1165", "Korean"}, {"버", ""},
	{"แปล", "Thai"}, {"ภาษาอังกฤษ", "Thai"}, {"ภาษาไทย", ""},
	{"cafe", "Translates"}, {"CAFE\u0301S", "Translates"}, {"resume", "Accents"}, {"résumés", "Accents"}, {"STRASSE lodz", "Accents"},
	{"οδος", "Accents"}, {"ПЕРЕВ", "Accents"}, {"istanbul", "Accents"},
	{`"menus* (cafe':`, "Translates"}, {"menus OR papers", ""}, {"%", ""}, {"^#=+_", ""},
}

func addSearchedTexts(tx *Tx) error {
	for n, text := range searchedTexts {
		id, title, description, tag := fmt.Sprint("id", n), text[0], text[1], text[2]
		g := gig.New(id, gig.Brief{Title: title, Description: description, TaskType: "custom", Params: "{}"},
			gig.Terms{MaxAttempts: 1, WorkerPolicy: gig.Anyone, Tags: gig.Set(tag)}, time.Hour, gig.Request{Sender: largeBuyer}, tx.Now)
		a := agent.New(id, largeBuyer, agent.Declarations{Name: title, Description: description, Capabilities: []string{tag}}, tx.Now)
		a.Status = agent.Active
		m := &mission.Mission{ID: id, Slug: id, Status: "open", Brief: mission.Brief{Title: title, Text: description, Category: tag, Criteria: []string{"Done."}}}
		o := &offering.Offering{ID: id, Seller: largeBuyer, Name: id}
		err := errors.Join(g.Fire(gig.FeeSettled, tx.Now), tx.SaveGig(g), tx.AddAgent(a), tx.AddMission(m),
			o.Publish(offering.Terms{Title: title, Description: description, Tags: gig.Set(tag)}, 0, tx.Now), tx.SaveOffering(o))
		if err != nil {
			return err
		}
	}
	return nil
}

func offeringTitles(v View, f OfferingFilter) ([]string, error) {
	found, _, err := v.SearchOfferings(f, Page{})
	return each(found, func(o *offering.Offering) string { return o.Terms.Title }), err
}

// searchers give the titles that a search finds.
var searchers = map[string]func(v View, q string) ([]string, error){
	"gigs": func(v View, q string) (titles []string, err error) {
		listed, _, err := v.Board(BoardFilter{Words: q}, ByExpiry, Page{})
		for _, l := range listed {
			titles = append(titles, searchedTexts[l.Seq-1][0])
		}
		return titles, err
	},
	"agents": func(v View, q string) ([]string, error) {
		found, _, err := v.SearchAgents(q, "", Page{})
		return each(found, func(a *agent.Agent) string { return a.Name }), err
	},
	"missions": func(v View, q string) ([]string, error) {
		found, err := v.Missions(MissionFilter{Words: q}, 1, 50)
		return each(found, func(m *mission.Mission) string { return m.Brief.Title }), err
	},
	"offerings": func(v View, q string) ([]string, error) { return offeringTitles(v, OfferingFilter{Words: q}) },
	// These are read one by one, without the full-text index.
	"a seller's offerings": func(v View, q string) ([]string, error) {
		return offeringTitles(v, OfferingFilter{Words: q, Seller: largeBuyer})
	},
}

func TestSearchFindsFormsPrefixesAndUnspacedText(t *testing.T) {
	// written makes a board and closes it. With unindexed, it is as the migration leaves an older one.
	written := func(t *testing.T, options Options, unindexed bool) Options {
		s := openWith(t, options)
		check(t, s.Update(t.Context(), addSearchedTexts))
		for i := 0; unindexed && i < len(searchedTables); i++ {
			check(t, s.Update(t.Context(), func(tx *Tx) error { return tx.db.Exec("UPDATE " + searchedTables[i].name + " SET terms = NULL").Error }))
		}
		check(t, s.Close())
		return options
	}
	onSQLite := func(t *testing.T) Options { return Options{Folder: t.TempDir()} }
	onPostgres := func(t *testing.T) Options { return Options{URL: pgtest.Database(t)} }
	for name, board := range map[string]func(*testing.T) Options{
		"on SQLite":               func(t *testing.T) Options { return written(t, onSQLite(t), false) },
		"on PostgreSQL":           func(t *testing.T) Options { return written(t, onPostgres(t), false) },
		"reindexed on SQLite":     func(t *testing.T) Options { return written(t, onSQLite(t), true) },
		"reindexed on PostgreSQL": func(t *testing.T) Options { return written(t, onPostgres(t), true) },
		"in a backup": func(t *testing.T) Options {
			to := onSQLite(t)
			check(t, Backup(t.Context(), written(t, onSQLite(t), false).Folder, to.Folder))
			return to
		},
		"moved to PostgreSQL": func(t *testing.T) Options {
			to := onPostgres(t)
			_, err := Move(t.Context(), written(t, onSQLite(t), false).Folder, to.URL)
			check(t, err)
			return to
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := openWith(t, board(t))
			defer s.Close()
			try := func(kind string, search func(View, string) ([]string, error)) {
				for _, c := range searches {
					titles, err := search(s.View(t.Context()), c[0])
					if slices.Sort(titles); strings.Join(titles, " ") != c[1] || err != nil {
						t.Errorf("%q among %s finds %q, %v, want %q", c[0], kind, titles, err, c[1])
					}
				}
			}
			try("gigs that wait for the index", searchers["gigs"])
			indexWaiting(t, s)
			for kind, search := range searchers {
				try(kind, search)
			}
		})
	}
}
