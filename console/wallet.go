package console

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
)

var walletActions = map[string]action{
	"ClearWallet": {rpc: pb.PaymentService_ClearWallet_FullMethodName, done: say("The wallet may offer rewards again."), weighty: true},
}

func loadRecord(v *visit) (any, error) {
	return v.registry.GetRecord(v.ctx, &pb.GetRecordRequest{Wallet: v.r.PathValue("address")})
}
