package x402

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// The values were computed by npm @x402/evm 2.29.0 from the same inputs: by its
// client, and by its computePaymentInfoHash, signVoid and signCapture.
func TestTheHashesOfAnEscrowAreThoseOfTheOfficialPackage(t *testing.T) {
	asset, _ := USDC(BaseSepolia)
	offer := asset.EscrowOffer("10250", common.HexToAddress("0x1111111111111111111111111111111111111111"), EscrowTerms{
		Operator:     common.HexToAddress("0x2222222222222222222222222222222222222222"),
		Authorizer:   common.HexToAddress("0x3333333333333333333333333333333333333333"),
		CommissionTo: common.HexToAddress("0x4444444444444444444444444444444444444444"),
		Deadline:     time.Unix(1_800_200_000, 0), CommissionBps: 250,
	})
	a := must(Authorize(payer, offer, now))
	a.SaltNonce = common.HexToHash("0x5555555555555555555555555555555555555555555555555555555555555555")
	a.Nonce = must(a.escrowNonce(offer))
	funding := must(a.Sign(key, &pb.PaymentRequired{}, offer)).GetPayload()
	void, capture := a.Release(offer), a.Release(offer)
	MakeCapture(capture, 250)

	for _, c := range []struct{ name, got, want string }{
		{"salt", funding.GetSalt(), "0x89e9faa32f08903de77f1344ba5af54355968bf20e5fcd82906bc30624ee0553"},
		{"nonce", funding.GetAuthorization().GetNonce(), "0xd2820f2eaac96d5ce547657d6418f23e5a6f796b5f668b985acaba50789ec4a2"},
		{"funding's digest", must(a.Hash(offer)).Hex(), "0xba569042741d053935774520266ad0f7a06071699b642c2ea03edcc9701522b9"},
		{"payment's hash", must(EscrowHash(BaseSepolia, a.PaymentInfo(offer))).Hex(), "0xa2f1f36c44a07435d22d90211cd2a7942857d3731b350c08e4805a34ebb42afb"},
		{"void's digest", must(releaseHash(void)).Hex(), "0xe703e1327ee9014300a93b4fd4198dbfbb49a35329b89a9fc6213603ef238c78"},
		{"capture's digest", must(releaseHash(capture)).Hex(), "0xad4dbf67c03668aa36190de7d56e512dac17ee5bfbe193243cabef56b0e9d615"},
	} {
		if c.got != c.want {
			t.Errorf("the %s is %s, want %s", c.name, c.got, c.want)
		}
	}
}
