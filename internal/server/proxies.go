package server

import (
	"net"
	"net/http"
	"slices"

	"github.com/realclientip/realclientip-go"
)

// proxied believes X-Forwarded-For only from a connection of a trusted proxy.
type proxied struct {
	proxies   []net.IPNet
	forwarded realclientip.Strategy
}

func behindProxies(ranges []string) (realclientip.Strategy, error) {
	proxies, err := realclientip.AddressesAndRangesToIPNets(ranges...)
	if err != nil {
		return nil, err
	}
	forwarded, err := realclientip.NewRightmostTrustedRangeStrategy("X-Forwarded-For", proxies)
	return proxied{proxies, realclientip.NewChainStrategy(forwarded, realclientip.RemoteAddrStrategy{})}, err
}

func (p proxied) ClientIP(header http.Header, remote string) string {
	direct := realclientip.RemoteAddrStrategy{}.ClientIP(header, remote)
	if p.trusts(net.ParseIP(direct)) {
		return p.forwarded.ClientIP(header, remote)
	}
	return direct
}

func (p proxied) trusts(ip net.IP) bool {
	return slices.ContainsFunc(p.proxies, func(n net.IPNet) bool { return n.Contains(ip) })
}
