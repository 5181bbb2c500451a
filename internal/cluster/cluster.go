// Package cluster makes the servers that share a PostgreSQL database one board.
// The database says which nodes are alive. NATS only makes news travel fast and
// carries calls between nodes, so nothing is lost with it.
package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/store"
)

// Config is what a node is built on.
type Config struct {
	Store *store.Store
	Bus   *bus.Bus
	Log   *slog.Logger
	// NATS holds one URL or several with commas. A node without it must be alone.
	NATS string
	// KeyID names the board by its first secret key. It also keeps apart the boards that share a NATS.
	KeyID string
	// HeldKeys has the ids of this node's secret keys.
	HeldKeys []string
}

// Node is this server's place in the cluster.
type Node struct {
	config Config
	id     string
	// nats and links are nil without Config.NATS.
	nats  *nats.Conn
	links *listener

	roster roster
	known  known

	mu    sync.Mutex
	peers map[string]*grpc.ClientConn
}

// Join lists a new node, unless it can't work with those that are alive.
func Join(ctx context.Context, c Config) (_ *Node, err error) {
	n := &Node{config: c, id: rand.Text(), peers: map[string]*grpc.ClientConn{}}
	defer func() {
		if err != nil {
			n.Close()
		}
	}()
	if c.NATS != "" {
		if err := n.connect(); err != nil {
			return nil, fmt.Errorf("--nats: %w", err)
		}
	}
	if n.known.cursor, err = c.Store.View(ctx).LastEvent(); err != nil {
		return nil, err
	}
	return n, n.enlist(ctx)
}

func (n *Node) connect() (err error) {
	n.nats, err = nats.Connect(n.config.NATS, nats.Name("automata "+n.id), nats.NoEcho(),
		// What can't be sent now is stale later.
		nats.ReconnectBufSize(-1), nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond), nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(5*time.Second), nats.FlusherTimeout(linkPatience), nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { n.config.Log.Warn("NATS is lost", "error", err) }),
		nats.ReconnectHandler(func(*nats.Conn) { n.config.Log.Info("NATS is back") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { n.config.Log.Warn("NATS failed", "error", err) }),
	)
	if _, ok := errors.AsType[*url.Error](err); ok {
		return errNATSURL // the library's error quotes the password
	} else if err != nil {
		return err
	}
	if n.links, err = listen(n.nats, n.subject("node."+n.id)); err != nil {
		return err
	}
	return errors.Join(
		share(n.nats, n.subject("gigs"), &n.config.Bus.Gigs),
		share(n.nats, n.subject("revocations"), &n.config.Bus.Revocations),
		n.nats.Flush(),
	)
}

func (n *Node) subject(name string) string { return "automata.v1." + n.config.KeyID + "." + name }

// ID is new at every start.
func (n *Node) ID() string { return n.id }

// Cut reports whether the node should have NATS and hasn't.
func (n *Node) Cut() bool { return n.nats != nil && !n.nats.IsConnected() }

// Listener accepts the calls of other nodes. It is nil without NATS.
func (n *Node) Listener() net.Listener {
	if n.links == nil {
		return nil
	}
	return n.links
}

// Fixed windows bound what can wait in NATS, and let a slow receiver hold back
// its sender.
const (
	streamWindow = 128 << 10
	linkWindow   = 4 << 20
)

// ServerOptions are for the gRPC server behind Listener.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(linkWindow)}
}

// Peer gives a connection to another node.
func (n *Node) Peer(id string) (grpc.ClientConnInterface, error) {
	if n.nats == nil {
		return nil, errNoBus
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if conn := n.peers[id]; conn != nil {
		return conn, nil
	}
	conn, err := grpc.NewClient("passthrough:///"+id, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx, n.nats, n.subject("node."+id)) }),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(linkWindow),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 2, MaxDelay: 500 * time.Millisecond}, MinConnectTimeout: linkPatience,
		}))
	if err != nil {
		return nil, err
	}
	n.peers[id] = conn
	return conn, nil
}

// forgetPeers closes the connections to the nodes that are gone.
func (n *Node) forgetPeers(gone func(id string) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, conn := range n.peers {
		if gone(id) {
			_ = conn.Close() // fails only if it was closed before
			delete(n.peers, id)
		}
	}
}

// Close ends the node's connections.
func (n *Node) Close() {
	n.forgetPeers(func(string) bool { return true })
	if n.nats != nil {
		n.nats.Close()
	}
}
