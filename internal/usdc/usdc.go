// Package usdc names money.Amount for the commands.
package usdc

import "github.com/automata-board/automata/internal/domain/money"

// Amount counts atomic units of USDC.
type Amount = money.Amount
