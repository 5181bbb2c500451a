package present

import (
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Payment gives an entry of the journal.
func Payment(e *journal.Entry, now time.Time) *pb.Payment {
	t := e.Transfer
	return &pb.Payment{
		Id: e.ID, Purpose: wire.Known[pb.PaymentPurpose](e.Purpose), Subject: e.Subject,
		Status: wire.Known[pb.PaymentStatus](e.Status), Credit: wire.Known[pb.CreditStatus](e.Credit), Simulated: e.Simulated,
		Network: t.Network, Asset: t.Asset, Payer: t.Payer, PayTo: t.PayTo, Amount: string(t.Amount), Nonce: t.Nonce,
		ValidBefore: Time(e.ValidBefore), Transaction: e.Transaction, Reason: e.Reason, DecidedBy: e.DecidedBy, Note: e.Note,
		CreatedAt: Time(e.CreatedAt), UpdatedAt: Time(e.UpdatedAt), Escrow: escrow(e, now),
	}
}

func escrow(e *journal.Entry, now time.Time) *pb.Escrow {
	if !e.Escrowed() {
		return nil
	}
	x := e.Escrow
	return &pb.Escrow{
		State: wire.Known[pb.EscrowState](x.State), Since: Time(x.Since), CommissionAmount: string(x.Commission.Units()),
		CaptureDeadline: Time(x.Deadline), PaymentInfoHash: x.Hash, FundingTransaction: x.FundingTransaction,
		Stuck: e.Stuck(now), NearDeadline: e.NearDeadline(now),
	}
}
