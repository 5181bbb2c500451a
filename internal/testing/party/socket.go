package party

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

// A Socket is a party's WebSocket in its tunnel. Reads give up after a minute.
type Socket struct {
	*websocket.Conn
	c *Client
}

// TunnelURL gives the HTTP address of the party's tunnel.
func (c *Client) TunnelURL(p Party) string { return c.BaseURL + "/v1/gigs/" + p.Gig + "/tunnel" }

// Dial offers compression, as most clients do. The socket is closed when the test ends.
func (c *Client) Dial(p Party, header http.Header, subprotocols ...string) (*Socket, *http.Response, error) {
	dialer := websocket.Dialer{EnableCompression: true, Subprotocols: subprotocols}
	ws, resp, err := dialer.DialContext(c.Ctx, "ws"+strings.TrimPrefix(c.TunnelURL(p), "http"), header)
	if err != nil {
		return nil, resp, err
	}
	c.T.Cleanup(func() { _ = ws.Close() })
	return &Socket{ws, c}, resp, ws.SetReadDeadline(time.Now().Add(time.Minute))
}

// Socket is a Dial with the party's Header that must succeed.
func (c *Client) Socket(p Party, subprotocols ...string) *Socket {
	c.T.Helper()
	s, resp, err := c.Dial(p, p.Header(), subprotocols...)
	if err != nil {
		c.T.Fatalf("joining the tunnel: %v: %v", err, resp)
	}
	_ = resp.Body.Close()
	return s
}

// Send writes a message of a kind.
func (s *Socket) Send(kind int, data string) {
	s.c.T.Helper()
	s.c.OK(s.WriteMessage(kind, []byte(data)))
}

// Say writes a text.
func (s *Socket) Say(text string) {
	s.c.T.Helper()
	s.Send(websocket.TextMessage, text)
}

// Next reads a message.
func (s *Socket) Next() string {
	s.c.T.Helper()
	_, data, err := s.ReadMessage()
	s.c.OK(err)
	return string(data)
}

// Expect reads a message, which must be this one.
func (s *Socket) Expect(kind int, want string) {
	s.c.T.Helper()
	gotKind, got, err := s.ReadMessage()
	if err != nil || gotKind != kind || string(got) != want {
		s.c.T.Fatalf("got %.40q (kind %d, %d bytes, %v), want %.40q (kind %d)", got, gotKind, len(got), err, want, kind)
	}
}

// Flush returns once the server has taken all that was sent, since a pong can't overtake it.
func (s *Socket) Flush() {
	s.c.T.Helper()
	s.Say(`{"type":"ping"}`)
	if got := s.Next(); !strings.Contains(got, `"pong"`) {
		s.c.T.Fatalf("got %.40q, want a pong", got)
	}
}

// ExpectClose passes over any messages before the closing frame, and gives its reason.
func (s *Socket) ExpectClose(code int) string {
	s.c.T.Helper()
	var err error
	for err == nil {
		_, _, err = s.ReadMessage()
	}
	closed, ok := errors.AsType[*websocket.CloseError](err)
	if !ok || closed.Code != code {
		s.c.T.Fatalf("got %v, want close code %d", err, code)
	}
	return closed.Text
}

// Ended expects the close with which a gig ends, and no message before it.
func (s *Socket) Ended() {
	s.c.T.Helper()
	if _, data, err := s.ReadMessage(); !websocket.IsCloseError(err, 4003) {
		s.c.T.Fatalf("read %q and %v, want a close with 4003", data, err)
	}
}
