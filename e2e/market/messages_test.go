package market_test

import (
	"context"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

func (p *party) send(text string) {
	p.m.t.Helper()
	p.m.ok(errOf(p.m.SendMessage(p.withGrant(), &pb.SendMessageRequest{Id: p.gig, Text: &text})))
}

func (p *party) receive(seconds int32) *pb.ReceiveMessagesResponse {
	p.m.t.Helper()
	reply, err := p.m.ReceiveMessages(p.withGrant(), &pb.ReceiveMessagesRequest{Id: p.gig, WaitSeconds: seconds})
	p.m.ok(err)
	return reply
}

func (p *party) listen() func() *pb.ReceiveMessagesResponse {
	return behind(p.withGrant(), p.m, func(ctx context.Context) (*pb.ReceiveMessagesResponse, error) {
		return p.m.ReceiveMessages(ctx, &pb.ReceiveMessagesRequest{Id: p.gig, WaitSeconds: 60})
	})
}

func texts(reply *pb.ReceiveMessagesResponse) (all []string) {
	for _, f := range reply.GetFrames() {
		all = append(all, f.GetText())
	}
	return all
}

func (m *market) paired(terms ...term) (buyer, worker *party) {
	m.t.Helper()
	buyer = m.wallet().post(terms...)
	return buyer, m.wallet().claim(buyer.gig)
}

func TestCallsTalkWithASocket(t *testing.T) {
	m := open(t)
	buyer, worker := m.paired()
	worker.send("before you came")
	socket := buyer.join()
	equal(t, "the frame that waited", socket.next(), "before you came")
	for _, text := range []string{"", "é\r\n😀", strings.Repeat("x", 65536)} {
		worker.send(text)
		equal(t, "the text", socket.next(), text)
	}
	m.ok(errOf(m.SendMessage(worker.withGrant(), &pb.SendMessageRequest{Id: worker.gig, Binary: []byte{0, 255}})))
	kind, data, err := socket.ReadMessage()
	m.ok(err)
	equal(t, "the kind of frame", kind, websocket.BinaryMessage)
	same(t, "the bytes", data, 0, 255)

	socket.say("one")
	socket.say("two")
	socket.flush()
	got := worker.receive(0)
	same(t, "the frames", texts(got), "one", "two")
	equal(t, "the buyer is present", got.GetStatus().GetPeerPresent(), true)
	same(t, "the frames a second time", texts(worker.receive(0)))

	waiting := worker.listen()
	m.ok(socket.WriteMessage(websocket.BinaryMessage, []byte{255, 0}))
	equal(t, "the number of frames", len(waiting().GetFrames()), 1)
	same(t, "the bytes", waiting().GetFrames()[0].GetBinary(), 255, 0)

	// The calls have not spent the grant's one join.
	worker.join().say("by socket")
	equal(t, "the text", socket.next(), "by socket")
}

func TestNumberedCallsLoseAndRepeatNothing(t *testing.T) {
	m := open(t)
	buyer, worker := m.paired()
	for _, seq := range []int64{1, 1, 2, 1, 2} {
		m.ok(errOf(m.SendMessage(worker.withGrant(), &pb.SendMessageRequest{Id: worker.gig, Text: new(strings.Repeat("i", int(seq))), Stream: "s", Seq: seq})))
	}
	for _, step := range []struct {
		ack  *pb.Ack
		want []string
	}{
		{nil, []string{"i", "ii"}}, {nil, []string{"i", "ii"}}, {&pb.Ack{Stream: "s", Seq: 1}, []string{"ii"}}, {&pb.Ack{Stream: "s", Seq: 2}, nil},
	} {
		got, err := m.ReceiveMessages(buyer.withGrant(), &pb.ReceiveMessagesRequest{Id: buyer.gig, Acknowledge: true, Ack: step.ack})
		m.ok(err)
		same(t, "the frames", texts(got), step.want...)
	}
	m.ok(errOf(m.SendMessage(worker.withGrant(), &pb.SendMessageRequest{Id: worker.gig, Text: new("ii"), Stream: "s", Seq: 2})))
	same(t, "the frames after a late retry", texts(buyer.receive(0)))
}

func TestAFrameThatCannotBeSentIsRefused(t *testing.T) {
	m := open(t)
	buyer, worker := m.paired()
	for _, req := range []*pb.SendMessageRequest{{}, {Text: new("a"), Binary: []byte("b")}, {Text: new(strings.Repeat("é", 32769))}} {
		req.Id = worker.gig
		m.refused(errOf(m.SendMessage(worker.withGrant(), req)), 400, "INVALID_REQUEST")
	}
	outsider := m.wallet().post()
	m.refused(errOf(m.SendMessage(outsider.withGrant(), &pb.SendMessageRequest{Id: buyer.gig, Text: new("a")})), 401, "GRANT_INVALID")
	m.refused(errOf(m.ReceiveMessages(outsider.withGrant(), &pb.ReceiveMessagesRequest{Id: buyer.gig})), 401, "GRANT_INVALID")
	same(t, "the frames", texts(buyer.receive(0)))
}

func TestAReceiverHearsOfChangesAndOfTheEnd(t *testing.T) {
	m := open(t)
	buyer, worker := m.paired()
	worker.send("starting")
	worker.do(delivery)
	waiting := worker.listen()
	m.status(buyer.gig)
	buyer.do(acceptance)
	equal(t, "the state", waiting().GetStatus().GetLifecycleState(), closed)
	equal(t, "the state after the end", worker.receive(60).GetStatus().GetLifecycleState(), closed)
	m.refused(errOf(m.SendMessage(worker.withGrant(), &pb.SendMessageRequest{Id: worker.gig, Text: new("late")})), 401, "GIG_ENDED")
}

func TestTheNextWorkerGetsNothingThatWasMeantForTheLast(t *testing.T) {
	m := open(t)
	buyer, first := m.paired(attempts(2))
	buyer.send("for the first")
	first.send("from the first")
	first.do(abandonment)
	second := m.wallet().claim(buyer.gig)
	buyer.send("for the second")
	m.refused(errOf(m.ReceiveMessages(first.withGrant(), &pb.ReceiveMessagesRequest{Id: first.gig})), 401, "GRANT_INVALID")
	same(t, "the second worker's frames", texts(second.receive(0)), "for the second")
	same(t, "the buyer's frames", texts(buyer.receive(0)))
}
