package file_test

import (
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/file"
)

var now = time.Unix(1_800_000_000, 0)

func TestANameStaysInItsFolderAndShowsAsItIs(t *testing.T) {
	for name, good := range map[string]bool{
		"report.pdf": true, ".env": true, "a b;c'd.txt": true, "翻译.txt": true, "..a": true,
		"": false, " ": false, ".": false, "..": false, "../a": false, `a\b`: false, "/a": false,
		"a\nb": false, "a\x00": false, "\x1b[2J": false, "a\u202efdp.exe": false, "a\u2028": false, "\xff": false,
	} {
		if err := file.CheckName(name); (err == nil) != good {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestAMediaTypeIsSpeltOneWayOrFollowsFromTheName(t *testing.T) {
	for _, c := range []struct{ name, sent, want string }{
		{"a.PDF", "", "application/pdf"}, {"a", "", "application/octet-stream"}, {"a.pdf", "Text/CSV;Charset=utf-8", "text/csv; charset=utf-8"},
		{"a", "pdf", ""}, {"a", "text/plain\r\nSet-Cookie: a", ""},
	} {
		f, err := file.New("id", "owner", c.name, c.sent, now)
		if (err != nil) != (c.want == "") || err == nil && f.MediaType != c.want {
			t.Errorf("%+v gave %+v, %v", c, f, err)
		}
	}
}

func TestARequestGetsOnlyItsOwnersWholeFilesInItsOrder(t *testing.T) {
	found := []*file.File{
		{ID: "a", Name: "a.txt", Owner: "me", Whole: true, EraseAt: now.UnixMilli() + 1},
		{ID: "attached", Name: "b.txt", Owner: "my grant", Whole: true, Uses: 1},
		{ID: "twin", Name: "A.TXT", Owner: "me", Whole: true},
		{ID: "theirs", Name: "c", Owner: "you", Whole: true},
		{ID: "half", Name: "d", Owner: "me", EraseAt: now.UnixMilli() + 1},
		{ID: "due", Name: "e", Owner: "me", Whole: true, EraseAt: now.UnixMilli()},
	}
	for ids, want := range map[string]string{
		"attached A": "b.txt a.txt", "a twin": "", "a a": "", "a theirs": "", "half": "", "due": "", "unknown": "",
	} {
		chosen, err := file.Request{Field: "files", IDs: strings.Fields(ids), Owners: []file.Owner{"me", "my grant"}}.Choose(found, now)
		var names []string
		for _, f := range chosen {
			names = append(names, f.Name)
		}
		if strings.Join(names, " ") != want || (err == nil) == (want == "") {
			t.Errorf("%s gave %v, %v, want %q", ids, names, err, want)
		}
	}
}
