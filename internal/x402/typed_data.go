package x402

import (
	"encoding/json"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

type typedField struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type typedDomain struct {
	Name              string `json:"name"`
	Version           string `json:"version"`
	ChainID           uint64 `json:"chainId"`
	VerifyingContract string `json:"verifyingContract"`
}

type typedTransfer struct {
	From        string `json:"from"`
	To          string `json:"to"`
	Value       string `json:"value"`
	ValidAfter  string `json:"validAfter"`
	ValidBefore string `json:"validBefore"`
	Nonce       string `json:"nonce"`
}

type typedData struct {
	Types       map[string][]typedField `json:"types"`
	PrimaryType string                  `json:"primaryType"`
	Domain      typedDomain             `json:"domain"`
	Message     typedTransfer           `json:"message"`
}

// TypedData gives the JSON that eth_signTypedData_v4 takes. A wallet that signs it signs Hash.
func (a Authorization) TypedData(offer *pb.PaymentRequirements) ([]byte, error) {
	chainID, err := ChainID(offer.GetNetwork())
	if err != nil {
		return nil, err
	}
	kind := "TransferWithAuthorization"
	if IsEscrow(offer) {
		kind = "ReceiveWithAuthorization"
	}
	return json.Marshal(typedData{
		Types: map[string][]typedField{
			"EIP712Domain": {{"name", "string"}, {"version", "string"}, {"chainId", "uint256"}, {"verifyingContract", "address"}},
			kind:           {{"from", "address"}, {"to", "address"}, {"value", "uint256"}, {"validAfter", "uint256"}, {"validBefore", "uint256"}, {"nonce", "bytes32"}},
		},
		PrimaryType: kind,
		Domain:      typedDomain{offer.GetExtra().GetName(), offer.GetExtra().GetVersion(), chainID, offer.GetAsset()},
		Message:     typedTransfer{a.From.Hex(), a.To.Hex(), a.Value.String(), a.ValidAfter.String(), a.ValidBefore.String(), a.Nonce.Hex()},
	})
}
