// Package money holds amounts and the tokens that they are of. Only Share rounds.
package money

import (
	"math/big"
	"strings"
)

// Money is an amount of one token on one network.
type Money struct {
	// Network is in CAIP-2 form, and Asset is the token's address there.
	Network, Asset string
	Amount         Units
}

// Units counts atomic units of any token, in decimal. A token with 18 decimals
// outgrows Amount, which is for the board's USDC.
type Units string

// ParseUnits reads a uint256 in decimal.
func ParseUnits(s string) (Units, bool) {
	const maxDigits = 78
	if s == "" || len(s) > maxDigits || strings.Trim(s, "0123456789") != "" {
		return "", false
	}
	n := Units(s).Big()
	return Units(n.String()), n.BitLen() <= 256
}

// Big gives the number. The zero value is 0.
func (u Units) Big() *big.Int {
	if n, ok := new(big.Int).SetString(string(u), 10); ok {
		return n
	}
	return new(big.Int)
}

// IsZero reports whether there is nothing to pay.
func (u Units) IsZero() bool { return strings.Trim(string(u), "0") == "" }

// Below reports whether there is something to pay, but less than a minimum.
func (u Units) Below(minimum Amount) bool {
	return !u.IsZero() && u.Big().Cmp(minimum.Units().Big()) < 0
}
