package wallet

import (
	"crypto/ecdsa"
	"crypto/hmac"
	"crypto/sha512"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/cosmos/go-bip39"
	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/crypto"
)

// hardened is the first BIP-32 index whose child needs the parent's private key.
const hardened = 1 << 31

// FromMnemonic gives the first account of an English BIP-39 phrase, at
// m/44'/60'/0'/0/0. Its errors never quote a word.
func FromMnemonic(phrase string) (*ecdsa.PrivateKey, error) {
	words := strings.Fields(strings.ToLower(phrase))
	if !slices.Contains([]int{12, 15, 18, 21, 24}, len(words)) {
		return nil, fmt.Errorf("a mnemonic has 12, 15, 18, 21 or 24 words, not %d", len(words))
	}
	for i, word := range words {
		if _, known := bip39.ReverseWordMap[word]; !known {
			return nil, fmt.Errorf("word %d of the mnemonic is not in the English BIP-39 list", i+1)
		}
	}
	seed, err := bip39.NewSeedWithErrorChecking(strings.Join(words, " "), "")
	if err != nil {
		return nil, errors.New("the mnemonic fails its checksum: a word is wrong or out of order")
	}
	return derive(seed, accounts.DefaultBaseDerivationPath)
}

// derive is BIP-32's derivation of a private child key.
func derive(seed []byte, path accounts.DerivationPath) (*ecdsa.PrivateKey, error) {
	secret, chain := split([]byte("Bitcoin seed"), seed)
	for _, index := range path {
		parent, err := crypto.ToECDSA(secret)
		if err != nil {
			return nil, err
		}
		data := append([]byte{0}, secret...)
		if index < hardened {
			data = crypto.CompressPubkey(&parent.PublicKey)
		}
		var tweak []byte
		tweak, chain = split(chain, binary.BigEndian.AppendUint32(data, index))
		sum := new(big.Int).Add(new(big.Int).SetBytes(tweak), new(big.Int).SetBytes(secret))
		sum.Mod(sum, crypto.S256().Params().N).FillBytes(secret)
	}
	return crypto.ToECDSA(secret)
}

func split(key, data []byte) (left, right []byte) {
	mac := hmac.New(sha512.New, key)
	mac.Write(data)
	sum := mac.Sum(nil)
	return sum[:32], sum[32:]
}
