package facilitator

import (
	"encoding/json"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/automata-board/automata/internal/x402"
)

// kind is one thing that a facilitator's /supported lists.
type kind struct {
	// Version is a float because some encoders write 2.0.
	Version float64 `json:"x402Version"`
	Scheme  string  `json:"scheme"`
	Network string  `json:"network"`
	// Extra differs by scheme.
	Extra json.RawMessage `json:"extra"`
}

func (r *reply) kind(scheme, network string) *kind {
	for _, k := range r.Kinds {
		if k.Version == x402.Version && k.Scheme == scheme && k.Network == network {
			return &k
		}
	}
	return nil
}

// escrowOperators gives the address that /supported names for escrows this time, and then the other signers.
func (r *reply) escrowOperators(network string) (operators []common.Address) {
	var extra struct {
		CaptureAuthorizer string `json:"captureAuthorizer"`
	}
	if k := r.kind(x402.SchemeEscrow, network); k == nil || json.Unmarshal(k.Extra, &extra) != nil || !common.IsHexAddress(extra.CaptureAuthorizer) {
		return nil
	}
	var signers map[string][]string
	_ = json.Unmarshal(r.Signers, &signers) // without them, only the named address is taken
	for _, address := range slices.Concat([]string{extra.CaptureAuthorizer}, signers[network], signers["eip155:*"]) {
		if common.IsHexAddress(address) {
			operators = append(operators, common.HexToAddress(address))
		}
	}
	return operators
}
