package client

import (
	"crypto/ecdsa"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/internal/auth/wallet"
)

// Wallet is an EVM account that signs payments and sign-ins. Printing one shows its address only.
type Wallet struct {
	key *ecdsa.PrivateKey
}

// NewWallet wraps a secp256k1 key.
func NewWallet(key *ecdsa.PrivateKey) *Wallet { return &Wallet{key} }

// OpenWallet reads a go-ethereum keystore file, and makes it, readable by its
// owner alone, if there is none. The passphrase may be empty.
func OpenWallet(path, passphrase string) (*Wallet, error) {
	key, err := wallet.Open(path, passphrase)
	if err != nil {
		return nil, err
	}
	return NewWallet(key), nil
}

// WalletFromMnemonic gives the first account (m/44'/60'/0'/0/0) of an English
// BIP-39 phrase.
func WalletFromMnemonic(phrase string) (*Wallet, error) {
	key, err := wallet.FromMnemonic(phrase)
	if err != nil {
		return nil, err
	}
	return NewWallet(key), nil
}

// Address gives the account's address in EIP-55 form.
func (w *Wallet) Address() string { return crypto.PubkeyToAddress(w.key.PublicKey).Hex() }

// String gives the address.
func (w *Wallet) String() string { return w.Address() }
