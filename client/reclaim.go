package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/x402/chain"
)

// ErrNotReclaimable is wrapped by the error for an escrow that holds nothing, or whose deadline is still to come.
var ErrNotReclaimable = errors.New("it can't be reclaimed")

// Deadline is when the escrow can no longer be captured, and its payer can reclaim it.
func (e Escrow) Deadline() time.Time { return time.Unix(e.Info.GetAuthorizationExpiry(), 0).UTC() }

// EscrowStates gives the state of each escrow in a chain's latest block, and asks no board.
// They must all be on the network that chainRPC, a JSON-RPC URL, serves. One that is still
// locked past its deadline is LAPSED, and [Wallet.Reclaim] takes it back.
func EscrowStates(ctx context.Context, chainRPC string, escrows ...Escrow) ([]pb.EscrowState, error) {
	if len(escrows) == 0 {
		return nil, nil
	}
	provider, err := chain.Dial(ctx, chainRPC, escrows[0].Network, 0)
	if err != nil {
		return nil, err
	}
	defer provider.Close()
	return readStates(ctx, provider, escrows...)
}

func readStates(ctx context.Context, provider *chain.Chain, escrows ...Escrow) ([]pb.EscrowState, error) {
	latest, err := provider.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	states := make([]pb.EscrowState, len(escrows))
	for i, e := range escrows {
		if e.Network != escrows[0].Network {
			return nil, fmt.Errorf("escrow %s is on %s, and the chain RPC serves %s", e.Hash, e.Network, escrows[0].Network)
		}
		h, err := readHolding(ctx, latest, e.Hash)
		if err != nil {
			return nil, err
		}
		states[i] = e.stateIn(h)
	}
	return states, nil
}

// holding is what a chain or a simulator shows of an escrow at some time.
type holding struct {
	at time.Time
	// collected is set once it was funded, locked while it has money, and captured once it has paid any out.
	collected, locked, captured bool
}

func readHolding(ctx context.Context, block *chain.Snapshot, hash string) (holding, error) {
	h, err := block.Escrow(ctx, common.HexToHash(hash))
	return holding{at: h.At, collected: h.Collected, locked: h.Capturable > 0, captured: h.Refundable > 0}, err
}

func (e Escrow) stateIn(h holding) pb.EscrowState {
	switch {
	case !h.collected && h.at.Unix() < e.Info.GetPreApprovalExpiry():
		return pb.EscrowState_ESCROW_STATE_FUNDING
	case !h.collected:
		return pb.EscrowState_ESCROW_STATE_UNFUNDED
	case h.locked && h.at.Before(e.Deadline()):
		return pb.EscrowState_ESCROW_STATE_FUNDED
	case h.locked:
		return pb.EscrowState_ESCROW_STATE_LAPSED
	case h.captured:
		return pb.EscrowState_ESCROW_STATE_CAPTURED
	default:
		return pb.EscrowState_ESCROW_STATE_RETURNED
	}
}

// Reclaim takes back an escrow that the wallet funded and that is still locked past its
// deadline. It needs no board, and the wallet pays the gas. It gives the transaction once that is mined.
func (w *Wallet) Reclaim(ctx context.Context, chainRPC string, e Escrow) (transaction string, err error) {
	provider, err := chain.Dial(ctx, chainRPC, e.Network, 0)
	if err != nil {
		return "", err
	}
	defer provider.Close()
	states, err := readStates(ctx, provider, e)
	if err != nil {
		return "", err
	}
	if why := e.whyNotReclaimable(states[0]); why != "" {
		return "", fmt.Errorf("%w: %s", ErrNotReclaimable, why)
	}
	if !isAmong(e.Info.GetPayer(), w.Address()) {
		return "", fmt.Errorf("only the wallet %s can reclaim it, and this one is %s", e.Info.GetPayer(), w)
	}
	hash, err := provider.Reclaim(ctx, w.key, e.Info)
	if err != nil {
		return "", err
	}
	return hash.Hex(), nil
}

func (e Escrow) whyNotReclaimable(state pb.EscrowState) string {
	switch state {
	case pb.EscrowState_ESCROW_STATE_LAPSED:
		return ""
	case pb.EscrowState_ESCROW_STATE_FUNDED:
		return "it is locked until " + e.Deadline().Format(time.RFC3339)
	case pb.EscrowState_ESCROW_STATE_CAPTURED:
		return "it was paid to the worker"
	case pb.EscrowState_ESCROW_STATE_RETURNED:
		return "the money is back in the wallet already"
	case pb.EscrowState_ESCROW_STATE_FUNDING:
		return "the chain doesn't show it funded yet"
	default:
		return "it was never funded on this chain, so the money never left the wallet"
	}
}
