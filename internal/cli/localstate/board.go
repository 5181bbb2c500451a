package localstate

import (
	"net/url"
	"strings"
)

// BoardKey is the same for every spelling of a board's URL: with any letter case in the
// scheme and host, a default port or trailing slashes.
func BoardKey(board string) string {
	u, err := url.Parse(strings.TrimSpace(board))
	if err != nil {
		return board // it reaches no board
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	return strings.TrimRight(u.String(), "/")
}
