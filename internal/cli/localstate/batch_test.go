package localstate

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestABatchForgetsHalfALineAndRefusesADamagedOne(t *testing.T) {
	book := Book{t.TempDir() + "/gigs"}
	reopen := func(after string, item Item) *Batch {
		t.Helper()
		b, err := book.Batch("a")
		if err != nil {
			t.Fatal(err)
		}
		defer b.Close()
		if err := b.Save(item); err != nil {
			t.Fatal(err)
		}
		if _, err := b.file.WriteString(after); err != nil {
			t.Fatal(err)
		}
		return b
	}
	reopen(`{"item":{"key":"1","gig_id":"ha`, Item{Key: "1", MessageID: "first"})
	reopen("", Item{Key: "2", MessageID: "second"})
	if b := reopen("garbage\n", Item{Key: "3"}); b.Item("1") != (Item{Key: "1", MessageID: "first"}) || b.Item("2").MessageID != "second" {
		t.Errorf("got %+v", b.items)
	}
	if _, err := book.Batch("a"); err == nil || !strings.Contains(err.Error(), "damaged at line 4") {
		t.Errorf("a damaged batch gave %v", err)
	}
}

func TestADraftOfTheLastReleaseOpensAndKeepsItsLatestFiles(t *testing.T) {
	book, post := Book{t.TempDir()}, Post{Board: "http://b", Buyer: "0xA", Task: "{}"}
	if err := os.WriteFile(book.dir+"/c47c31461a70a113b08d310c558b91ea-0.draft", []byte("old-id\n"+`{"board":"http://b","buyer":"0xA","task":"{}"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, ids := range [][]string{{"a", "b"}, {"c", "d"}, nil} {
		d, err := book.Draft(post)
		if err != nil || d.MessageID != "old-id" || !slices.Equal(d.Files, want) {
			t.Fatalf("got %+v, %v; want the files %v", d, err, want)
		}
		if want = ids; d.SaveFiles(ids) != nil {
			t.Fatal("the files weren't saved")
		}
		d.Keep()
	}
	if n := len(slices.Collect(book.Interrupted())); n != 1 {
		t.Errorf("found %d interrupted posts", n)
	}
}
