package x402

import (
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
)

// The contracts of auth-capture v1.1. Clients and facilitators take no others.
var (
	EscrowContract  = common.HexToAddress("0xf96815976523E00e65Be8f34cA5e64b4f41EB19c")
	EscrowCollector = common.HexToAddress("0x8612dfdc421f80336cd14E8EF9cb1E765dB5ab88")
)

const (
	// FundingWindow is how long the authorization that funds an escrow is asked to last.
	FundingWindow = 2 * time.Minute
	// EscrowSlack is how far the times that a client signed may be from those that would be offered now.
	EscrowSlack = 10 * time.Minute
	// ReasonEscrowTerms says that a nonce isn't the hash of the terms that are offered.
	ReasonEscrowTerms = "invalid_auth_capture_evm_nonce_mismatch"
)

var (
	saltType = crypto.Keccak256([]byte("x402AuthCaptureSaltBinding(address receiverAuthorizer,address policy,uint256 saltNonce)"))
	infoType = crypto.Keccak256([]byte("PaymentInfo(address operator,address payer,address receiver,address token,uint120 maxAmount," +
		"uint48 preApprovalExpiry,uint48 authorizationExpiry,uint48 refundExpiry,uint16 minFeeBps,uint16 maxFeeBps,address feeReceiver,uint256 salt)"))
)

// IsEscrow reports whether an offer is for an escrow.
func IsEscrow(offer *pb.PaymentRequirements) bool { return offer.GetScheme() == SchemeEscrow }

// recipient is the address that the authorization for an offer names.
func recipient(offer *pb.PaymentRequirements) common.Address {
	if IsEscrow(offer) {
		return EscrowCollector
	}
	return common.HexToAddress(offer.GetPayTo())
}

// EscrowTerms are what an offer of an escrow adds.
type EscrowTerms struct {
	// Operator is the facilitator's address, and Authorizer that of the board's key.
	Operator, Authorizer common.Address
	Deadline             time.Time
	CommissionTo         common.Address
	CommissionBps        int32
}

// EscrowOffer asks for an amount of the asset to be locked for a payee. The amount includes the commission.
func (a Asset) EscrowOffer(amount money.Units, payTo common.Address, t EscrowTerms) *pb.PaymentRequirements {
	offer := a.Offer(amount, payTo, FundingWindow)
	offer.Scheme, offer.Extra = SchemeEscrow, &pb.AssetDomain{
		Name: a.Name, Version: a.Version, CaptureAuthorizer: new(t.Operator.Hex()), ReceiverAuthorizer: new(t.Authorizer.Hex()),
		CaptureDeadline: new(t.Deadline.Unix()), RefundDeadline: new(t.Deadline.Unix()),
		FeeRecipient: new(t.CommissionTo.Hex()), MinFeeBps: new(int32(0)), MaxFeeBps: &t.CommissionBps,
		PaymentFlow: new("escrow"), CaptureMode: new("deferred"), OperatorType: new("delegated"),
	}
	return offer
}

// AdoptEscrowTerms changes an offer to the operator and the deadline that a client signed
// for, as far as those could have been offered a moment ago. A challenge leaves no record.
func AdoptEscrowTerms(offer, accepted *pb.PaymentRequirements, operators []common.Address) {
	ours, theirs := offer.GetExtra(), accepted.GetExtra()
	if operator := common.HexToAddress(theirs.GetCaptureAuthorizer()); slices.Contains(operators, operator) {
		ours.CaptureAuthorizer = new(operator.Hex())
	}
	const slack = int64(EscrowSlack / time.Second)
	if signed, now := theirs.GetCaptureDeadline(), ours.GetCaptureDeadline(); signed >= now-slack && signed <= now+slack {
		ours.CaptureDeadline, ours.RefundDeadline = &signed, &signed
	}
}

// salt ties an escrow to the board's key, so that the facilitator releases it on nobody else's word.
func (a Authorization) salt(offer *pb.PaymentRequirements) common.Hash {
	var noPolicy common.Address
	return crypto.Keccak256Hash(saltType, hexAddressWord(offer.GetExtra().GetReceiverAuthorizer()), addressWord(noPolicy), a.SaltNonce[:])
}

// PaymentInfo gives the escrow that the authorization funds on the terms of an offer.
func (a Authorization) PaymentInfo(offer *pb.PaymentRequirements) *pb.PaymentInfo {
	terms := offer.GetExtra()
	return &pb.PaymentInfo{
		Operator: terms.GetCaptureAuthorizer(), Payer: a.From.Hex(), Receiver: offer.GetPayTo(), Token: offer.GetAsset(), MaxAmount: offer.GetAmount(),
		PreApprovalExpiry: a.Expiry().Unix(), AuthorizationExpiry: terms.GetCaptureDeadline(), RefundExpiry: terms.GetRefundDeadline(),
		MinFeeBps: terms.GetMinFeeBps(), MaxFeeBps: terms.GetMaxFeeBps(), FeeReceiver: terms.GetFeeRecipient(), Salt: a.salt(offer).Hex(),
	}
}

// EncodePaymentInfo gives the struct as the contract's functions take it.
func EncodePaymentInfo(p *pb.PaymentInfo) []byte {
	small := func(n int64) []byte { return numberWord(big.NewInt(n)) }
	return slices.Concat(hexAddressWord(p.GetOperator()), hexAddressWord(p.GetPayer()), hexAddressWord(p.GetReceiver()), hexAddressWord(p.GetToken()),
		amountWord(p.GetMaxAmount()), small(p.GetPreApprovalExpiry()), small(p.GetAuthorizationExpiry()), small(p.GetRefundExpiry()),
		small(int64(p.GetMinFeeBps())), small(int64(p.GetMaxFeeBps())), hexAddressWord(p.GetFeeReceiver()), common.HexToHash(p.GetSalt()).Bytes())
}

// EscrowHash names an escrow on a network.
func EscrowHash(network string, p *pb.PaymentInfo) (common.Hash, error) {
	chainID, err := ChainID(network)
	return crypto.Keccak256Hash(numberWord(new(big.Int).SetUint64(chainID)), addressWord(EscrowContract), crypto.Keccak256(infoType, EncodePaymentInfo(p))), err
}

// escrowNonce is how a signature that names only the collector is bound to every term.
func (a Authorization) escrowNonce(offer *pb.PaymentRequirements) (common.Hash, error) {
	a.From = common.Address{}
	return EscrowHash(offer.GetNetwork(), a.PaymentInfo(offer))
}

func (a Authorization) escrowMismatch(offer *pb.PaymentRequirements, now time.Time) string {
	switch nonce, err := a.escrowNonce(offer); {
	case a.Expiry().After(now.Add(FundingWindow + EscrowSlack)):
		// Until then the board would have to watch for funding that it no longer wants.
		return ReasonValidBefore
	case a.ValidAfter.Sign() != 0:
		return ReasonValidAfter
	case err != nil || nonce != a.Nonce:
		return ReasonEscrowTerms
	}
	return ""
}

func hexAddressWord(address string) []byte { return addressWord(common.HexToAddress(address)) }
func amountWord(units string) []byte       { return numberWord(money.Units(units).Big()) }
