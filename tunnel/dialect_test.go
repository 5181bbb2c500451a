package tunnel

import (
	"testing"
	"unicode/utf8"

	"github.com/gorilla/websocket"
	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/internal/transport/wire"
)

func FuzzFrame(f *testing.F) {
	for _, seed := range []string{`{"frame":{"text":"é\u0000","stream":"s","seq":1}}`, `{"frame":{"binary":"AAE="}}`, `{"ack":{"stream":"s","seq":"3.0"}}`, "\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if request, closing := (plain{}).decode(websocket.TextMessage, data); (closing == nil) != utf8.Valid(data) || closing == nil && request.GetFrame().GetText() != string(data) {
			t.Fatalf("a plain frame became %v, %v", request, closing)
		}
		request, closing := v2{}.decode(websocket.TextMessage, data)
		if closing != nil {
			return
		}
		// Another node would get it in binary.
		if _, err := proto.Marshal(request); err != nil {
			t.Fatal(err)
		}
		if again, _ := (v2{}).decode(websocket.TextMessage, wire.Marshal(request)); !proto.Equal(request, again) {
			t.Fatalf("%v, written and read again, is %v", request, again)
		}
	})
}
