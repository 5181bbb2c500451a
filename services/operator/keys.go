package operator

import (
	"context"
	"slices"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/domain/boardkey"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/services/internal/present"
)

var keyStatuses = map[boardkey.Status]pb.KeyStatus{
	boardkey.Next: pb.KeyStatus_KEY_STATUS_NEXT, boardkey.Current: pb.KeyStatus_KEY_STATUS_CURRENT,
	boardkey.Previous: pb.KeyStatus_KEY_STATUS_PREVIOUS, boardkey.Retired: pb.KeyStatus_KEY_STATUS_RETIRED,
}

func (s *service) ListKeys(ctx context.Context, _ *pb.ListKeysRequest) (*pb.ListKeysResponse, error) {
	keys, err := s.listKeys(ctx)
	return &pb.ListKeysResponse{Keys: keys}, err
}

func (s *service) RotateKey(ctx context.Context, req *pb.RotateKeyRequest) (*pb.RotateKeyResponse, error) {
	change, err := keyChange(ctx, req.GetKeyId(), req.GetReason())
	if err != nil {
		return nil, err
	}
	if err := s.Keys.Rotate(ctx, change); err != nil {
		return nil, err
	}
	_ = s.Keys.Follow(ctx) // the rotation stands, and the sweeper reseals whatever this doesn't
	keys, err := s.listKeys(ctx)
	return &pb.RotateKeyResponse{Keys: keys}, err
}

func (s *service) RetireKey(ctx context.Context, req *pb.RetireKeyRequest) (*pb.RetireKeyResponse, error) {
	change, err := keyChange(ctx, req.GetId(), req.GetReason())
	if err != nil {
		return nil, err
	}
	if err := s.Keys.Retire(ctx, change); err != nil {
		return nil, err
	}
	keys, err := s.listKeys(ctx)
	if err != nil {
		return nil, err
	}
	return &pb.RetireKeyResponse{Key: keys[slices.IndexFunc(keys, func(k *pb.BoardKey) bool { return k.GetId() == change.KeyID })]}, nil
}

func keyChange(ctx context.Context, id, reason string) (keyring.Change, error) {
	change := keyring.Change{KeyID: strings.ToLower(strings.TrimSpace(id)), Operator: caller.From(ctx).Wallet, Reason: strings.TrimSpace(reason)}
	if change.Reason == "" {
		return change, refusal.Invalid("reason", "is required")
	}
	return change, nil
}

func (s *service) listKeys(ctx context.Context) (keys []*pb.BoardKey, err error) {
	list, err := s.Keys.List(s.Store.View(ctx))
	for _, k := range list {
		keys = append(keys, &pb.BoardKey{
			Id: k.ID, Status: keyStatuses[k.Status()], CurrentSince: present.Time(k.CurrentSince), ReplacedAt: present.Time(k.ReplacedAt),
			EscrowAddress: k.EscrowAddress, Cheques: k.Needs.Cheques, Escrows: k.Needs.Escrows, Orders: k.Needs.Orders,
			Removable: k.Removable, Advice: k.Advice, MissingOn: k.MissingOn,
		})
	}
	return keys, err
}
