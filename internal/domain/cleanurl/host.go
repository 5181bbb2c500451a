package cleanurl

import (
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

var (
	errLocal   = errors.New("must name a public host, not a local name or a private address")
	errNumeric = errors.New("must name a public host, and write an IPv4 address as four decimal numbers")
)

// names maps a host as browsers do, so full-width letters, digits and dots are
// judged as what they stand for.
var names = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true), idna.CheckHyphens(false))

// trailingDot matches each character that IDNA takes for a dot.
var trailingDot = regexp.MustCompile(`[.\x{3002}\x{ff0e}\x{ff61}]$`)

// numeric matches a last label that makes a browser read the host as IPv4.
var numeric = regexp.MustCompile(`^([0-9]+|0x[0-9a-f]*)$`)

// localSuffixes are the special-use top-level names, and those that private
// networks use by custom.
var localSuffixes = []string{
	"alt", "arpa", "example", "internal", "invalid", "local", "localhost", "onion", "test",
	"corp", "home", "intranet", "lan", "localdomain", "localdomain4", "localdomain6", "private", "svc",
}

// globalIPv6 leaves out loopback, link-local, unique local and multicast
// addresses, and the mapped and NAT64 forms of IPv4.
var globalIPv6 = netip.MustParsePrefix("2000::/3")

var reserved = prefixes(
	"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",
	"192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
	"2001::/23", "2002::/16", // Teredo and 6to4 can wrap a private IPv4 address.
	"2001:db8::/32", "3fff::/20",
)

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func publicName(host string) (string, error) {
	// Escapes can hide bytes that aren't UTF-8, which IDNA would encode.
	valid := utf8.ValidString(host)
	host, err := names.ToASCII(trailingDot.ReplaceAllString(host, ""))
	if err != nil || !valid || strings.HasSuffix(host, ".") {
		return "", errors.New("must have a valid host name")
	}
	dot := strings.LastIndexByte(host, '.')
	switch last := host[dot+1:]; {
	case numeric.MatchString(last):
		return publicAddress(host)
	case dot < 0 || slices.Contains(localSuffixes, last):
		return "", errLocal
	}
	return host, nil
}

// publicAddress refuses octal, hex and short IPv4 whatever it stands for, since
// clients don't agree on that.
func publicAddress(host string) (string, error) {
	address, err := netip.ParseAddr(host)
	if err != nil {
		return "", errNumeric
	}
	if address.Is6() && !globalIPv6.Contains(address) ||
		slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(address) }) {
		return "", errLocal
	}
	return address.String(), nil
}
