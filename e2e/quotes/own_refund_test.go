package quotes_test

import (
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestAnOperatorDoesNotAnswerItsOwnRefundRequest(t *testing.T) {
	t.Parallel()
	s := open(t, terms)
	s.ctx = servertest.Bearer(t.Context(), s.SignIn(s.Operator, pb.Scope_SCOPE_PAYMENT_USE, pb.Scope_SCOPE_HUB_OPERATE))
	id, challenge := s.challenged()
	s.ok(s.pay(id, s.Pay(s.Operator, challenge)))
	_, err := s.RequestRefund(s.ctx, &pb.RequestRefundRequest{Id: id, Reason: "Nothing matched."})
	s.ok(err)
	_, err = s.AnswerRefund(s.ctx, &pb.AnswerRefundRequest{Id: id, Answer: "Sent back."})
	s.refused(err, 403)
}
