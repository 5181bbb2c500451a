package x402

import (
	"encoding/base64"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

var (
	now   = time.Unix(1_800_000_000, 0)
	key   = must(crypto.ToECDSA(crypto.Keccak256([]byte("payer"))))
	payer = crypto.PubkeyToAddress(key.PublicKey)
	other = common.HexToAddress("0x00000000000000000000000000000000000000Aa").Hex()
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func offerOn(network string) *pb.PaymentRequirements {
	asset, _ := USDC(network)
	return asset.Offer("10000", common.HexToAddress("0xabcdef"), time.Minute)
}

func pay() *pb.PaymentPayload {
	offer := offerOn(Base)
	return must(must(Authorize(payer, offer, now)).Sign(key, &pb.PaymentRequired{}, offer))
}

func TestTheHashIsThatOfGoEthereumsEIP712(t *testing.T) {
	fields := func(list string) (all []apitypes.Type) {
		for field := range strings.SplitSeq(list, ",") {
			kind, name, _ := strings.Cut(field, " ")
			all = append(all, apitypes.Type{Name: name, Type: kind})
		}
		return all
	}
	for network, domain := range map[string]apitypes.TypedDataDomain{
		Base:        {Name: "USD Coin", Version: "2", ChainId: math.NewHexOrDecimal256(8453), VerifyingContract: "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"},
		BaseSepolia: {Name: "USDC", Version: "2", ChainId: math.NewHexOrDecimal256(84532), VerifyingContract: "0x036CbD53842c5426634e7929541eC2318f3dCF7e"},
	} {
		a := must(Authorize(payer, offerOn(network), now))
		want, _, err := apitypes.TypedDataAndHash(apitypes.TypedData{
			Domain: domain, PrimaryType: "TransferWithAuthorization",
			Types: apitypes.Types{
				"EIP712Domain":              fields("string name,string version,uint256 chainId,address verifyingContract"),
				"TransferWithAuthorization": fields("address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce"),
			},
			Message: apitypes.TypedDataMessage{
				"from": payer.Hex(), "to": common.HexToAddress("0xabcdef").Hex(), "value": "10000", "validAfter": "0", "validBefore": "1800000060", "nonce": a.Nonce.Hex(),
			},
		})
		if got := must(a.Hash(offerOn(network))); err != nil || got != common.BytesToHash(want) {
			t.Errorf("on %s: %s, want %x (%v)", network, got, want, err)
		}
	}
}

func TestASignatureIsGoodOnlyForItsTransferAndInOneSpelling(t *testing.T) {
	offer, payment := offerOn(Base), pay()
	for name, c := range map[string]struct {
		edit func(*Authorization)
		good bool
	}{
		"as signed":          {func(*Authorization) {}, true},
		"recovery id 0 or 1": {func(a *Authorization) { a.Signature[64] -= 27 }, true},
		"another payer":      {func(a *Authorization) { a.From[0]++ }, false},
		"another amount":     {func(a *Authorization) { a.Value = big.NewInt(10_001) }, false},
		"a byte more":        {func(a *Authorization) { a.Signature = append(a.Signature, 0) }, false},
		"a byte less":        {func(a *Authorization) { a.Signature = a.Signature[:64] }, false},
		"high s": {func(a *Authorization) {
			s := new(big.Int).SetBytes(a.Signature[32:64])
			s.Sub(crypto.S256().Params().N, s).FillBytes(a.Signature[32:64])
			a.Signature[64] = 27 + 28 - a.Signature[64]
		}, false},
	} {
		a := must(Decode(payment))
		if c.edit(&a); a.SignedByKey(offer) != c.good {
			t.Errorf("%s: want %v", name, c.good)
		}
	}
	if must(Decode(payment)).SignedByKey(offerOn(BaseSepolia)) {
		t.Error("the signature is good on another network")
	}
	if must(Decode(payment)).Nonce == must(Decode(pay())).Nonce {
		t.Error("two payments have one nonce")
	}
}

func TestAPaymentThatIsNotForTheOfferGetsItsReason(t *testing.T) {
	type payment = pb.PaymentPayload
	for i, c := range []struct {
		want string
		edit func(*payment)
	}{
		{"", func(p *payment) { p.Accepted.MaxTimeoutSeconds++ }},
		{"", func(p *payment) { p.Accepted.Asset = strings.ToLower(p.GetAccepted().GetAsset()) }},
		{"", func(p *payment) { p.Accepted.Extra.AssetTransferMethod = new("eip3009") }},
		{"", func(p *payment) { p.Payload.Authorization.ValidBefore = "1800000006" }},
		{"", func(p *payment) { p.Payload.Authorization.ValidBefore = math.MaxBig256.String() }},
		{"", func(p *payment) { p.Payload.Authorization.ValidAfter = "1800000000" }},
		{ReasonVersion, func(p *payment) { p.X402Version = 1 }},
		{ReasonScheme, func(p *payment) { p.Accepted = nil }},
		{ReasonScheme, func(p *payment) { p.Accepted.Extra.AssetTransferMethod = new("permit2") }},
		{ReasonNetwork, func(p *payment) { p.Accepted.Network = BaseSepolia }},
		{ReasonRecipient, func(p *payment) { p.Payload.Authorization.To = other }},
		{ReasonValue, func(p *payment) { p.Payload.Authorization.Value = "9999" }},
		{ReasonValue, func(p *payment) { p.Payload.Authorization.Value = "10001" }},
		{ReasonRequirements, func(p *payment) { p.Accepted.Asset = other }},
		{ReasonRequirements, func(p *payment) { p.Accepted.PayTo = other }},
		{ReasonRequirements, func(p *payment) { p.Accepted.Amount = "1" }},
		{ReasonValidBefore, func(p *payment) { p.Payload.Authorization.ValidBefore = "1800000005" }},
		{ReasonValidAfter, func(p *payment) { p.Payload.Authorization.ValidAfter = "1800000001" }},
	} {
		p := pay()
		c.edit(p)
		if got := Mismatch(p, must(Decode(p)), offerOn(Base), now); got != c.want {
			t.Errorf("case %d: %q, want %q", i, got, c.want)
		}
	}
}

func TestAMalformedFieldIsNamedAndNeverQuoted(t *testing.T) {
	for _, bad := range []string{"", "0x", "secret", "-1", "0x123", "1e3", " 1"} {
		for _, name := range []string{"from", "to", "value", "validAfter", "validBefore", "nonce", "signature"} {
			p := pay()
			a := p.GetPayload().GetAuthorization()
			*map[string]*string{
				"from": &a.From, "to": &a.To, "value": &a.Value, "validAfter": &a.ValidAfter, "validBefore": &a.ValidBefore,
				"nonce": &a.Nonce, "signature": &p.Payload.Signature,
			}[name] = bad
			if _, err := Decode(p); err == nil || !strings.Contains(err.Error(), "."+name+" ") || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s = %q: %v", name, bad, err)
			}
		}
	}
	long := pay()
	long.Payload.Authorization.To += "00"
	for _, p := range []*pb.PaymentPayload{nil, long} {
		if _, err := Decode(p); err == nil {
			t.Errorf("%v was decoded", p)
		}
	}
}

func TestAMalformedOfferIsNotSigned(t *testing.T) {
	tooLarge := new(big.Int).Lsh(big.NewInt(1), 256).String()
	for _, bad := range []*pb.PaymentRequirements{
		{Amount: "0.01"}, {Amount: "+1"}, {Amount: tooLarge}, {PayTo: "0x1"}, {Network: "8453"}, {Network: "eip155:"}, {Network: "solana:1"},
	} {
		offer := offerOn(Base)
		proto.Merge(offer, bad)
		a, err := Authorize(payer, offer, now)
		if err == nil {
			_, err = a.Sign(key, &pb.PaymentRequired{}, offer)
		}
		if err == nil {
			t.Errorf("an offer with %v was signed", bad)
		}
	}
	if _, known := USDC("eip155:1"); known {
		t.Error("an unknown network has USDC")
	}
}

func TestAHeaderIsWrittenInStandardBase64AndReadInAny(t *testing.T) {
	want := &pb.PaymentRequirements{Scheme: "??????>>>>>>"}
	for range 3 {
		want.Scheme += "." // each length has another padding
		data := must(base64.StdEncoding.DecodeString(EncodeHeader(want)))
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding} {
			got := new(pb.PaymentRequirements)
			if err := DecodeHeader(encoding.EncodeToString(data), got); err != nil || !proto.Equal(got, want) {
				t.Errorf("%s came back as %v: %v", encoding.EncodeToString(data), got, err)
			}
		}
	}
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	bad := []string{"", "{}", encode("null"), encode("[]"), encode(`"{}"`), encode("{")}
	if i := slices.IndexFunc(bad, func(h string) bool { return DecodeHeader(h, new(pb.PaymentPayload)) == nil }); i >= 0 {
		t.Errorf("%q was read", bad[i])
	}
}
