package localstate

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
)

func TestAnEntryIsPrivateAndOutlivesADamagedNeighbour(t *testing.T) {
	b, saved := Book{filepath.Join(t.TempDir(), "gigs")}, Entry{GigID: uuid.NewString(), Grant: "secret"}
	if err := b.Save(saved); err != nil {
		t.Fatal(err)
	}
	if got, err := b.Find(" " + strings.ToUpper(saved.GigID)); got != saved || err != nil {
		t.Errorf("%v, %v", got, err)
	}
	if info, err := os.Stat(filepath.Join(b.dir, saved.GigID+".json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
	if err := b.Save(Entry{GigID: "../wallet"}); err == nil {
		t.Error("an id that is a path was saved")
	}
	if err := os.WriteFile(filepath.Join(b.dir, "other.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if all, err := b.All(); len(all) != 1 || err == nil || !strings.Contains(err.Error(), "other.json") {
		t.Errorf("%v, %v", all, err)
	}
}

func TestOnlyAnUnfinishedPostTakesItsMessageIDAgain(t *testing.T) {
	b := Book{t.TempDir()}
	draft := func(text string) *Draft {
		d, err := b.Draft(Post{Board: "board", Task: text})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(d.Keep)
		return d
	}
	first := draft("a")
	if draft("a").MessageID == first.MessageID {
		t.Error("two posts at once share an id")
	}
	first.Keep()
	if draft("b").MessageID == first.MessageID {
		t.Error("another post took the id")
	}
	again := draft("a")
	if again.MessageID != first.MessageID {
		t.Error("the id was lost")
	}
	if err := again.Discard(); err != nil || draft("a").MessageID == first.MessageID {
		t.Errorf("a finished post's id came back, or %v", err)
	}
}

func TestEntryOfTheFirstReleaseHasNoEscrow(t *testing.T) {
	const id = "01a2c030-3121-7821-9757-ba8f88e96f39"
	book := Book{t.TempDir()}
	text := `{"gig_id":"` + id + `","board":"http://127.0.0.1:8787","buyer":"b","grant":"g","title":"t",` +
		`"posted_at":"2026-01-01T00:00:00Z","expires_at":"2026-01-01T00:30:00Z","reward":50000,"attempts":3}`
	if err := os.WriteFile(filepath.Join(book.dir, id+".json"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if e, err := book.Find(id); err != nil || e.Cost() != 50_000 || e.Escrow.Reward != 0 {
		t.Errorf("got %+v, error %v", e, err)
	}
}

func TestDraftOfTheFirstReleaseKeepsItsMessageID(t *testing.T) {
	b, key := Book{t.TempDir()}, sha256.Sum256([]byte("board\x00buyer\x00{}"))
	if err := os.WriteFile(filepath.Join(b.dir, fmt.Sprintf("%x-0.draft", key[:16])), []byte("an-id"), 0o600); err != nil {
		t.Fatal(err)
	}
	d, err := b.Draft(Post{Board: "board", Buyer: "buyer", Task: "{}"})
	if err != nil || d.MessageID != "an-id" {
		t.Fatalf("%+v, %v", d, err)
	}
	d.Keep()
}

func TestADraftIsFoundHoweverItsBoardIsSpelled(t *testing.T) {
	const plain = "https://board.example/Path"
	messageID := func(b Book, board string) string {
		d, err := b.Draft(Post{Board: board, Buyer: "buyer", Task: "{}"})
		if err != nil {
			t.Fatal(err)
		}
		d.Keep()
		return d.MessageID
	}
	b := Book{t.TempDir()}
	first := messageID(b, plain)
	for board, same := range map[string]bool{
		plain + "/": true, " " + strings.Replace(plain, "https://board", "HTTPS://Board", 1) + "// ": true, "https://board.example:443/Path": true,
		"https://board.example/path": false, "http://board.example/Path": false, "https://board.example:80/Path": false,
	} {
		if (messageID(b, board) == first) != same {
			t.Errorf("%q: want the same draft: %t", board, same)
		}
	}

	// The first release named a draft after the URL as it was typed.
	for then, now := range map[string]string{"https://Board.example/Path/": "https://Board.example/Path/", plain + "/": plain, plain: plain + "/"} {
		b, key := Book{t.TempDir()}, sha256.Sum256([]byte(then+"\x00buyer\x00{}"))
		if err := os.WriteFile(filepath.Join(b.dir, fmt.Sprintf("%x-0.draft", key[:16])), []byte("an-id"), 0o600); err != nil {
			t.Fatal(err)
		}
		if messageID(b, now) != "an-id" {
			t.Errorf("%q doesn't find the first release's draft for %q", now, then)
		}
	}
}
