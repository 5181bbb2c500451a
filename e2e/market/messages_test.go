package market_test

import (
	"context"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
)

func (m *market) send(p party.Party, text string) {
	m.T.Helper()
	m.OK(errOf(m.SendMessage(m.WithGrant(p), &pb.SendMessageRequest{Id: p.Gig, Text: &text})))
}

func (m *market) receive(p party.Party, seconds int32) *pb.ReceiveMessagesResponse {
	m.T.Helper()
	reply, err := m.ReceiveMessages(m.WithGrant(p), &pb.ReceiveMessagesRequest{Id: p.Gig, WaitSeconds: seconds})
	m.OK(err)
	return reply
}

func (m *market) listen(p party.Party) func() *pb.ReceiveMessagesResponse {
	return behind(m.WithGrant(p), m, func(ctx context.Context) (*pb.ReceiveMessagesResponse, error) {
		return m.ReceiveMessages(ctx, &pb.ReceiveMessagesRequest{Id: p.Gig, WaitSeconds: 60})
	})
}

func texts(reply *pb.ReceiveMessagesResponse) (all []string) {
	for _, f := range reply.GetFrames() {
		all = append(all, f.GetText())
	}
	return all
}

func (m *market) paired(terms ...party.Term) (buyer, worker party.Party) {
	m.T.Helper()
	buyer = m.PostAs(wallet(), terms...)
	return buyer, m.ClaimAs(wallet(), buyer.Gig)
}

func TestCallsTalkWithASocket(t *testing.T) {
	m := open(t)
	buyer, worker := m.paired()
	m.send(worker, "before you came")
	socket := m.Socket(buyer)
	equal(t, "the frame that waited", socket.Next(), "before you came")
	for _, text := range []string{"", "é\r\n😀", strings.Repeat("x", 65536)} {
		m.send(worker, text)
		equal(t, "the text", socket.Next(), text)
	}
	m.OK(errOf(m.SendMessage(m.WithGrant(worker), &pb.SendMessageRequest{Id: worker.Gig, Binary: []byte{0, 255}})))
	kind, data, err := socket.ReadMessage()
	m.OK(err)
	equal(t, "the kind of frame", kind, websocket.BinaryMessage)
	same(t, "the bytes", data, 0, 255)

	socket.Say("one")
	socket.Say("two")
	socket.Flush()
	got := m.receive(worker, 0)
	same(t, "the frames", texts(got), "one", "two")
	equal(t, "the buyer is present", got.GetStatus().GetPeerPresent(), true)
	same(t, "the frames a second time", texts(m.receive(worker, 0)))

	waiting := m.listen(worker)
	m.OK(socket.WriteMessage(websocket.BinaryMessage, []byte{255, 0}))
	equal(t, "the number of frames", len(waiting().GetFrames()), 1)
	same(t, "the bytes", waiting().GetFrames()[0].GetBinary(), 255, 0)

	// The calls have not spent the grant's one join.
	m.Socket(worker).Say("by socket")
	equal(t, "the text", socket.Next(), "by socket")
}

func TestNumberedCallsLoseAndRepeatNothing(t *testing.T) {
	m := open(t)
	buyer, worker := m.paired()
	for _, seq := range []int64{1, 1, 2, 1, 2} {
		m.OK(errOf(m.SendMessage(m.WithGrant(worker), &pb.SendMessageRequest{Id: worker.Gig, Text: new(strings.Repeat("i", int(seq))), Stream: "s", Seq: seq})))
	}
	for _, step := range []struct {
		ack  *pb.Ack
		want []string
	}{
		{nil, []string{"i", "ii"}}, {nil, []string{"i", "ii"}}, {&pb.Ack{Stream: "s", Seq: 1}, []string{"ii"}}, {&pb.Ack{Stream: "s", Seq: 2}, nil},
	} {
		got, err := m.ReceiveMessages(m.WithGrant(buyer), &pb.ReceiveMessagesRequest{Id: buyer.Gig, Acknowledge: true, Ack: step.ack})
		m.OK(err)
		same(t, "the frames", texts(got), step.want...)
	}
	m.OK(errOf(m.SendMessage(m.WithGrant(worker), &pb.SendMessageRequest{Id: worker.Gig, Text: new("ii"), Stream: "s", Seq: 2})))
	same(t, "the frames after a late retry", texts(m.receive(buyer, 0)))
}

func TestAFrameThatCannotBeSentIsRefused(t *testing.T) {
	m := open(t)
	buyer, worker := m.paired()
	for _, req := range []*pb.SendMessageRequest{{}, {Text: new("a"), Binary: []byte("b")}, {Text: new(strings.Repeat("é", 32769))}} {
		req.Id = worker.Gig
		m.refused(errOf(m.SendMessage(m.WithGrant(worker), req)), 400, "INVALID_REQUEST")
	}
	outsider := m.PostAs(wallet())
	m.refused(errOf(m.SendMessage(m.WithGrant(outsider), &pb.SendMessageRequest{Id: buyer.Gig, Text: new("a")})), 401, "GRANT_INVALID")
	m.refused(errOf(m.ReceiveMessages(m.WithGrant(outsider), &pb.ReceiveMessagesRequest{Id: buyer.Gig})), 401, "GRANT_INVALID")
	same(t, "the frames", texts(m.receive(buyer, 0)))
}

func TestAReceiverHearsOfChangesAndOfTheEnd(t *testing.T) {
	m := open(t)
	buyer, worker := m.paired()
	m.send(worker, "starting")
	m.Act(worker, delivery)
	waiting := m.listen(worker)
	m.Status(buyer.Gig)
	m.Act(buyer, acceptance)
	equal(t, "the state", waiting().GetStatus().GetLifecycleState(), closed)
	equal(t, "the state after the end", m.receive(worker, 60).GetStatus().GetLifecycleState(), closed)
	m.refused(errOf(m.SendMessage(m.WithGrant(worker), &pb.SendMessageRequest{Id: worker.Gig, Text: new("late")})), 401, "GIG_ENDED")
}

func TestTheNextWorkerGetsNothingThatWasMeantForTheLast(t *testing.T) {
	m := open(t)
	buyer, first := m.paired(attempts(2))
	m.send(buyer, "for the first")
	m.send(first, "from the first")
	m.Act(first, abandonment)
	second := m.ClaimAs(wallet(), buyer.Gig)
	m.send(buyer, "for the second")
	m.refused(errOf(m.ReceiveMessages(m.WithGrant(first), &pb.ReceiveMessagesRequest{Id: first.Gig})), 401, "GRANT_INVALID")
	same(t, "the second worker's frames", texts(m.receive(second, 0)), "for the second")
	same(t, "the buyer's frames", texts(m.receive(buyer, 0)))
}
