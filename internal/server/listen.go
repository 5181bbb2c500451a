package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"math"
	"net"
	"net/url"
	"strconv"

	"github.com/automata-board/automata/internal/transport/limit"
)

func (s *settings) checkTLS(p *problems) {
	if s.TLSCert == "" && s.TLSKey == "" {
		return
	}
	if s.TLSCert == "" || s.TLSKey == "" {
		p.unless(false, "tls-cert", "and --tls-key go together")
		return
	}
	certificate, err := tls.LoadX509KeyPair(s.TLSCert, s.TLSKey)
	p.unless(err == nil, "tls-cert", "%v", err)
	s.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
}

// listen opens the ports.
func (s *Server) listen(ctx context.Context) error {
	set := s.settings
	for _, port := range []struct {
		flag, address string
		listener      *net.Listener
	}{
		{"listen", set.Listen, &s.httpListener},
		{"grpc-listen", set.GRPCListen, &s.grpcListener},
		{"metrics-listen", set.MetricsListen, &s.metricsListener},
	} {
		if port.address == "" && port.listener == &s.metricsListener {
			continue
		}
		l, err := new(net.ListenConfig).Listen(ctx, "tcp", port.address)
		if err != nil {
			return fmt.Errorf("--%s: %w", port.flag, err)
		}
		*port.listener = l
		s.atClose(func() error {
			_ = l.Close() // its server has closed it, unless the start failed
			return nil
		})
	}
	proxies, _ := set.clientIP.(proxied)
	connections := set.pool("connections", set.MaxClientConnections, set.MaxConnections)
	unsent := set.pool("bytes of replies that it hasn't read", clientUnsent, math.MaxInt)
	for _, l := range []*net.Listener{&s.httpListener, &s.grpcListener} {
		*l = limit.Listener{Listener: *l, Pool: connections, Unsent: unsent, Proxy: proxies.trusts, Patience: set.Patience, Stop: s.stop}
	}
	if set.publicURL == nil {
		set.publicURL = s.localURL()
	}
	return nil
}

// reachable gives an address at which this machine can reach a listener.
func reachable(l net.Listener) string {
	address := l.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(address.Port))
	}
	return address.String()
}

func (s *Server) localURL() *url.URL {
	u := &url.URL{Scheme: "http", Host: reachable(s.httpListener)}
	if s.settings.tls != nil {
		u.Scheme = "https"
	}
	return u
}

// URL is where this machine reaches the HTTP listener.
func (s *Server) URL() string { return s.localURL().String() }

// GRPCAddr is where this machine reaches the gRPC listener.
func (s *Server) GRPCAddr() string { return reachable(s.grpcListener) }

// MetricsURL is where this machine reaches the metrics, or "" if there are none.
func (s *Server) MetricsURL() string {
	if s.metricsListener == nil {
		return ""
	}
	return "http://" + reachable(s.metricsListener) + "/metrics"
}
