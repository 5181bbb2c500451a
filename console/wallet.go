package console

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

var walletPages = []page{
	{path: "/wallets", template: "wallet", title: "Look up a wallet", load: loadRecord},
	{path: "/wallets/{address}", template: "wallet", title: "Look up a wallet", load: loadRecord},
}

var walletActions = map[string]action{
	"ClearWallet": {rpc: pb.PaymentService_ClearWallet_FullMethodName, done: say("The wallet may offer rewards again."), weighty: true},
}

// walletPage has no Record until an address has been typed.
type walletPage struct {
	Typed  string
	Record *pb.GetRecordResponse
	Gigs   []*pb.Gig
}

func loadRecord(v *visit) (_ any, err error) {
	p := walletPage{Typed: strings.TrimSpace(cmp.Or(v.r.PathValue("address"), v.Query("address")))}
	if !common.IsHexAddress(p.Typed) {
		if p.Typed != "" {
			v.status = http.StatusBadRequest
		}
		return p, nil
	}
	wallet := common.HexToAddress(p.Typed).Hex()
	v.Title = "Wallet " + short(wallet)
	if p.Record, err = v.registry.GetRecord(v.ctx, &pb.GetRecordRequest{Wallet: wallet}); err != nil {
		return nil, err
	}
	recent, err := v.registry.ListRecordGigs(v.ctx, &pb.ListRecordGigsRequest{Wallet: wallet})
	p.Gigs = recent.GetGigs()
	return p, err
}
