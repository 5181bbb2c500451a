package billing

import (
	"errors"
	"regexp"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/x402"
)

var (
	transactionHash = regexp.MustCompile(`^0x[0-9a-fA-F]{64}$`)
	reasonCode      = regexp.MustCompile(`^[a-z0-9_]{1,100}$`)
)

// classify reads the answer to the one attempt at settling a payment. Whatever
// isn't plainly a success or a refusal is held.
func classify(reply *pb.SettlementResponse, err error, offer *pb.PaymentRequirements) journal.Outcome {
	outcome := unknown
	if errors.Is(err, x402.ErrNotSubmitted) {
		return journal.Outcome{Status: journal.Failed, Reason: journal.ReasonNotSubmitted, By: "facilitator"}
	} else if err != nil {
		return outcome
	}
	outcome.By = "facilitator"
	if transactionHash.MatchString(reply.GetTransaction()) {
		outcome.Transaction = strings.ToLower(reply.GetTransaction())
	}
	if reasonCode.MatchString(reply.GetErrorReason()) {
		outcome.Reason = reply.GetErrorReason()
	}
	switch {
	case reply.GetSuccess() && outcome.Transaction != "" && reply.GetNetwork() == offer.GetNetwork():
		outcome.Status, outcome.Reason = journal.Settled, ""
	case !reply.GetSuccess() && journal.IsRefusal(outcome.Reason) && reply.GetTransaction() == "":
		outcome.Status = journal.Failed
	}
	return outcome
}
