package localstate

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/automata-board/automata/client"
)

func ledgerWith(t *testing.T, text string) Ledger {
	l := Ledger{filepath.Join(t.TempDir(), "ledger")}
	if err := os.WriteFile(l.path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return l
}

func TestLedgerOfTheFirstReleaseKeepsItsTotal(t *testing.T) {
	l, p := ledgerWith(t, "60000\n"), client.SignedPayment{Nonce: "0x01", Amount: 5, ExpiresAt: time.Unix(9, 0).UTC()}
	err := l.Update(t.Context(), func(s *client.Spending) error {
		s.Total, s.Open = s.Total+p.Amount, append(s.Open, p)
		return nil
	})
	if s, bad := l.Read(); err != nil || bad != nil || s.Total != 60_005 || !slices.Equal(s.Open, []client.SignedPayment{p}) {
		t.Errorf("%+v, %v, %v", s, err, bad)
	}
}

func TestDamagedLedgerIsNotReadAsASmallerOne(t *testing.T) {
	for _, text := range []string{"", "null", "-1", "0.06", "60,000", "60 000", "{}", "5\n{\"nonce\":", "5\n{}"} {
		if s, err := ledgerWith(t, text).Read(); err == nil {
			t.Errorf("%q gave %+v", text, s)
		}
	}
}
