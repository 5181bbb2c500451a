package localstate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/automata-board/automata/client"
)

// Ledger is a client.Ledger in a file, for one wallet on one network. The first line
// is the total in atomic units, and each further line an open payment as JSON.
type Ledger struct{ path string }

// Ledger gives a wallet's ledger. It writes nothing.
func (b Book) Ledger(wallet, network string) Ledger {
	return Ledger{filepath.Join(b.Root(), "spent", wallet+"-"+strings.ReplaceAll(network, ":", "-"))}
}

// Read gives the content. A damaged ledger is an error, since to read it as 0 would lift a cap.
func (l Ledger) Read() (s client.Spending, err error) {
	text, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	lines := json.NewDecoder(bytes.NewReader(text))
	var total *uint64
	if lines.Decode(&total) != nil || total == nil {
		return s, fmt.Errorf("%s is damaged: it should start with the atomic units spent so far", l.path)
	}
	for s.Total = *total; ; {
		var p client.SignedPayment
		if err := lines.Decode(&p); errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil || p.Nonce == "" || p.ExpiresAt.IsZero() {
			return client.Spending{}, fmt.Errorf("%s is damaged: line %d should describe a payment", l.path, len(s.Open)+2)
		}
		s.Open = append(s.Open, p)
	}
}

// Update changes the content while no other process does. On success the change
// survives a power cut.
func (l Ledger) Update(ctx context.Context, change func(*client.Spending) error) error {
	unlock, err := lock(ctx, l.path)
	if err != nil {
		return err
	}
	defer unlock()
	s, err := l.Read()
	if err != nil {
		return err
	}
	if err := change(&s); err != nil {
		return err
	}
	text := bytes.NewBuffer(fmt.Appendln(nil, s.Total))
	for _, p := range s.Open {
		if err := json.NewEncoder(text).Encode(p); err != nil {
			return err
		}
	}
	dir := filepath.Dir(l.path)
	if err := renameio.WriteFile(l.path, text.Bytes(), 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	// renameio syncs the content and not the new name.
	return syncFolder(dir)
}

// syncFolder has the names in a folder survive a power cut.
func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
