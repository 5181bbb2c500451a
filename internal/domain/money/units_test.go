package money_test

import (
	"testing"

	"github.com/automata-board/automata/internal/domain/money"
)

func TestUnitsAreAnyUint256AndNothingElse(t *testing.T) {
	const most = "115792089237316195423570985008687907853269984665640564039457584007913129639935"
	for text, want := range map[string]money.Units{"0": "0", "007": "7", most: most} {
		if got, ok := money.ParseUnits(text); !ok || got != want {
			t.Errorf("%q gave %q, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "-1", "+1", "1.0", "1e3", " 1", "0x10", most[:77] + "6", most + "0"} {
		if got, ok := money.ParseUnits(text); ok {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestNothingIsNeverBelowAMinimum(t *testing.T) {
	for units, want := range map[money.Units]bool{"": false, "0": false, "1": true, "999": true, "1000": false, "100000000000000000000": false} {
		if units.Below(1000) != want {
			t.Errorf("%q below 1000: want %v", units, want)
		}
	}
	if got := money.AmountOf("10000"); got.Units() != "10000" || got.String() != "0.01" || money.AmountOf("") != 0 || money.Units("").Big().Sign() != 0 {
		t.Errorf("10000 units are %s USDC", got)
	}
}
