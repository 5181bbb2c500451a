package wallet

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/crypto"
)

func TestMnemonicGivesTheAccountThatOtherWalletsDo(t *testing.T) {
	for phrase, want := range map[string]string{
		strings.Repeat("test ", 11) + "junk":           "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266",
		strings.Repeat(" Abandon\t", 11) + "about\r\n": "0x9858EfFD232B4033E47d90003D41EC34EcaEda94",
	} {
		if key, err := FromMnemonic(phrase); err != nil || crypto.PubkeyToAddress(key.PublicKey).Hex() != want {
			t.Errorf("%q doesn't give %s: %v", phrase, want, err)
		}
	}
	for last, want := range map[string]string{"": "not 11", "abuot": "word 12", "abandon": "checksum"} {
		if _, err := FromMnemonic(strings.Repeat("abandon ", 11) + last); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("last word %q: got %v, want %q", last, err, want)
		}
	}
}

func TestRacingFirstUsesShareOnePrivateKeyFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "wallet.json")
	var uses sync.WaitGroup
	var addresses [4]string
	for i := range addresses {
		uses.Go(func() {
			if key, err := Open(path, ""); err != nil {
				t.Error(err)
			} else {
				addresses[i] = crypto.PubkeyToAddress(key.PublicKey).Hex()
			}
		})
	}
	uses.Wait()
	if a := addresses[0]; addresses != [4]string{a, a, a, a} {
		t.Errorf("got %v", addresses)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	if _, err := Open(path, "wrong"); err == nil {
		t.Error("a wrong passphrase opened the wallet")
	}
}
