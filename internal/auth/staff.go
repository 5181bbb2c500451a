package auth

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Staff holds the wallets that may use the staff scopes.
type Staff struct{ Operators, Reviewers []common.Address }

// ForStaff reports whether a scope is only for staff.
func ForStaff(scope pb.Scope) bool {
	return scope == pb.Scope_SCOPE_HUB_OPERATE || scope == pb.Scope_SCOPE_HUB_REVIEW
}

// Permits reports whether a wallet may use a scope.
func (s Staff) Permits(wallet common.Address, scope pb.Scope) bool {
	switch scope {
	case pb.Scope_SCOPE_HUB_OPERATE:
		return slices.Contains(s.Operators, wallet)
	case pb.Scope_SCOPE_HUB_REVIEW:
		return slices.Contains(s.Reviewers, wallet)
	default:
		return true
	}
}
