package cleanurl_test

import (
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/domain/cleanurl"
)

func TestCleanURLsComeBackInOneNormalForm(t *testing.T) {
	for raw, want := range map[string]string{
		"https://example.com":                    "https://example.com",
		"\ufeff HTTPS://Example.COM.:443/A\r\n":  "https://example.com/A",
		"https://example.com:8443/a%3Fb%2Fc/@me": "https://example.com:8443/a%3Fb%2Fc/@me",
		"https://bücher.de/é":                    "https://xn--bcher-kva.de/%C3%A9",
		"https://ｅｘａｍｐｌｅ。com。/":                  "https://example.com/",
		"https://r3---sn.example.com/":           "https://r3---sn.example.com/",
		"https://localhost.example.com/":         "https://localhost.example.com/",
		"https://172.32.0.1/":                    "https://172.32.0.1/",
		"https://[2606:4700:0::0443]:443/":       "https://[2606:4700::443]/",
	} {
		for _, input := range []string{raw, want} {
			if got, err := cleanurl.Check(input); got != want || err != nil {
				t.Errorf("Check(%q) = %q, %v; want %q", input, got, err, want)
			}
		}
	}
}

func TestNoSpellingOfALocalHostIsClean(t *testing.T) {
	for host := range strings.FieldsSeq(`
		localhost LOCALHOST. localhost.. a.localhost ｌｏｃａｌｈｏｓｔ a.ⓛocal nas nas. a.local。 db.internal a.home.arpa a.test a.onion
		127.0.0.1 127.0.0.1. 127.1 2130706433 0x7f000001 0X7F.1 0177.0.0.1 010.0.0.1 0 0.0.0.0 1.0x １２７。０。０。１ ①②⑦.0.0.1 %31%32%37.0.0.1
		10.0.0.1:8443 172.31.0.1 192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255
		[::] [::1] [0:0:0:0:0:0:0:1] [::ffff:127.0.0.1] [::ffff:7f00:1] [::10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [2001::1]
		[fc00::1] [fe80::1] [ff02::1] [2606:4700::1%25eth0] ::1 [example.com]`) {
		if got, err := cleanurl.Check("https://" + host + "/x"); err == nil {
			t.Errorf("%s passed as %s", host, got)
		}
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	for raw, cause := range map[string]string{
		"":                             "https://",
		"http://example.com":           "https://",
		"https:example.com":            "https://",
		"https:///x":                   "https://",
		"javascript:alert(1)":          "https://",
		"https://example.com/?":        "query",
		"https://example.com/#":        "fragment",
		"https://@example.com":         "credentials",
		"https://a:b@example.com":      "credentials",
		"https://example.com\\.a.com":  "backslashes",
		"https://example.com/a b":      "spaces",
		"https://example.com/\u202egp": "invisible",
		"https://example.com:0":        "port",
		"https://example.com:65536":    "port",
		"https://a..com":               "host name",
		"https://example.com/%zz":      "well-formed",
	} {
		if _, err := cleanurl.Check(raw); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("Check(%q): %v; want %q in it", raw, err, cause)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, seed := range []string{"https://Example.com.:443/a%2Fb", "https://bücher.example.org/é", "https://[2606:4700::1]:8443", "https://0x7f.1/", "https://a@b.org"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		clean, err := cleanurl.Check(raw)
		if err != nil {
			return
		}
		if again, err := cleanurl.Check(clean); again != clean || !strings.HasPrefix(clean, "https://") || strings.ContainsAny(clean, "?#\\ ") {
			t.Fatalf("%q became %q, and then %q, %v", raw, clean, again, err)
		}
	})
}
