package terminal

import "testing"

func TestControlsAreSpeltOutAndWordsKept(t *testing.T) {
	if got, want := Line("é\x1b[2J\r\n\u009b\u202e日本"), `é\x1b[2J\r\n\u009b\u202e日本`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
