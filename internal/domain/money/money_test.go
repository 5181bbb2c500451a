package money

import "testing"

func TestAmountsAreExactOrRefused(t *testing.T) {
	var a Amount
	for in, want := range map[string]string{"0": "0", "100": "100", ".05": "0.05", "3.00000000": "3", "0.000001": "0.000001"} {
		if err := a.Set(in); err != nil || a.String() != want {
			t.Errorf("%q gives %s, %v", in, a, err)
		}
	}
	for _, in := range []string{"", ".", "-1", "0,05", "1e3", "0.0000001", "99999999999999999999"} {
		if a.Set(in) == nil {
			t.Errorf("%q was read as %s", in, a)
		}
	}
}
