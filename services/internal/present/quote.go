package present

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/quote"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Quote gives a quote as its wallet sees it, and its payment unless there is none.
func Quote(v store.View, q *quote.Quote, publicURL string) (*pb.GetQuoteResponse, *journal.Entry, error) {
	payment, err := v.QuotePayment(q)
	if err != nil {
		return nil, nil, err
	}
	status := q.Status(payment, v.Now)
	offered := &pb.Quote{
		Id: q.ID, Status: wire.Known[pb.QuoteStatus](status), Wallet: q.Wallet, ExpiresAt: Time(q.ExpiresAt), Accepted: new(pb.PaymentRequirements),
		Resource: &pb.PaidResource{
			Url: publicURL + "/api/hub/v1/x402/quotes/" + q.ID, Description: new("A capability report"), MimeType: new("application/json"),
		},
	}
	if !q.RefundRequestedAt.IsZero() {
		offered.RefundRequest = &pb.RefundRequest{Reason: q.RefundReason, RequestedAt: Time(q.RefundRequestedAt)}
		if q.RefundAnswer != "" {
			offered.RefundRequest.Answer = &q.RefundAnswer
		}
	}
	shown := &pb.GetQuoteResponse{Quote: offered}
	if status == quote.Settled {
		shown.Receipt, shown.Report = billing.Receipt(payment), new(pb.CapabilityReport)
		if err := wire.UnmarshalReply([]byte(q.Report), shown.GetReport()); err != nil {
			return nil, nil, err
		}
	}
	return shown, payment, wire.UnmarshalReply([]byte(q.Offer), offered.GetAccepted())
}
