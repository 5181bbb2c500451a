package console

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// A form that costs money is sent twice. The first time, the service answers with an x402 challenge,
// and the page shows a checkout: the same fields, hidden, with a payment for the wallet to sign.
// Both carry one message id, so the service takes any repeat for a retry. Nothing is kept here.
const (
	draftField     = "draft"
	signatureField = "signature"
	// editField is set by the button that leads back from a checkout to its form.
	editField = "edit"
	// signingTime is added to a payment's life, since a person reads before signing. It must stay below x402.EscrowSlack.
	signingTime = 5 * time.Minute
)

// checkout is a payment that waits for its signature or, if it is Held, for its outcome.
type checkout struct {
	Form form
	// Carried are the fields of the form that is being paid for.
	Carried url.Values
	Offer   *pb.PaymentRequirements
	// Draft is the payment without its signature, and TypedData what the wallet signs.
	Draft, TypedData string
	Network          network
	Simulated        bool
	// Problem says why an earlier signature didn't pay.
	Problem string
	Held    bool
	// Signature is that of a held payment, which is sent again until the outcome is known.
	Signature string
	// Escrow is set if money of this order may be locked.
	Escrow *pb.PaymentInfo
}

// network is what a wallet is told of a chain. RPC is empty unless the operator has named one.
type network struct{ ChainID, Name, RPC string }

var networkNames = map[string]string{x402.Base: "Base", x402.BaseSepolia: "Base Sepolia"}

// Total is what the signature lets leave the wallet.
func (c checkout) Total() string {
	return amount(c.Offer.GetAmount(), c.Offer.GetNetwork(), c.Offer.GetAsset())
}

// Locks reports whether the payment goes into escrow.
func (c checkout) Locks() bool { return x402.IsEscrow(c.Offer) }

// Reclaimable is when the buyer can take an escrow back without the board.
func (c checkout) Reclaimable() string { return unixTime(c.Offer.GetExtra().GetCaptureDeadline()) }

// draftCheckout drafts the session's answer to a challenge.
func (v *visit) draftCheckout(challenge *pb.PaymentRequired) (*checkout, error) {
	offer := challenge.GetAccepts()[0]
	transfer, err := x402.Authorize(common.HexToAddress(v.Session.GetWallet()), offer, v.now().Add(signingTime))
	if err != nil {
		return nil, err
	}
	typed, err := transfer.TypedData(offer)
	if err != nil {
		return nil, err
	}
	// The extensions describe the resource to programs, and may be large.
	payment := transfer.Payload(&pb.PaymentRequired{Resource: challenge.GetResource()}, offer)
	chainID, _ := x402.ChainID(offer.GetNetwork()) // TypedData has checked it
	fee, err := v.payments.GetPostingFee(v.ctx, &pb.GetPostingFeeRequest{})
	return &checkout{
		Offer: offer, Draft: x402.EncodeHeader(payment), TypedData: string(typed), Simulated: fee.GetSimulated(),
		Network: network{fmt.Sprintf("%#x", chainID), cmp.Or(networkNames[offer.GetNetwork()], fmt.Sprintf("chain %d", chainID)), v.WalletRPC},
	}, err
}

// checkoutOf gives the checkout that a form which was just sent has led to, or nil.
func (v *visit) checkoutOf(do, id string) (c *checkout, err error) {
	refusal := v.sent.refusal
	switch {
	case refusal == nil || !v.posted(do, id):
		return nil, nil
	case v.Sent(editField) != "":
		v.sent.refusal, v.status = nil, http.StatusOK
		return nil, nil
	case refusal.Reason == pb.ErrorReason_ERROR_REASON_PAYMENT_HELD:
		c = &checkout{Held: true, Draft: v.Sent(draftField), Signature: v.Sent(signatureField)}
	case refusal.Challenge == nil:
		return nil, nil
	default:
		if c, err = v.draftCheckout(refusal.Challenge); err != nil {
			return nil, err
		}
		c.Problem = paymentProblem(refusal)
	}
	// The checkout says all that the refusal did, and is a step of paying rather than a failure.
	v.sent.refusal, v.status = nil, http.StatusOK
	c.Form, c.Escrow, c.Carried = v.Form(do, id), refusal.Settlement.GetPaymentInfo(), maps.Clone(v.sent.values)
	maps.DeleteFunc(c.Carried, func(name string, _ []string) bool {
		return slices.Contains([]string{"do", "id", onceField, pendingField, draftField, signatureField}, name)
	})
	return c, nil
}

// paymentProblem puts the reason code of a new challenge in people's words. It is "" for a first challenge.
func paymentProblem(refusal *fault.Error) string {
	switch code := refusal.Challenge.GetError(); {
	case refusal.Reason == pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED:
		return ""
	case refusal.Reason == pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED:
		return "The payment couldn't be checked just now, and nothing was charged. Sign again in a moment."
	case strings.Contains(code, "insufficient"):
		return "Your wallet doesn't hold enough USDC on this network. Nothing was charged."
	case strings.Contains(code, "signature"):
		return "That isn't this wallet's signature of this payment. Nothing was charged."
	case code == x402.ReasonValidBefore || code == x402.ReasonNonceUsed:
		return "That signature can no longer be used. Sign again: an order is never charged twice."
	case code == x402.ReasonRecipient || code == x402.ReasonValue || code == x402.ReasonRequirements || code == x402.ReasonEscrowTerms:
		return "The terms changed while you were signing, and nothing was charged. Read them again."
	case code == "escrow_not_funded":
		return "The escrow wasn't funded in time. If anything was locked, it is returned to you."
	default:
		return "The payment was refused (" + strings.ToLower(words(code)) + "), and nothing was charged."
	}
}

// signedPayment gives the payment that a form brings, or nil if it brings none yet.
func (v *visit) signedPayment() (*pb.PaymentPayload, error) {
	signature := strings.ToLower(strings.TrimSpace(v.Sent(signatureField)))
	switch {
	case v.Session == nil:
		return nil, fault.New(pb.ErrorReason_ERROR_REASON_TOKEN_INVALID, "sign in first")
	case !v.Can("gig:manage"):
		// Such a session could pay for a gig, and then not see it.
		return nil, fault.New(pb.ErrorReason_ERROR_REASON_SCOPE_MISSING, "")
	case v.Sent(editField) != "":
		return nil, fault.Invalid(errors.New("nothing was sent"))
	case signature == "":
		return nil, nil
	}
	payment := new(pb.PaymentPayload)
	if x402.DecodeHeader(v.Sent(draftField), payment) != nil || payment.GetPayload() == nil {
		return nil, fault.Invalid(errors.New("the payment can't be read, and nothing was charged"))
	}
	if !v.Mine(payment.GetPayload().GetAuthorization().GetFrom()) {
		return nil, fault.Invalid(errors.New("this payment was drawn up for another wallet than the one that is signed in now, and nothing was charged"))
	}
	payment.Payload.Signature = "0x" + strings.TrimPrefix(signature, "0x")
	return payment, nil
}

func unixTime(seconds int64) string {
	return time.Unix(seconds, 0).UTC().Format("2 Jan 2006, 15:04 UTC")
}

// reclaim is what a buyer needs to take an escrow back without the board.
type reclaim struct{ After, JSON string }

// Reclaim describes an escrow to its buyer.
func (*visit) Reclaim(info *pb.PaymentInfo) reclaim {
	return reclaim{unixTime(info.GetAuthorizationExpiry()), indented(string(wire.Marshal(info)))}
}
