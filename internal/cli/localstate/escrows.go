package localstate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// escrowFile is a client.Escrow on disk.
type escrowFile struct {
	Network     string          `json:"network"`
	Hash        string          `json:"hash"`
	PaymentInfo json.RawMessage `json:"payment_info"`
	Board       string          `json:"board"`
	GigID       string          `json:"gig_id,omitempty"`
	OfferingID  string          `json:"offering_id,omitempty"`
	SignedAt    time.Time       `json:"signed_at"`
}

func (b Book) escrowDir() string { return filepath.Join(b.Root(), "escrows") }

// SaveEscrow keeps an escrow in a file of its own. On success that survives a power cut.
func (b Book) SaveEscrow(e client.Escrow) error {
	data, err := json.Marshal(escrowFile{e.Network, e.Hash, wire.Marshal(e.Info), e.Board, e.GigID, e.OfferingID, e.SignedAt})
	if err != nil {
		return err
	}
	dir := b.escrowDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(dir, e.Hash+".json"), data, 0o600, renameio.IgnoreUmask(), renameio.WithTempDir(dir)); err != nil {
		return err
	}
	// The folder's own name may be new too.
	return errors.Join(syncFolder(dir), syncFolder(filepath.Dir(dir)))
}

// Escrows gives the escrows that the user has signed, newest first. One that can't be read is
// in the error, and hides no other.
func (b Book) Escrows() ([]client.Escrow, error) {
	files, err := os.ReadDir(b.escrowDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var escrows []client.Escrow
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		if e, bad := readEscrow(filepath.Join(b.escrowDir(), file.Name())); bad != nil {
			err = errors.Join(err, bad)
		} else {
			escrows = append(escrows, e)
		}
	}
	slices.SortFunc(escrows, func(x, y client.Escrow) int { return y.SignedAt.Compare(x.SignedAt) })
	return escrows, err
}

func readEscrow(path string) (client.Escrow, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return client.Escrow{}, err
	}
	var f escrowFile
	info := new(pb.PaymentInfo)
	if err = json.Unmarshal(data, &f); err == nil {
		err = wire.UnmarshalReply(f.PaymentInfo, info)
	}
	if err != nil {
		return client.Escrow{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	// With a changed field the chain would show no such escrow, which reads as one that was never funded.
	if hash, err := x402.EscrowHash(f.Network, info); err != nil || hash.Hex() != f.Hash {
		return client.Escrow{}, fmt.Errorf("%s is damaged: its network and payment_info don't have its hash", path)
	}
	return client.Escrow{
		Network: f.Network, Hash: f.Hash, Info: info, Board: f.Board, GigID: f.GigID, OfferingID: f.OfferingID, SignedAt: f.SignedAt,
	}, nil
}
