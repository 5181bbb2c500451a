package x402

import (
	"crypto/ecdsa"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
)

var (
	domainType   = crypto.Keccak256([]byte("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"))
	transferType = crypto.Keccak256([]byte(
		"TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"))
	receiveType = crypto.Keccak256([]byte(
		"ReceiveWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"))
)

// Authorization is a signed EIP-3009 transfer, decoded.
type Authorization struct {
	From, To                       common.Address
	Value, ValidAfter, ValidBefore *big.Int
	Nonce                          common.Hash
	// Signature has any length, as a contract wallet's may.
	Signature []byte
	// SaltNonce is set for an escrow.
	SaltNonce common.Hash
}

// Decode reads the authorization in a payment. Its error names the field that
// is malformed, and never quotes it.
func Decode(payment *pb.PaymentPayload) (Authorization, error) {
	in := payment.GetPayload().GetAuthorization()
	if in == nil {
		return Authorization{}, errors.New("payload.authorization is missing; only EIP-3009 transfers are taken")
	}
	var errs []error
	bytesOf := func(name, s string, size int) []byte {
		b, err := hexutil.Decode(s)
		if err != nil || len(b) == 0 || size > 0 && len(b) != size {
			errs = append(errs, fmt.Errorf("payload.%s is not 0x hex of the right length", name))
		}
		return b
	}
	number := func(name, s string) *big.Int {
		n, ok := money.ParseUnits(s)
		if !ok {
			errs = append(errs, fmt.Errorf("payload.%s is not a decimal integer", name))
		}
		return n.Big()
	}
	a := Authorization{
		From:        common.BytesToAddress(bytesOf("authorization.from", in.GetFrom(), common.AddressLength)),
		To:          common.BytesToAddress(bytesOf("authorization.to", in.GetTo(), common.AddressLength)),
		Value:       number("authorization.value", in.GetValue()),
		ValidAfter:  number("authorization.validAfter", in.GetValidAfter()),
		ValidBefore: number("authorization.validBefore", in.GetValidBefore()),
		Nonce:       common.BytesToHash(bytesOf("authorization.nonce", in.GetNonce(), common.HashLength)),
		Signature:   bytesOf("signature", payment.GetPayload().GetSignature(), 0),
	}
	if salted := payment.GetPayload().GetSaltNonce(); salted != "" {
		a.SaltNonce = common.BytesToHash(bytesOf("saltNonce", salted, common.HashLength))
	}
	if len(errs) > 0 {
		return Authorization{}, errs[0]
	}
	return a, nil
}

// Expiry is ValidBefore as a time. One beyond the year 9999 reads as that year.
func (a Authorization) Expiry() time.Time {
	const endOfTime = 253402300799
	if a.ValidBefore.Cmp(big.NewInt(endOfTime)) > 0 {
		return time.Unix(endOfTime, 0).UTC()
	}
	return time.Unix(a.ValidBefore.Int64(), 0).UTC()
}

// Hash is the EIP-712 digest that the payer signs for the offer's token.
func (a Authorization) Hash(offer *pb.PaymentRequirements) (common.Hash, error) {
	kind := transferType
	if IsEscrow(offer) {
		kind = receiveType
	}
	return typedHash(offer.GetExtra().GetName(), offer.GetExtra().GetVersion(), offer.GetNetwork(), offer.GetAsset(),
		kind, addressWord(a.From), addressWord(a.To), numberWord(a.Value), numberWord(a.ValidAfter), numberWord(a.ValidBefore), a.Nonce[:])
}

// typedHash is the EIP-712 digest of a struct, given as its type's hash and its fields.
func typedHash(name, version, network, contract string, words ...[]byte) (common.Hash, error) {
	domain, err := Asset{network, common.HexToAddress(contract), name, version}.DomainSeparator()
	return crypto.Keccak256Hash([]byte{0x19, 0x01}, domain[:], crypto.Keccak256(words...)), err
}

// DomainSeparator gives the hash of the EIP-712 domain in which payments of the asset are signed.
func (a Asset) DomainSeparator() (common.Hash, error) {
	chainID, err := ChainID(a.Network)
	return crypto.Keccak256Hash(domainType, crypto.Keccak256([]byte(a.Name)), crypto.Keccak256([]byte(a.Version)),
		numberWord(new(big.Int).SetUint64(chainID)), addressWord(a.Address)), err
}

