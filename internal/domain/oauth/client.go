// Package oauth has the rules by which a wallet lets an app act for it: which
// clients and redirect URIs are taken, and how a code is tied to its client.
package oauth

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/automata-board/automata/internal/domain/refusal"
)

const (
	clientPrefix = "atc_v1_"
	maxName      = 80
	maxURIs      = 8
	maxURIBytes  = 512
)

// Client is an app as it describes itself. Its id spells out the description, so
// nothing is stored. The id needs no signature, since anyone may register anything.
type Client struct {
	Name         string
	RedirectURIs []string
}

// NewClient checks a description.
func NewClient(name string, redirectURIs []string) (Client, error) {
	name = strings.Join(strings.Fields(name), " ")
	hidden := func(r rune) bool { return !unicode.IsGraphic(r) }
	if !utf8.ValidString(name) || utf8.RuneCountInString(name) > maxName || strings.ContainsFunc(name, hidden) {
		return Client{}, refusal.Invalid("client_name", fmt.Sprintf("must be at most %d characters, none of them invisible", maxName))
	}
	if len(redirectURIs) == 0 || len(redirectURIs) > maxURIs {
		return Client{}, refusal.Invalid("redirect_uris", fmt.Sprintf("must have from 1 to %d items", maxURIs))
	}
	for _, uri := range redirectURIs {
		if _, ok := parseRedirect(uri); !ok {
			return Client{}, refusal.Invalid("redirect_uris", fmt.Sprintf(
				"must be https URLs, or http ones on localhost, 127.0.0.1 or [::1], of up to %d ASCII characters with no credentials or fragment", maxURIBytes))
		}
	}
	return Client{name, redirectURIs}, nil
}

// ID names the client.
func (c Client) ID() string {
	return clientPrefix + base64.RawURLEncoding.EncodeToString([]byte(c.Name+"\n"+strings.Join(c.RedirectURIs, "\n")))
}

// ParseClient undoes ID, and checks the description again.
func ParseClient(id string) (Client, error) {
	text, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(id, clientPrefix)) // a damaged id fails the comparison below
	lines := strings.Split(string(text), "\n")
	c, err := NewClient(lines[0], lines[1:])
	if err != nil || c.ID() != id {
		return Client{}, refusal.Invalid("client_id", "is not one that this board gave: the app must register again")
	}
	return c, nil
}

// Redirect is an address of a client's, to which a browser may be sent.
type Redirect struct {
	URI string
	// Host is in lower case, with no port.
	Host string
}

// Redirect finds the registered address that a request names. It must match exactly,
// but for a loopback port, which a desktop app picks each time it runs (RFC 8252).
func (c Client) Redirect(uri string) (Redirect, error) {
	if uri == "" && len(c.RedirectURIs) == 1 {
		uri = c.RedirectURIs[0]
	}
	r, ok := parseRedirect(uri)
	if !ok || !slices.ContainsFunc(c.RedirectURIs, func(known string) bool { return withoutLoopbackPort(known) == withoutLoopbackPort(uri) }) {
		return Redirect{}, refusal.Invalid("redirect_uri", "is not one that the app registered")
	}
	return r, nil
}

// Loopback reports whether the address is on the user's own computer.
func (r Redirect) Loopback() bool {
	return r.Host == "localhost" || r.Host == "127.0.0.1" || r.Host == "[::1]"
}

// redirectForm takes only what browsers and net/url read alike, so that the host
// which the user is shown is the one that the browser goes to.
var redirectForm = regexp.MustCompile(`^(https?)://([A-Za-z0-9._-]+|\[::1\])(:\d{1,5})?([/?][A-Za-z0-9._~:/?@!$&'()*+,;=%\[\]-]*)?$`)

func parseRedirect(uri string) (r Redirect, ok bool) {
	parts := redirectForm.FindStringSubmatch(uri)
	if _, err := url.Parse(uri); err != nil || parts == nil || len(uri) > maxURIBytes {
		return r, false
	}
	r = Redirect{URI: uri, Host: strings.ToLower(parts[2])}
	return r, parts[1] == "https" || r.Loopback()
}

func withoutLoopbackPort(uri string) string {
	if r, _ := parseRedirect(uri); r.Loopback() {
		return redirectForm.ReplaceAllString(uri, "$1://$2$4")
	}
	return uri
}
