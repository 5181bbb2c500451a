package oauth

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOnlyHTTPSAndLoopbackAddressesRegister(t *testing.T) {
	for uri, want := range map[string]bool{
		"https://chat.example/back":         true,
		"https://Chat.Example:8443/a?b=%20": true,
		"http://localhost:3000/back":        true,
		"http://127.0.0.1/back":             true,
		"http://[::1]:9/back":               true,
		"":                                  false,
		"/back":                             false,
		"http://chat.example/back":          false,
		"http://localhost.chat.example/":    false,
		"https://chat.example/back#":        false,
		"https://me@chat.example/":          false,
		`https://chat.example\.other.test/`: false,
		"https://chät.example/":             false,
		"https://chat.example/a b":          false,
		"https://chat.example/%zz":          false,
		"https://chat.example/\n":           false,
		"javascript:void(0)":                false,

		"https://chat.example/" + strings.Repeat("a", maxURIBytes): false,
	} {
		if _, err := NewClient("Chat", []string{uri}); (err == nil) != want {
			t.Errorf("%q gave %v", uri, err)
		}
	}
}

func TestRedirectMatchesExactlyButForALoopbackPort(t *testing.T) {
	client := Client{RedirectURIs: []string{"https://chat.example/back", "http://127.0.0.1:3000/back"}}
	for uri, want := range map[string]bool{
		"https://chat.example/back":      true,
		"http://127.0.0.1:4000/back":     true,
		"http://127.0.0.1/back":          true,
		"":                               false,
		"https://chat.example:8443/back": false,
		"https://chat.example/back/":     false,
		"https://chat.example/back?a=b":  false,
		"http://127.0.0.1:3000/other":    false,
		"http://localhost:3000/back":     false,
	} {
		if got, err := client.Redirect(uri); (err == nil) != want || want && got.URI != uri {
			t.Errorf("%q gave %v, %v", uri, got, err)
		}
	}
}

func TestAnIDGivesItsClientBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		uris := rapid.SliceOfN(rapid.StringMatching(`https://[a-z]{1,9}\.example/[a-z?=]{0,9}`), 1, maxURIs).Draw(t, "uris")
		client, err := NewClient(rapid.StringMatching(`[\pL \n]{0,80}`).Draw(t, "name"), uris)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := ParseClient(client.ID()); err != nil || got.Name != client.Name || !slices.Equal(got.RedirectURIs, uris) {
			t.Fatalf("%v came back as %v, %v", client, got, err)
		}
	})
}

func TestAnIDOfAClientThatCouldNotRegisterIsRefused(t *testing.T) {
	for _, id := range []string{
		"", "chat", clientPrefix + "!",
		Client{"Chat", []string{"http://chat.example/"}}.ID(),
		Client{"Chat\u202e", []string{"https://chat.example/"}}.ID(),
	} {
		if client, err := ParseClient(id); err == nil {
			t.Errorf("%q gave %v", id, client)
		}
	}
}
