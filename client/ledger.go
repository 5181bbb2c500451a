package client

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Ledger keeps what counts against a [Budget]. It is for one wallet, network and asset.
type Ledger interface {
	// Read gives a copy of what is kept.
	Read() (Spending, error)
	// Update stores what change makes of it, unless change gives an error. No other
	// update runs meanwhile.
	Update(ctx context.Context, change func(*Spending) error) error
}

// Spending is the content of a [Ledger].
type Spending struct {
	// Total is the atomic units that have been cashed, or still could be.
	Total uint64
	// Open lists the payments in Total that may yet be given back, oldest first.
	Open []SignedPayment
}

// SignedPayment describes a fee, a cheque or an escrow. It holds no signature, so it can't be cashed.
type SignedPayment struct {
	Nonce     string    `json:"nonce"`
	Amount    uint64    `json:"amount"`
	PayTo     string    `json:"pay_to"`
	SignedAt  time.Time `json:"signed_at"`
	ExpiresAt time.Time `json:"expires_at"`
	// Board is the host that was given the payment.
	Board string `json:"board"`
	// GigID and GigVersion are set for a cheque, and tell which claim it was for.
	GigID      string `json:"gig_id,omitempty"`
	GigVersion int32  `json:"gig_version,omitempty"`
	// EscrowHash is set for an escrow. ExpiresAt then ends only the time to fund it.
	EscrowHash string `json:"escrow_hash,omitempty"`
}

// memoryLedger lasts as long as its Client.
type memoryLedger struct {
	mu       sync.Mutex
	spending Spending
}

func (l *memoryLedger) Read() (Spending, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Spending{l.spending.Total, slices.Clone(l.spending.Open)}, nil
}

func (l *memoryLedger) Update(_ context.Context, change func(*Spending) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed := Spending{l.spending.Total, slices.Clone(l.spending.Open)}
	if err := change(&changed); err != nil {
		return err
	}
	l.spending = changed
	return nil
}
