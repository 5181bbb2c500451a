package server

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/ethereum/go-ethereum/common"
)

// problems collects what is wrong with the settings, each under its flag.
type problems []error

func (p *problems) unless(ok bool, flag, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf("--%s: %s", flag, fmt.Sprintf(format, args...)))
	}
}

// address takes any letter case, but a mixed one must be the EIP-55 checksum:
// otherwise the address has a typing error.
func (p *problems) address(flag, s string) common.Address {
	s = strings.TrimSpace(s)
	address := common.HexToAddress(s)
	if len(s) != 42 || !common.IsHexAddress(s) {
		p.unless(false, flag, "%q is not an address: 0x and 40 hex digits", s)
		return address
	}
	digits := s[2:]
	p.unless(digits == strings.ToLower(digits) || digits == strings.ToUpper(digits) || digits == address.Hex()[2:],
		flag, "%q fails its checksum: check it for a typing error", s)
	return address
}

func (p *problems) addresses(flag string, list []string) (out []common.Address) {
	for _, s := range tidy(list) {
		out = append(out, p.address(flag, s))
	}
	return out
}

// origin reads a URL that has nothing after its host.
func (p *problems) origin(flag, s string) *url.URL {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(s), "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.Path+u.RawQuery+u.Fragment != "" {
		p.unless(false, flag, "%q is not an http or https URL with nothing after the host and port", s)
		return &url.URL{}
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}
}

// tidy drops the spaces and empty items of a list that was typed with commas.
func tidy(list []string) []string { return strings.Fields(strings.Join(list, " ")) }

// facilitatorURL reads the address of a facilitator, whose word on a payment is
// believed and so must not be open to change on its way. The value is never
// quoted, as it may hold a key.
func (p *problems) facilitatorURL(flag, s string, production bool) *url.URL {
	u, err := url.Parse(strings.TrimSpace(s))
	if err != nil || u.Hostname() == "" || u.User != nil || u.Fragment != "" {
		p.unless(false, flag, "needs a URL with a host, and with no user, password or fragment")
		return nil
	}
	p.unless(u.Scheme == "https" || u.Scheme == "http" && isLoopback(u.Hostname()) && !production,
		flag, "must be https; outside production it may also be http on loopback")
	return u
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host) // a name gives the zero address, which isn't loopback
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
