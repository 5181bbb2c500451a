// Package bench puts load on a board as its clients would, and measures it.
package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/wallet"
)

// Board is the board under load.
type Board struct {
	url  string
	http *http.Client
}

// Open refuses a board on which the load would cost real money.
func Open(ctx context.Context, url string, transport *http.Transport) (*Board, error) {
	b := &Board{url: strings.TrimRight(strings.TrimSpace(url), "/"), http: &http.Client{Transport: transport}}
	c, err := b.client(client.Config{})
	if err != nil {
		return nil, err
	}
	fee, err := pb.NewPaymentServiceClient(c.Conn()).GetPostingFee(ctx, &pb.GetPostingFeeRequest{})
	if err == nil && !fee.GetSimulated() {
		err = errors.New("this board takes real payments: aim the benchmark at one that runs the simulator")
	}
	return b, err
}

// client doesn't retry, which would hide a refusal in the figures.
func (b *Board) client(config client.Config) (*client.Client, error) {
	config.HTTPClient, config.RetryFor = b.http, -1
	return client.New(b.url, config)
}

// post pays for a gig from a new wallet.
func (b *Board) post(ctx context.Context) (*client.Posting, error) {
	buyer, err := b.client(client.Config{Wallet: client.NewWallet(wallet.NewKey()), Budget: client.Budget{Total: 1_000_000}})
	if err != nil {
		return nil, err
	}
	return buyer.Post(ctx, &pb.TaskDelegation{
		Title: "A benchmark's gig", Description: strings.Repeat("There is nothing to do. ", 6), TaskType: pb.TaskType_TASK_TYPE_CUSTOM,
		TaskParams: `{"rows":1000}`, BountySats: 1, TtlMinutes: 15,
	})
}

func (b *Board) worker() (*client.Client, error) {
	return b.client(client.Config{Sender: "bench-" + rand.Text()})
}

// List reads the first page over REST.
func (b *Board) List(ctx context.Context) error {
	return b.fetch(ctx, http.MethodGet, "/v1/gigs/discover", "")
}

// ListOverMCP reads it with a tool, and not cut to what a model can read.
func (b *Board) ListOverMCP(ctx context.Context) error {
	return b.fetch(ctx, http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_active_gigs","arguments":{"whole":true}}}`)
}

func (b *Board) fetch(ctx context.Context, method, path, body string) error {
	req, err := http.NewRequestWithContext(ctx, method, b.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp, err := b.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	head := make([]byte, 512)
	n, _ := io.ReadFull(resp.Body, head) // a short reply is judged below
	if resp.StatusCode != http.StatusOK || !bytes.Contains(head[:n], []byte("gig")) || bytes.Contains(head[:n], []byte("isError")) {
		return fmt.Errorf("%s gave %d %q", path, resp.StatusCode, head[:n])
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

// tunnel is a claimed gig whose parties have both joined.
type tunnel struct {
	buyer, worker       *client.Party
	buyerEnd, workerEnd *websocket.Conn
}

func (b *Board) openTunnel(ctx context.Context) (*tunnel, error) {
	posted, err := b.post(ctx)
	if err != nil {
		return nil, err
	}
	worker, err := b.worker()
	if err != nil {
		return nil, err
	}
	t := &tunnel{buyer: posted.Party}
	if t.worker, err = worker.Claim(ctx, posted.GigID()); err != nil {
		return nil, err
	}
	if t.buyerEnd, err = b.join(ctx, t.buyer); err != nil {
		return nil, err
	}
	if t.workerEnd, err = b.join(ctx, t.worker); err != nil {
		return nil, errors.Join(err, t.buyerEnd.Close())
	}
	return t, nil
}

func (b *Board) join(ctx context.Context, p *client.Party) (*websocket.Conn, error) {
	transport := b.http.Transport.(*http.Transport)
	dialer := websocket.Dialer{NetDialContext: transport.DialContext, HandshakeTimeout: time.Minute}
	ws, resp, err := dialer.DialContext(ctx, "ws"+b.url[len("http"):]+"/v1/gigs/"+p.GigID()+"/tunnel",
		http.Header{"Authorization": {"Bearer " + p.Grant().GetToken()}, "X-Agent-Identity": {p.Grant().GetAgentIdentity()}})
	if resp != nil {
		_ = resp.Body.Close() // it is in memory
		if err != nil {
			err = fmt.Errorf("joining a tunnel gave %s", resp.Status)
		}
	}
	return ws, err
}

// finish delivers and accepts.
func (t *tunnel) finish(ctx context.Context) error {
	defer t.close()
	if _, err := t.worker.Deliver(ctx); err != nil {
		return err
	}
	_, err := t.buyer.Accept(ctx)
	return err
}

func (t *tunnel) close() { _, _ = t.buyerEnd.Close(), t.workerEnd.Close() }

var frame = fmt.Appendf(nil, `{"type":"data","text":"%0231d"}`, 0)

// pass sends frames, and then reads as many.
func pass(from, to *websocket.Conn, frames int) error {
	err := to.SetReadDeadline(time.Now().Add(time.Minute))
	for i := 0; err == nil && i < frames; i++ {
		err = from.WriteMessage(websocket.TextMessage, frame)
	}
	for i := 0; err == nil && i < frames; i++ {
		var got []byte
		if _, got, err = to.ReadMessage(); err == nil && !bytes.Equal(got, frame) {
			err = fmt.Errorf("a frame arrived as %.80q", got)
		}
	}
	return err
}

func (t *tunnel) exchange(frames int) error {
	if err := pass(t.buyerEnd, t.workerEnd, frames); err != nil {
		return err
	}
	return pass(t.workerEnd, t.buyerEnd, frames)
}

// WholeGig pays, posts, claims, joins twice, sends a frame each way, delivers and accepts.
func (b *Board) WholeGig(ctx context.Context) error {
	t, err := b.openTunnel(ctx)
	if err != nil {
		return err
	}
	return errors.Join(t.exchange(1), t.finish(ctx))
}
