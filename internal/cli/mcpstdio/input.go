package mcpstdio

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/automata-board/automata/internal/transport/wire"
)

// preparedInput passes each line through wire.PrepareEnvelope before the library
// reads it, and itself answers the requests that are refused.
type preparedInput struct {
	lines   *bufio.Reader
	out     io.Writer
	pending *pendingReplies
	unread  bytes.Buffer
}

func (p *preparedInput) Read(into []byte) (int, error) {
	for p.unread.Len() == 0 {
		line, err := p.lines.ReadBytes('\n')
		if len(line) == 0 {
			p.pending.wait()
			return 0, err
		}
		if !bytes.HasSuffix(line, []byte("\n")) {
			line = append(line, '\n') // or the library would wait for the end of the input before it answered
		}
		prepared, refused := wire.PrepareEnvelope(line, "params", "arguments")
		if refused == nil {
			p.pending.expect(prepared)
			p.unread.Write(prepared)
			continue
		}
		id := mcp.NewRequestId(json.RawMessage(wire.RequestID(line)))
		if err := json.NewEncoder(p.out).Encode(mcp.NewJSONRPCError(id, mcp.INVALID_PARAMS, refused.Error(), nil)); err != nil {
			return 0, err
		}
	}
	return p.unread.Read(into)
}
