package mcpstdio

import (
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// probeEvery is how often the server checks, once its input has ended, that somebody still reads its output.
const probeEvery = time.Second

// probe tells of progress under a token that no client has given out, so it asks for nothing.
const probe = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"automata","progress":0}}` + "\n"

// pendingReplies is the server's output, and knows which requests have no reply yet. The library
// cancels every call when the input ends, so that end is held back until they are answered.
type pendingReplies struct {
	out     io.Writer
	stopped <-chan struct{}
	written chan struct{}

	mu  sync.Mutex
	ids map[string]bool
}

func newPendingReplies(life context.Context, out io.Writer) *pendingReplies {
	return &pendingReplies{out: out, stopped: life.Done(), written: make(chan struct{}, 1), ids: map[string]bool{}}
}

type envelope struct {
	ID     mcp.RequestId `json:"id"`
	Method string        `json:"method"`
	Params struct {
		RequestID mcp.RequestId `json:"requestId"`
	} `json:"params"`
}

// expect takes note of a line of input. Only a tool call does work that the library would cancel.
func (p *pendingReplies) expect(line []byte) {
	var message envelope
	if json.Unmarshal(line, &message) != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case message.Method == string(mcp.MethodToolsCall) && !message.ID.IsNil():
		p.ids[message.ID.String()] = true
	case message.Method == "notifications/cancelled":
		delete(p.ids, message.Params.RequestID.String())
	}
}

// Write relies on the library writing each message in one call.
func (p *pendingReplies) Write(line []byte) (int, error) {
	n, err := p.out.Write(line)
	var message envelope
	if json.Unmarshal(line, &message) == nil && message.Method == "" {
		p.mu.Lock()
		delete(p.ids, message.ID.String())
		p.mu.Unlock()
		select {
		case p.written <- struct{}{}:
		default:
		}
	}
	return n, err
}

func (p *pendingReplies) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.ids)
}

// wait returns once every call is answered, or nobody reads the output. A call that went on
// for a client that has died would claim a gig for nobody, or forget a purchase that it never told of.
func (p *pendingReplies) wait() {
	probes, giveUp := time.NewTicker(probeEvery), time.After(callTimeout+5*time.Second)
	defer probes.Stop()
	for p.count() > 0 {
		select {
		case <-p.written:
		case <-probes.C:
			if _, err := io.WriteString(p.out, probe); err != nil {
				return
			}
		case <-giveUp:
			return
		case <-p.stopped:
			return
		}
	}
}
