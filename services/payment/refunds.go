package payment

import (
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/quote"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/services/internal/present"
)

// changeQuote applies a change to a quote of the wallet's, or of anyone's if
// wallet is empty. change is told whether the quote has a payment.
func (s *service) changeQuote(ctx context.Context, id, wallet string, change func(tx *store.Tx, q *quote.Quote, paid bool) error) (*pb.Quote, error) {
	var shown *pb.GetQuoteResponse
	err := s.Store.Update(ctx, func(tx *store.Tx) error {
		q, err := tx.Quote(id, wallet)
		if err != nil {
			return err
		}
		payment, err := tx.QuotePayment(q)
		if err != nil {
			return err
		}
		if err := change(tx, q, payment != nil); err != nil {
			return err
		}
		if shown, _, err = present.Quote(tx.View, q, s.PublicURL); err != nil {
			return err
		}
		return tx.SaveQuote(q)
	})
	return shown.GetQuote(), err
}

func (s *service) RequestRefund(ctx context.Context, req *pb.RequestRefundRequest) (*pb.RequestRefundResponse, error) {
	shown, err := s.changeQuote(ctx, req.GetId(), caller.From(ctx).Wallet, func(tx *store.Tx, q *quote.Quote, paid bool) error {
		return q.RequestRefund(req.GetReason(), paid, tx.Now)
	})
	return &pb.RequestRefundResponse{Quote: shown}, err
}

func (s *service) AnswerRefund(ctx context.Context, req *pb.AnswerRefundRequest) (*pb.AnswerRefundResponse, error) {
	shown, err := s.changeQuote(ctx, req.GetId(), "", func(tx *store.Tx, q *quote.Quote, _ bool) error {
		operator := caller.From(ctx).Wallet
		if err := q.AnswerRefund(operator, req.GetAnswer()); err != nil {
			return err
		}
		return tx.Audit(store.Decision{Wallet: operator, Action: "answer_refund", Subject: q.ID, Note: q.RefundAnswer})
	})
	return &pb.AnswerRefundResponse{Quote: shown}, err
}

func (s *service) ListRefunds(ctx context.Context, req *pb.ListRefundsRequest) (*pb.ListRefundsResponse, error) {
	view := s.Store.View(ctx)
	quotes, next, err := view.RefundRequests(req.GetUnanswered(), store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	reply := &pb.ListRefundsResponse{NextPageToken: next}
	for i := 0; err == nil && i < len(quotes); i++ {
		var shown *pb.GetQuoteResponse
		shown, _, err = present.Quote(view, quotes[i], s.PublicURL)
		reply.Quotes = append(reply.Quotes, shown.GetQuote())
	}
	return reply, err
}
