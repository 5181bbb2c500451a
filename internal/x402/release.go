package x402

import (
	"crypto/ecdsa"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
)

var (
	voidType    = crypto.Keccak256([]byte("Void(bytes32 paymentInfoHash)"))
	captureType = crypto.Keccak256([]byte("Capture(bytes32 paymentInfoHash,uint256 amount,uint256 feeAmount,address feeReceiver," +
		"uint256 expectedCapturableAmount,uint256 expectedRefundableAmount)"))
)

// The types of a release, which is the capture or the void of an escrow.
const (
	TypeCapture = "capture"
	TypeVoid    = "void"
)

// Release drafts the void of the escrow that an authorization funds. It has no signature of the payer's.
func (a Authorization) Release(offer *pb.PaymentRequirements) *pb.PaymentPayload {
	return &pb.PaymentPayload{
		X402Version: Version, Accepted: offer,
		Payload: &pb.SignedTransfer{Type: new(TypeVoid), PaymentInfo: a.PaymentInfo(offer), SaltNonce: new(a.SaltNonce.Hex())},
	}
}

// MakeCapture turns a drafted release into the capture of the whole escrow.
func MakeCapture(release *pb.PaymentPayload, commission money.Amount) {
	p := release.GetPayload()
	whole := p.GetPaymentInfo().GetMaxAmount()
	p.Type, p.Amount, p.FeeAmount, p.FeeReceiver = new(TypeCapture), &whole, new(string(commission.Units())), new(p.GetPaymentInfo().GetFeeReceiver())
	p.ExpectedCapturableAmount, p.ExpectedRefundableAmount = &whole, new("0")
}

// SignRelease has the board's key sign a release.
func SignRelease(key *ecdsa.PrivateKey, release *pb.PaymentPayload) error {
	hash, err := releaseHash(release)
	if err != nil {
		return err
	}
	signature, err := SignHash(key, hash)
	release.Payload.AuthorizerSignature = new(hexutil.Encode(signature))
	return err
}

// ReleaseAuthorized reports whether a release is signed by the key that its escrow is tied to.
func ReleaseAuthorized(release *pb.PaymentPayload) bool {
	p, offer := release.GetPayload(), release.GetAccepted()
	hash, err := releaseHash(release)
	tied := Authorization{SaltNonce: common.HexToHash(p.GetSaltNonce())}.salt(offer) == common.HexToHash(p.GetPaymentInfo().GetSalt())
	return err == nil && tied && SignedBy(common.HexToAddress(offer.GetExtra().GetReceiverAuthorizer()), hash, common.FromHex(p.GetAuthorizerSignature()))
}

func releaseHash(release *pb.PaymentPayload) (common.Hash, error) {
	p, network := release.GetPayload(), release.GetAccepted().GetNetwork()
	escrow, err := EscrowHash(network, p.GetPaymentInfo())
	if err != nil {
		return escrow, err
	}
	words := [][]byte{voidType, escrow[:]}
	if p.GetType() == TypeCapture {
		words = [][]byte{
			captureType, escrow[:], amountWord(p.GetAmount()), amountWord(p.GetFeeAmount()), hexAddressWord(p.GetFeeReceiver()),
			amountWord(p.GetExpectedCapturableAmount()), amountWord(p.GetExpectedRefundableAmount()),
		}
	}
	return typedHash("x402 Auth Capture Operator", "1", network, p.GetPaymentInfo().GetOperator(), words...)
}
