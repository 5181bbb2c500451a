package money

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	decimals = 6
	one      = 1_000_000
)

// Amount counts atomic units, a millionth of a USDC each. It is a pflag.Value.
type Amount uint64

// AmountOf reads atomic units that have been validated. "" is 0.
func AmountOf(atomic string) Amount {
	n, _ := strconv.ParseUint(atomic, 10, 64)
	return Amount(n)
}

// Units gives the amount as the wire and the journal spell it.
func (a Amount) Units() Units { return Units(strconv.FormatUint(uint64(a), 10)) }

// String gives the amount in USDC, such as "0.01".
func (a Amount) String() string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%0*d", a/one, decimals, a%one), "0"), ".")
}

// Set reads an amount in USDC.
func (a *Amount) Set(s string) error {
	whole, fraction, _ := strings.Cut(strings.TrimSpace(s), ".")
	significant := strings.TrimRight(fraction, "0")
	if len(significant) <= decimals && whole+fraction != "" {
		if n, err := strconv.ParseUint(whole+significant+strings.Repeat("0", decimals-len(significant)), 10, 64); err == nil {
			*a = Amount(n)
			return nil
		}
	}
	return errors.New("expected USDC with a point and at most 6 decimals, such as 0.05")
}

// Type names the value in a command's help.
func (*Amount) Type() string { return "USDC" }

// Share gives a number of hundredths of a percent of the amount, rounded down.
func (a Amount) Share(bps int32) Amount {
	const whole = 10_000
	return a/whole*Amount(bps) + a%whole*Amount(bps)/whole
}
