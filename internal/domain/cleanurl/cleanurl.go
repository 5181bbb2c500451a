// Package cleanurl checks the URLs that the hub shows to others: public HTTPS
// with no credentials, query or fragment. It judges the text alone and looks
// nothing up, so a public name that resolves to a private address passes.
package cleanurl

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var errMalformed = errors.New("must be a well-formed URL")

// Check gives a clean URL in its normal form: the host in lower-case ASCII,
// without a trailing dot or the default port. The error's text finishes
// "The field …".
func Check(raw string) (normalized string, err error) {
	if strings.Contains(raw, "?") {
		return "", errors.New("must have no query")
	}
	return CheckWithQuery(raw)
}

// CheckWithQuery is Check for a link that may need a query, such as a video's.
func CheckWithQuery(raw string) (normalized string, err error) {
	raw = strings.TrimSpace(strings.TrimPrefix(raw, "\ufeff"))
	switch {
	case !utf8.ValidString(raw) || strings.ContainsFunc(raw, misleading):
		return "", errors.New("must hold no spaces, backslashes or invisible characters")
	case strings.Contains(raw, "#"):
		return "", errors.New("must have no fragment")
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil:
		return "", errMalformed
	case u.Scheme != "https" || u.Hostname() == "":
		return "", errors.New("must start with https:// and a host")
	case u.User != nil:
		return "", errors.New("must hold no credentials")
	}
	if u.Host, err = authority(u); err != nil {
		return "", err
	}
	return u.String(), nil
}

// misleading reports characters that parsers disagree on, or that a reader
// can't see.
func misleading(r rune) bool { return r == '\\' || unicode.IsSpace(r) || !unicode.IsGraphic(r) }

func authority(u *url.URL) (string, error) {
	check := publicName
	if strings.HasPrefix(u.Host, "[") {
		check = publicAddress
	}
	host, err := check(u.Hostname())
	if err != nil {
		return "", err
	}
	port := uint64(443)
	if u.Port() != "" {
		if port, err = strconv.ParseUint(u.Port(), 10, 16); err != nil || port == 0 {
			return "", errors.New("must have a port from 1 to 65535")
		}
	}
	return strings.TrimSuffix(net.JoinHostPort(host, strconv.FormatUint(port, 10)), ":443"), nil
}
