package tunnel

import (
	"bytes"
	"unicode/utf8"

	"github.com/gorilla/websocket"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	subprotocolV2 = "automata.v2"
	maxFrame      = 64 << 10
)

// dialect is how the stream's messages look on a WebSocket.
type dialect interface {
	// limit is the size of the largest message that can hold a lawful frame.
	limit() int
	// decode gives a request, or else why the socket must close. It keeps no part of data.
	decode(kind int, data []byte) (*pb.JoinRequest, *pb.TunnelClose)
	write(ws *websocket.Conn, response *pb.JoinResponse) error
}

func dialectOf(subprotocol string) dialect {
	if subprotocol == subprotocolV2 {
		return v2{}
	}
	return plain{}
}

// plain has a message for each frame, and nothing else.
type plain struct{}

func (plain) limit() int { return maxFrame }

func (plain) decode(kind int, data []byte) (*pb.JoinRequest, *pb.TunnelClose) {
	frame := new(pb.Frame)
	switch {
	case kind == websocket.BinaryMessage:
		frame.Data = &pb.Frame_Binary{Binary: bytes.Clone(data)}
	case utf8.Valid(data):
		frame.Data = &pb.Frame_Text{Text: string(data)}
	default:
		return nil, &pb.TunnelClose{Code: websocket.CloseInvalidFramePayloadData, Reason: "A text frame must be UTF-8"}
	}
	return &pb.JoinRequest{Kind: &pb.JoinRequest_Frame{Frame: frame}}, nil
}

func (plain) write(ws *websocket.Conn, response *pb.JoinResponse) error {
	for _, frame := range response.GetFrames() {
		kind, data := websocket.BinaryMessage, frame.GetBinary()
		if text, ok := frame.GetData().(*pb.Frame_Text); ok {
			kind, data = websocket.TextMessage, []byte(text.Text)
		}
		if err := ws.WriteMessage(kind, data); err != nil {
			return err
		}
	}
	return nil
}

// v2 has a text message for each JoinRequest and JoinResponse, in JSON.
type v2 struct{}

// limit allows for a frame in which every byte is written as \u00XX.
func (v2) limit() int { return 6*maxFrame + 1<<10 }

func (v2) decode(kind int, data []byte) (*pb.JoinRequest, *pb.TunnelClose) {
	if kind != websocket.TextMessage {
		return nil, &pb.TunnelClose{Code: websocket.CloseUnsupportedData, Reason: subprotocolV2 + " takes only text messages"}
	}
	request := new(pb.JoinRequest)
	if err := wire.Unmarshal(data, request); err != nil {
		return nil, &pb.TunnelClose{Code: websocket.CloseInvalidFramePayloadData, Reason: err.Error()}
	}
	if request.GetFrame() == nil && request.GetAck() == nil {
		return nil, &pb.TunnelClose{Code: websocket.CloseInvalidFramePayloadData, Reason: "A message must have a frame or an ack"}
	}
	return request, nil
}

func (v2) write(ws *websocket.Conn, response *pb.JoinResponse) error {
	return ws.WriteMessage(websocket.TextMessage, wire.Marshal(response))
}