func numberWord(n *big.Int) []byte        { return common.BigToHash(n).Bytes() }
func addressWord(a common.Address) []byte { return common.BytesToHash(a[:]).Bytes() }

// SignedByKey reports whether the key of a.From made the signature. False says
// nothing about a contract wallet.
func (a Authorization) SignedByKey(offer *pb.PaymentRequirements) bool {
	hash, err := a.Hash(offer)
	return err == nil && SignedBy(a.From, hash, a.Signature)
}

// SignedBy reports whether signature is the wallet's own, over hash. Like USDC,
// it refuses the second, high-s spelling that every signature has.
func SignedBy(wallet common.Address, hash common.Hash, signature []byte) bool {
	if len(signature) != crypto.SignatureLength {
		return false
	}
	sig := [crypto.SignatureLength]byte(signature)
	if sig[64] >= 27 {
		sig[64] -= 27
	}
	if !crypto.ValidateSignatureValues(sig[64], new(big.Int).SetBytes(sig[:32]), new(big.Int).SetBytes(sig[32:64]), true) {
		return false
	}
	key, err := crypto.Ecrecover(hash[:], sig[:])
	return err == nil && common.BytesToAddress(crypto.Keccak256(key[1:])[12:]) == wallet
}

// SignHash signs as wallets do, with a recovery byte of 27 or 28.
func SignHash(key *ecdsa.PrivateKey, hash common.Hash) ([]byte, error) {
	sig, err := crypto.Sign(hash[:], key)
	if err != nil {
		return nil, err
	}
	sig[64] += 27
	return sig, nil
}

// Authorize drafts the transfer that an offer asks for, with a new nonce.
func Authorize(from common.Address, offer *pb.PaymentRequirements, now time.Time) (Authorization, error) {
	amount, ok := money.ParseUnits(offer.GetAmount())
	if !ok || !common.IsHexAddress(offer.GetPayTo()) {
		return Authorization{}, errors.New("the offer has a malformed amount or recipient")
	}
	a := Authorization{
		From: from, To: common.HexToAddress(offer.GetPayTo()), Value: amount.Big(),
		ValidAfter: new(big.Int), ValidBefore: big.NewInt(now.Unix() + int64(offer.GetMaxTimeoutSeconds())),
	}
	if !IsEscrow(offer) {
		rand.Read(a.Nonce[:])
		return a, nil
	}
	var err error
	rand.Read(a.SaltNonce[:])
	a.To = EscrowCollector
	a.Nonce, err = a.escrowNonce(offer)
	return a, err
}

// Sign signs the authorization and wraps it as the answer to an offer.
func (a Authorization) Sign(key *ecdsa.PrivateKey, challenge *pb.PaymentRequired, offer *pb.PaymentRequirements) (*pb.PaymentPayload, error) {
	hash, err := a.Hash(offer)
	if err != nil {
		return nil, err
	}
	if a.Signature, err = SignHash(key, hash); err != nil {
		return nil, err
	}
	return a.Payload(challenge, offer), nil
}

// Payload wraps a signed authorization as the answer to an offer.
func (a Authorization) Payload(challenge *pb.PaymentRequired, offer *pb.PaymentRequirements) *pb.PaymentPayload {
	payment := &pb.PaymentPayload{
		X402Version: Version, Resource: challenge.GetResource(), Accepted: offer, Extensions: challenge.Extensions,
		Payload: &pb.SignedTransfer{
			Signature: hexutil.Encode(a.Signature),
			Authorization: &pb.TransferAuthorization{
				From: a.From.Hex(), To: a.To.Hex(), Value: a.Value.String(),
				ValidAfter: a.ValidAfter.String(), ValidBefore: a.ValidBefore.String(), Nonce: a.Nonce.Hex(),
			},
		},
	}
	if IsEscrow(offer) {
		payment.Payload.Salt, payment.Payload.SaltNonce = new(a.salt(offer).Hex()), new(a.SaltNonce.Hex())
	}
	return payment
}
