package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/automata-board/automata/internal/transport/caller"
)

const (
	// linkPulse is the longest that a link sends nothing, and linkPatience the
	// longest that it may hear nothing.
	linkPulse    = time.Second
	linkPatience = 5 * time.Second
	// linkChunk is far below NATS's default limit on a message.
	linkChunk = 64 << 10
	// numberSize is the length of the number that begins each message.
	numberSize = 8
)

// link is a byte stream between two nodes. NATS keeps order but may lose
// messages, so each is numbered, and a gap breaks the link as a reset breaks TCP.
type link struct{ net.Conn }

// address stands for every node. A UnixAddr is just a network and a name.
var address = &net.UnixAddr{Net: caller.NodeNetwork, Name: caller.NodeNetwork}

func (link) RemoteAddr() net.Addr { return address }

// newLink reads from inbox and writes to the subject remote.
func newLink(conn *nats.Conn, inbox *nats.Subscription, remote string) net.Conn {
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		receive(inbox, far)
	}()
	go func() {
		defer far.Close()
		send(conn, far, remote, inbox.Subject)
		// An empty message ends the link. If it is lost, silence does.
		_ = conn.Publish(remote, nil)
		_ = inbox.Unsubscribe() // fails only once NATS is closed
	}()
	return link{near}
}

func receive(inbox *nats.Subscription, to net.Conn) {
	for due := uint64(0); ; due++ {
		m, err := inbox.NextMsg(linkPatience)
		if err != nil || len(m.Data) < numberSize || binary.BigEndian.Uint64(m.Data) != due {
			return
		}
		if data := m.Data[numberSize:]; len(data) > 0 {
			if _, err := to.Write(data); err != nil {
				return
			}
		}
	}
}

// send asks for replies, so that NATS tells it at once when nobody listens any more.
func send(conn *nats.Conn, from net.Conn, remote, inbox string) {
	message := make([]byte, numberSize+linkChunk)
	for number := uint64(0); from.SetReadDeadline(time.Now().Add(linkPulse)) == nil; number++ {
		n, err := from.Read(message[numberSize:])
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		binary.BigEndian.PutUint64(message, number)
		if conn.PublishRequest(remote, inbox, message[:numberSize+n]) != nil {
			return
		}
	}
}

// dial tells a node where to write, and learns where to write to it.
func dial(ctx context.Context, conn *nats.Conn, node string) (net.Conn, error) {
	inbox, err := conn.SubscribeSync(nats.NewInbox())
	if err != nil {
		return nil, err
	}
	reply, err := conn.RequestWithContext(ctx, node, []byte(inbox.Subject))
	if err != nil {
		return nil, errors.Join(err, inbox.Unsubscribe())
	}
	return newLink(conn, inbox, string(reply.Data)), nil
}

// listener answers dial.
type listener struct {
	accepted chan net.Conn
	closed   chan struct{}
	close    func() error
}

func listen(conn *nats.Conn, subject string) (*listener, error) {
	l := &listener{accepted: make(chan net.Conn), closed: make(chan struct{})}
	calls, err := conn.Subscribe(subject, func(call *nats.Msg) {
		inbox, err := conn.SubscribeSync(nats.NewInbox())
		if err != nil {
			return // the caller gives up and tries again
		}
		_ = call.Respond([]byte(inbox.Subject)) // if it is lost, silence ends the link
		link := newLink(conn, inbox, string(call.Data))
		select {
		case l.accepted <- link:
		case <-l.closed:
			_ = link.Close()
		}
	})
	l.close = sync.OnceValue(func() error {
		close(l.closed)
		return calls.Unsubscribe()
	})
	return l, err
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case link := <-l.accepted:
		return link, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error { return l.close() }

func (*listener) Addr() net.Addr { return address }
