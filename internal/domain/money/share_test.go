package money_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/automata-board/automata/internal/domain/money"
)

func TestAShareIsRoundedDownAndNeverOverflows(t *testing.T) {
	for _, amount := range []money.Amount{0, 1, 39, 40, 9_999, 10_001, math.MaxUint64} {
		for _, bps := range []int32{0, 1, 250, 2000, 10_000} {
			want := new(big.Int).Mul(amount.Units().Big(), big.NewInt(int64(bps)))
			if got := amount.Share(bps); uint64(got) != want.Div(want, big.NewInt(10_000)).Uint64() {
				t.Errorf("%d bps of %d is %d, want %d", bps, amount, got, want)
			}
		}
	}
}
