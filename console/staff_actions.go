package console

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
)

var staffActions = map[string]action{
	"RuleOnDispute":  {rpc: pb.LifecycleService_RuleOnDispute_FullMethodName, done: say("Your ruling is recorded."), weighty: true},
	"RevokeGig":      {rpc: pb.LifecycleService_RevokeGig_FullMethodName, done: say("The gig is revoked."), weighty: true},
	"ClearWallet":    {rpc: pb.PaymentService_ClearWallet_FullMethodName, done: say("The wallet may offer rewards again."), weighty: true},
	"ResolvePayment": {rpc: pb.PaymentService_ResolvePayment_FullMethodName, done: say("The hold has ended."), weighty: true},
	"AnswerRefund":   {rpc: pb.PaymentService_AnswerRefund_FullMethodName, done: say("Your answer is recorded.")},
}
