package gigbook

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

// Ledger is the sum that one wallet has signed for on one network, in atomic units.
type Ledger struct{ path string }

// Ledger gives a wallet's ledger. It writes nothing.
func (b Book) Ledger(wallet, network string) Ledger {
	return Ledger{filepath.Join(filepath.Dir(b.dir), "spent", wallet+"-"+strings.ReplaceAll(network, ":", "-"))}
}

// Spent gives the sum. A damaged ledger is an error, since to read it as 0 would lift a cap.
func (l Ledger) Spent() (uint64, error) {
	text, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	spent, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is damaged: it should hold the atomic units spent so far", l.path)
	}
	return spent, nil
}

// Add adds an amount unless allow objects to the sum so far. No other process adds
// meanwhile, and on success the new sum survives a power cut.
func (l Ledger) Add(ctx context.Context, amount uint64, allow func(spent uint64) error) error {
	unlock, err := lock(ctx, l.path)
	if err != nil {
		return err
	}
	defer unlock()
	spent, err := l.Spent()
	if err != nil {
		return err
	}
	if err := allow(spent); err != nil {
		return err
	}
	dir := filepath.Dir(l.path)
	if err := renameio.WriteFile(l.path, fmt.Appendln(nil, spent+amount), 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	// renameio syncs the content and not the new name.
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
